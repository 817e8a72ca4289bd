"""What llama.cpp's converter writes for each architecture: its keys, and its tensors' names and sizes."""

from typing import Any, NamedTuple

import numpy as np
from standin_shapes import BASE, Keys, Shape


class Matrix(NamedTuple):
    """Random weights that a quantizer may pack. At a gain of 1, activations keep their variance."""

    rows: int
    columns: int
    gain: float = 1.0

    def times(self, factor: float) -> "Matrix":
        return self._replace(gain=self.gain * factor)


Tensors = dict[str, Matrix | np.ndarray]  # an array stays F32 in every variant
# The tensors that set how much a layer adds to the residual stream.
BRANCH_ENDS = ("attn_output", "ssm_out", "shortconv.out_proj", "ffn_down")
GEMMA_BRANCH_ENDS = ("post_attention_norm", "post_ffw_norm", "post_norm")


def metadata(shape: Shape) -> Keys:
    keys: Keys = {
        "block_count": shape.layers,
        "embedding_length": shape.width,
        "feed_forward_length": shape.ffn,
        "attention.head_count": shape.heads,
        "attention.head_count_kv": shape.kv_heads,
    }
    if shape.arch not in ("qwen2", "smollm3", "lfm2", "granitehybrid"):
        keys |= {"attention.key_length": shape.head_dim, "attention.value_length": shape.head_dim}
    if shape.arch in ("llama", "smollm3", "mistral3", "granitehybrid", "lfm2"):
        keys["vocab_size"] = shape.vocab
    if shape.arch in ("llama", "smollm3", "mistral3", "granitehybrid", "gemma4"):
        keys["rope.dimension_count"] = shape.head_dim
    return keys | shape.keys


