"""Check each tensor type against llama.cpp, on files of random blocks, which use every code that a type has."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from compare_logits import Oracle, error, run
from standin_model import write_stand_in

# A software GPU spends its time compiling, so the types share two files. Each starts with its tied embedding.
MIXES = {
    "low": ("IQ1_M", "Q1_0", "IQ1_S", "IQ2_XXS", "IQ2_XS", "IQ2_S", "IQ3_XXS", "IQ3_S", "Q2_K", "Q3_K", "IQ4_XS"),
    "high": ("IQ4_NL", "Q4_0", "Q4_1", "Q4_K", "Q5_0", "Q5_1", "Q5_K", "Q6_K", "Q8_0", "BF16", "F16", "F32"),
}
TYPES = tuple(name for mix in MIXES.values() for name in mix)
TOKENS = 24
# With the same weights, only the order of sums differs. One wrong digit in a codebook gives far more.
EXACT = 1e-6


def stand_in(oracle: Oracle, name: str, types: tuple[str, ...]) -> Path:
    model = oracle.work / f"types-{name}.gguf"
    write_stand_in("llama", model, f"all-{'+'.join(types)}")
    return model


def check_decoder(name: str, oracle: Oracle, headroom: str, _devices: list[str]) -> Iterator[bool]:
    """The CPU's prefill, which rounds nothing, on a file and on llama.cpp's expansion of it to F32."""
    model, expanded = stand_in(oracle, name, (name,)), oracle.work / "expanded.gguf"
    oracle.quantize("--allow-requantize", model, expanded, "F32")
    oracle.ids.write_text(" ".join(map(str, range(TOKENS))))
    logits = []
    for file in (model, expanded):
        run(headroom, "logits", "-m", file, "--ids", oracle.ids, "--out", oracle.out, "--device", "cpu")
        logits.append(np.fromfile(oracle.out, "<f4"))
    found = error(*logits)
    print(f"{'ok  ' if found <= EXACT else 'FAIL'} {name} decodes: error {found:.1e}, allowed {EXACT:.1e}", flush=True)
    yield found <= EXACT


def check_mix(name: str, oracle: Oracle, headroom: str, devices: list[str]) -> Iterator[bool]:
    model = stand_in(oracle, name, MIXES[name])
    limited = ["gpu --limits webgpu"] if "gpu" in devices and name == "low" else []
    yield from oracle.compare(headroom, model, oracle.random_ids(model, TOKENS), devices + limited)


CHECKS = {f"types:{name}": partial(check_decoder, name) for name in TYPES if name != "F32"} | {
    f"types:{name}": partial(check_mix, name) for name in MIXES
}
