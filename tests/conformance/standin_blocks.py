"""Random matrices of any tensor type, drawn as valid blocks: far quicker than quantizing.

In every type, any bits are a valid block once its half-precision scales are set.
"""

from collections.abc import Iterator
from functools import cache

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type

# A matrix repeats a tile of this many blocks: a prime above any row count, so that all rows differ.
PERIOD = 262_147
FLOATS = (Type.F32, Type.F16, Type.BF16)
SCALE_AT = {Type.Q2_K: 80, Type.Q3_K: 108, Type.Q6_K: 208}  # in bytes; the others' comes first
# The second scale of a type that has one, as the multiple of the first that centres its weights.
OFFSET_SCALE = {Type.Q4_1: -7.5, Type.Q5_1: -15.5, Type.Q2_K: 1.5, Type.Q4_K: 7.5, Type.Q5_K: 15.5}


def set_scales(blocks: np.ndarray, kind: Type, scales: np.ndarray) -> None:
    words = blocks.view("<u2")
    bits = scales.astype("<f2").view("<u2")
    if kind == Type.IQ1_M:  # its scale is spread over the top four bits of the last four words
        for nibble in range(4):
            words[:, nibble - 4] = words[:, nibble - 4] & 0x0FFF | (bits >> 4 * nibble) << 12
        return
    at = SCALE_AT.get(kind, 0) // 2
    words[:, at] = bits
    if kind in OFFSET_SCALE:
        words[:, at + 1] = (scales * OFFSET_SCALE[kind]).astype("<f2").view("<u2")


@cache
def unscaled_tile(kind: Type, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Random blocks, and the scales that give their weights a mean of 0 and a variance of 1."""
    rng = np.random.default_rng(int(kind))
    blocks = rng.integers(0, 256, (count, gguf.GGML_QUANT_SIZES[kind][1]), np.uint8)
    # Only a type without an offset takes negative scales in real files, and only it needs them.
    scales = rng.uniform(0.5, 1.5, count) * (1 if kind in OFFSET_SCALE else rng.choice((-1, 1), count))
    set_scales(blocks, kind, scales)
    # The gguf package cannot decode Q1_0, whose weights are plus or minus the scale.
    weights = scales if kind == Type.Q1_0 else gguf.dequantize(blocks[:512], kind)
    return blocks, scales / weights.std()


def draw(kind: Type, count: int, deviation: float, rng: np.random.Generator) -> np.ndarray:
    """`count` blocks, one a row, as bytes."""
    if kind in FLOATS:
        weights = (rng.random((count, 1), np.float32) - 0.5) * (12**0.5 * deviation)
        return gguf.quantize(weights.reshape(1, count), kind).view(np.uint8).reshape(count, -1)
    tile, scales = unscaled_tile(kind, PERIOD)
    start = rng.integers(PERIOD - count + 1) if count < PERIOD else 0
    blocks = np.roll(tile[start : start + count], rng.integers(count), axis=0)
    set_scales(blocks, kind, rng.permutation(scales[:count]) * deviation)
    return blocks


def matrix_bytes(kind: Type, weights: int, deviation: float, rng: np.random.Generator) -> Iterator[memoryview]:
    count = weights // gguf.GGML_QUANT_SIZES[kind][0]
    tile = draw(kind, min(count, PERIOD), deviation, rng)
    for start in range(0, count, PERIOD):
        yield tile[: count - start].data
