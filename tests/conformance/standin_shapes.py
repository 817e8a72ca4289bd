"""The stand-ins by name: the catalogue's models at their published sizes, and a tiny one of each kind.

`keys` is the metadata that llama.cpp's converter writes beyond the sizes, without the architecture's prefix.
A tiny stand-in has its real model's keys, with values that make a fault show within 1,100 tokens.
"""

from collections.abc import Container
from typing import Any, NamedTuple

Keys = dict[str, Any]
BASE, CONTEXT, EPSILON = "rope.freq_base", "context_length", "attention.layer_norm_rms_epsilon"


class Shape(NamedTuple):
    arch: str
    layers: int
    width: int
    heads: int
    kv_heads: int
    head_dim: int
    ffn: int
    vocab: int
    keys: Keys = {}
    tied: bool = True
    # Llama 3's RoPE frequency factors: the largest, and the context that they extend.
    rope_factors: tuple[float, int] | None = None
    # The first Gemma 4 files hold key and value weights for layers that never use them.
    unused_kv: bool = True
    # The deviation of attention's scores.
    score_spread: float = 1.0
    # What the layers after the first add, relative to it. At 1, a deep random stack of gated
    # layers magnifies int8 rounding past the limit of `bench --check`.
    later_gain: float = 1.0


def basics(context: int, base: float, epsilon: float) -> Keys:
    return {CONTEXT: context, BASE: base, EPSILON: epsilon}


def yarn(factor: float, original_context: int) -> Keys:
    return {
        "rope.scaling.type": "yarn",
        "rope.scaling.factor": factor,
        "rope.scaling.original_context_length": original_context,
    }


def mistral3(fast: float, slow: float, log_multiplier: float, query_scale: float) -> Keys:
    return {
        "rope.scaling.yarn_beta_fast": fast,
        "rope.scaling.yarn_beta_slow": slow,
        "rope.scaling.yarn_log_multiplier": log_multiplier,
        "attention.temperature_scale": query_scale,
    }


def attending(layers: int, which: Container[int], kv_heads: int) -> Keys:
    """A hybrid marks its recurrent layers by giving them no key heads."""
    return {"attention.head_count_kv": [kv_heads if layer in which else 0 for layer in range(layers)]}


def ssm(groups: int, heads: int, head_dim: int) -> Keys:
    return {
        "ssm.conv_kernel": 4,
        "ssm.state_size": 128,
        "ssm.group_count": groups,
        "ssm.time_step_rank": heads,
        "ssm.inner_size": heads * head_dim,
    }


def granite(ffn: int, attention: float, embedding: float, residual: float, logit: float) -> Keys:
    return {
        "expert_count": 0,
        "expert_used_count": 0,
        "expert_shared_feed_forward_length": ffn,
        "attention.scale": attention,
        "embedding_scale": embedding,
        "residual_scale": residual,
        "logit_scale": logit,
        "rope.scaling.finetuned": False,  # this architecture's switch for RoPE
    }


def qwen35(interval: int) -> Keys:
    return {"rope.dimension_sections": [11, 11, 10, 0], "rope.dimension_count": 64, "full_attention_interval": interval}


def gemma4(layers: int, interval: int, shared: int, ffn: int, window: int, local_base: float, cap: float) -> Keys:
    return {
        "feed_forward_length": [ffn] * (layers - shared) + [2 * ffn] * shared,
        "rope.freq_base_swa": local_base,
        "final_logit_softcapping": cap,
        "attention.sliding_window": window,
        "attention.shared_kv_layers": shared,
        "embedding_length_per_layer_input": 256,
        "attention.sliding_window_pattern": [(layer + 1) % interval != 0 for layer in range(layers)],
        "attention.key_length_swa": 256,
        "attention.value_length_swa": 256,
        "rope.dimension_count_swa": 256,
    }


SHORT_CONVOLUTION = {"shortconv.l_cache": 3}
LLAMA3 = basics(131072, 5e5, 1e-5)