class Layout:
    """Lists a shape's tensors, and draws the small ones."""

    def __init__(self, shape: Shape, rng: np.random.Generator) -> None:
        self.shape, self.keys, self.rng = shape, metadata(shape), rng
        self.arch, self.width = shape.arch, shape.width

    def tensors(self) -> Tensors:
        shape = self.shape
        tensors: Tensors = {
            "token_embd.weight": Matrix(shape.vocab, self.width),
            "token_embd_norm.weight" if self.arch == "lfm2" else "output_norm.weight": self.norm(self.width),
        }
        if not shape.tied:
            tensors["output.weight"] = Matrix(shape.vocab, self.width)
        if shape.rope_factors:
            tensors["rope_freqs.weight"] = self.llama3_factors(*shape.rope_factors)
        if self.arch == "gemma4":
            extra, pairs = self.keys["embedding_length_per_layer_input"], shape.head_dim // 2
            tensors |= {
                # A huge factor stops a pair: only the first quarter turn.
                "rope_freqs.weight": np.where(np.arange(pairs) < pairs // 4, 1.0, 1e30),
                "per_layer_token_embd.weight": Matrix(shape.vocab, extra * shape.layers, shape.layers**0.5),
                "per_layer_model_proj.weight": Matrix(extra * shape.layers, self.width),
                "per_layer_proj_norm.weight": self.norm(extra),
            }
        for layer in range(shape.layers):
            tensors |= {f"blk.{layer}.{name}": tensor for name, tensor in self.block(layer).items()}
        return tensors

    def block(self, layer: int) -> Tensors:
        width, ffn = self.width, self.of_layer("feed_forward_length", layer)
        gain = self.shape.later_gain if layer else 1
        block: Tensors = {
            "attn_norm.weight": self.norm(width),
            **self.mixer(layer),
            "post_attention_norm.weight" if self.arch == "qwen35" else "ffn_norm.weight": self.norm(width),
            "ffn_gate.weight": Matrix(ffn, width),
            "ffn_up.weight": Matrix(ffn, width),
            "ffn_down.weight": Matrix(width, ffn),
        }
        if self.arch in ("gemma3", "gemma4"):
            block |= {"post_attention_norm.weight": self.norm(width), "post_ffw_norm.weight": self.norm(width)}
        if self.arch == "gemma4":
            extra = self.keys["embedding_length_per_layer_input"]
            block |= {
                "inp_gate.weight": Matrix(extra, width),
                "proj.weight": Matrix(width, extra),
                "post_norm.weight": self.norm(width),
                "layer_output_scale.weight": 1 - self.rng.uniform(0.05, 0.3, 1) * gain**2,
            }
        if self.among_last("nextn_predict_layers", layer):
            block["nextn.eh_proj.weight"] = Matrix(width, 2 * width)
            block |= {f"nextn.{name}.weight": self.norm(width) for name in ("enorm", "hnorm", "shared_head_norm")}
        ends = GEMMA_BRANCH_ENDS if self.arch.startswith("gemma") else BRANCH_ENDS
        for name in block.keys() & {f"{end}.weight" for end in ends}:
            tensor = block[name]
            block[name] = tensor.times(gain) if isinstance(tensor, Matrix) else tensor * gain
        return block

    def mixer(self, layer: int) -> Tensors:
        if self.of_layer("attention.head_count_kv", layer) == 0:
            return self.short_convolution() if self.arch == "lfm2" else self.mamba2()
        recurrent = (layer + 1) % self.keys.get("full_attention_interval", 1) != 0
        if recurrent and not self.among_last("nextn_predict_layers", layer):
            return self.delta_net()
        return self.attention(layer)

    def attention(self, layer: int) -> Tensors:
        local = self.arch == "gemma4" and self.of_layer("attention.sliding_window_pattern", layer)
        head = self.keys["attention.key_length_swa"] if local else self.shape.head_dim
        queries, keys = self.shape.heads * head, self.shape.kv_heads * head
        gated = self.arch == "qwen35"
        block: Tensors = {
            "attn_q.weight": Matrix(queries * (2 if gated else 1), self.width, self.shape.score_spread),
            "attn_k.weight": Matrix(keys, self.width),
            "attn_v.weight": Matrix(keys, self.width),
            "attn_output.weight": Matrix(self.width, queries),
        }
        if self.arch == "qwen2":
            block |= {"attn_q.bias": self.bias(queries), "attn_k.bias": self.bias(keys)}
            block["attn_v.bias"] = self.bias(keys) / 4  # averaging shrinks the values, and not their bias
        if self.arch in ("qwen3", "gemma3", "lfm2", "qwen35", "gemma4"):
            # Gemma 4 does not divide its scores by the root of the head size: its key norm does.
            key_gain = head**-0.5 if self.arch == "gemma4" else 1
            block["attn_q_norm.weight"] = self.norm(head) * self.shape.score_spread
            block["attn_k_norm.weight"] = self.norm(head) * key_gain
        if not self.shape.unused_kv and self.among_last("attention.shared_kv_layers", layer):
            return {name: tensor for name, tensor in block.items() if not name.startswith(("attn_k", "attn_v"))}
        return block

    def short_convolution(self) -> Tensors:
        return {
            "shortconv.conv.weight": self.taps(self.width, self.keys["shortconv.l_cache"]),
            "shortconv.in_proj.weight": Matrix(3 * self.width, self.width),
            "shortconv.out_proj.weight": Matrix(self.width, self.width),
        }

    def mamba2(self) -> Tensors:
        inner, heads, groups, channels = self.recurrent_sizes()
        return self.recurrence() | {
            "ssm_in.weight": Matrix(inner + channels + heads, self.width),
            "ssm_conv1d.bias": self.bias(channels),
            "ssm_a": -self.norm(heads, 1),
            "ssm_d": self.norm(heads, 1),
            "ssm_norm.weight": self.norm(groups, inner // groups),
        }

    def delta_net(self) -> Tensors:
        inner, heads, _, channels = self.recurrent_sizes()
        return self.recurrence() | {
            "attn_qkv.weight": Matrix(channels, self.width),
            "attn_gate.weight": Matrix(inner, self.width),
            "ssm_alpha.weight": Matrix(heads, self.width),
            "ssm_beta.weight": Matrix(heads, self.width),
            "ssm_a": -self.norm(heads),
            "ssm_norm.weight": self.norm(inner // heads),
        }

    def recurrence(self) -> Tensors:
        """What Mamba-2 and the delta net share. The heads remember from two tokens to several hundred."""
        inner, heads, _, channels = self.recurrent_sizes()
        steps = self.rng.permutation(np.geomspace(1 / 600, 1 / 2, heads))
        return {
            "ssm_conv1d.weight": self.taps(channels, self.keys["ssm.conv_kernel"]),
            "ssm_dt.bias": np.log(np.expm1(steps)),
            "ssm_out.weight": Matrix(self.width, inner),
        }

    def recurrent_sizes(self) -> tuple[int, int, int, int]:
        """The inner width, the heads, the groups, and the channels that the convolution covers."""
        names = ("inner_size", "time_step_rank", "group_count", "state_size")
        inner, heads, groups, state = (self.keys[f"ssm.{name}"] for name in names)
        return inner, heads, groups, inner + 2 * groups * state

    def llama3_factors(self, largest: float, context: int) -> np.ndarray:
        """Pairs that turn four times within the context stay, those that turn under once slow fully."""
        head = self.shape.head_dim
        turns = context / (2 * np.pi * self.keys[BASE] ** (np.arange(0, head, 2) / head))
        return 1 / np.interp(turns, (1, 4), (1 / largest, 1))

    def of_layer(self, key: str, layer: int) -> Any:
        value = self.keys[key]
        return value[layer] if isinstance(value, list) else value

    def among_last(self, count_key: str, layer: int) -> bool:
        return layer >= self.shape.layers - self.keys.get(count_key, 0)

    def norm(self, *size: int) -> np.ndarray:
        return self.rng.uniform(0.5, 1.5, size)

    def bias(self, length: int) -> np.ndarray:
        return self.rng.normal(0, 0.4, length)

    def taps(self, channels: int, length: int) -> np.ndarray:
        return self.rng.normal(0, length**-0.5, (channels, length))