# fmt: off
FULL_SIZE = {
    "smollm2-135m": Shape("llama", 30, 576, 9, 3, 64, 1536, 49152, basics(8192, 1e5, 1e-5)),
    "gemma3-270m": Shape("gemma3", 18, 640, 4, 1, 256, 2048, 262144,
                         basics(32768, 1e6, 1e-6) | {"attention.sliding_window": 512}),
    "qwen2.5-0.5b": Shape("qwen2", 24, 896, 14, 2, 64, 4864, 151936, basics(32768, 1e6, 1e-6)),
    "qwen3-0.6b": Shape("qwen3", 28, 1024, 16, 8, 128, 3072, 151936, basics(40960, 1e6, 1e-6)),
    "bonsai-1.7b": Shape("qwen3", 28, 2048, 16, 8, 128, 6144, 151669, basics(32768, 1e6, 1e-6) | yarn(4.0, 8192)),
    "llama3.2-1b": Shape("llama", 16, 2048, 32, 8, 64, 8192, 128256, LLAMA3, rope_factors=(32, 8192)),
    "llama3.2-3b": Shape("llama", 28, 3072, 24, 8, 128, 8192, 128256, LLAMA3, rope_factors=(32, 8192)),
    "llama3.1-8b": Shape("llama", 32, 4096, 32, 8, 128, 14336, 128256, LLAMA3, rope_factors=(8, 8192), tied=False),
    "smollm3-3b": Shape("smollm3", 36, 2048, 16, 4, 128, 11008, 128256, basics(65536, 5e6, 1e-6)),
    "ministral3-3b": Shape("mistral3", 26, 3072, 32, 8, 128, 9216, 131072,
                           basics(262144, 1e6, 1e-5) | yarn(16.0, 16384) | mistral3(32.0, 1.0, 1.0, 0.1)),
    "lfm2.5-350m": Shape("lfm2", 16, 1024, 16, 8, 64, 4608, 65536,
                         basics(128000, 1e6, 1e-5) | attending(16, (2, 5, 8, 10, 12, 14), 8) | SHORT_CONVOLUTION,
                         later_gain=0.3),
    "granite4-h-1b": Shape("granitehybrid", 40, 1536, 12, 4, 128, 4096, 100352,
                           basics(1048576, 1e4, 1e-5) | attending(40, (5, 15, 25, 35), 4) | ssm(1, 48, 64)
                           | granite(4096, 1 / 128, 12.0, 0.22, 6.0), later_gain=0.5),
    "qwen3.5-2b": Shape("qwen35", 24, 2048, 8, 2, 256, 6144, 248320,
                        basics(262144, 1e7, 1e-6) | ssm(16, 16, 128) | qwen35(4), later_gain=0.15),
    "gemma4-e2b": Shape("gemma4", 35, 1536, 8, 1, 512, 6144, 262144,
                        basics(131072, 1e6, 1e-6) | gemma4(35, 5, 20, 6144, 512, 1e4, 30.0), later_gain=0.2),
}

# A low base turns every pair within the test's length; a large epsilon shows beside a small embedding.
KEEN = basics(4096, 3e3, 2e-3)
TINY_GRANITE = KEEN | {EPSILON: 0.05} | attending(3, (1,), 1) | granite(256, 0.06, 7.0, 0.6, 0.7)
TINY_GEMMA4 = Shape("gemma4", 6, 256, 2, 1, 512, 256, 309, KEEN | gemma4(6, 2, 2, 256, 48, 700.0, 3.0))
TINY = {
    "llama": Shape("llama", 2, 256, 4, 2, 64, 512, 300, KEEN),
    "llama-factors": Shape("llama", 2, 256, 4, 2, 64, 256, 310, KEEN, rope_factors=(8, 256), tied=False),
    "qwen2": Shape("qwen2", 2, 256, 4, 2, 64, 512, 303, KEEN),
    "qwen3": Shape("qwen3", 2, 256, 3, 1, 128, 512, 301, KEEN),
    "qwen3-yarn": Shape("qwen3", 2, 256, 2, 1, 128, 256, 311, KEEN | yarn(4.0, 400)),
    "gemma3": Shape("gemma3", 6, 256, 1, 1, 256, 256, 302, KEEN | {"attention.sliding_window": 16}),
    "smollm3": Shape("smollm3", 5, 256, 2, 1, 128, 256, 304, KEEN),
    "mistral3": Shape("mistral3", 2, 256, 4, 2, 128, 256, 305, KEEN | yarn(6.0, 200) | mistral3(12.0, 2.0, 0.6, 0.25)),
    "lfm2": Shape("lfm2", 4, 256, 4, 2, 64, 512, 306, KEEN | attending(4, (2,), 2) | SHORT_CONVOLUTION),
    "granitehybrid": Shape("granitehybrid", 3, 256, 2, 1, 128, 256, 307, TINY_GRANITE | ssm(2, 8, 64)),
    "granitehybrid-one-group": Shape("granitehybrid", 3, 256, 2, 1, 128, 256, 312, TINY_GRANITE | ssm(1, 8, 64)),
    "qwen35": Shape("qwen35", 4, 256, 2, 1, 256, 256, 308, KEEN | ssm(2, 4, 128) | qwen35(3)),
    # Later conversions append a layer that drafts the next token, and that the model itself skips.
    "qwen35-draft": Shape("qwen35", 3, 256, 2, 1, 256, 256, 313,
                          KEEN | ssm(2, 2, 128) | qwen35(2) | {"nextn_predict_layers": 1}),
    "gemma4": TINY_GEMMA4,
    "gemma4-lean": TINY_GEMMA4._replace(unused_kv=False),
}
# fmt: on
# Even attention hides faults in it. Sharp attention magnifies rounding with each layer, so only these get it.
TINY = {name: shape._replace(score_spread=1.6) for name, shape in TINY.items()}
SHAPES = FULL_SIZE | TINY


def parse_shape(text: str) -> Shape:
    """A name above, or ARCH,layers,width,heads,kv_heads,head_dim,ffn,vocab for an architecture of like layers."""
    if text in SHAPES:
        return SHAPES[text]
    arch, *sizes = text.split(",")
    if len(sizes) != 7 or arch not in ("llama", "qwen2", "qwen3", "gemma3", "smollm3", "mistral3"):
        raise SystemExit(f"{text} is no stand-in. The names are: {', '.join(SHAPES)}")
    layers, width, heads, kv_heads, head_dim, ffn, vocab = map(int, sizes)
    if arch == "gemma3" and layers < 6:
        raise SystemExit("gemma3 needs 6 layers or more: llama.cpp aborts with no global layer")
    return Shape(arch, layers, width, heads, kv_heads, head_dim, ffn, vocab, TINY[arch].keys | basics(32768, 1e6, 1e-6))
