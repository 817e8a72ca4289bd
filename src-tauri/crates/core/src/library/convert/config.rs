//! A checkpoint's `config.json`, checked to describe only what a GGUF can carry.

use std::f64::consts::TAU;

use headroom_gguf::Metadata;
use serde::Deserialize;
use serde_json::{Value, json};

use super::description::unreadable;
use super::gemma::{self, Gemma};
use super::{CONFIG as FILE, Result, inconvertible};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Architecture {
    Llama,
    Qwen3,
    Gemma3,
}

#[derive(Deserialize)]
pub(super) struct Config {
    pub model_type: Architecture,
    pub num_hidden_layers: u32,
    pub hidden_size: u32,
    pub intermediate_size: u32,
    pub num_attention_heads: u32,
    num_key_value_heads: Option<u32>,
    head_dim: Option<u32>,
    pub vocab_size: u32,
    max_position_embeddings: u32,
    rms_norm_eps: f32,
    #[serde(default)]
    pub tie_word_embeddings: bool,
    pub bos_token_id: Option<u32>,
    /// One id or a list of them.
    #[serde(default)]
    pub eos_token_id: Value,
    #[serde(skip)]
    rope: Rope,
    #[serde(skip)]
    gemma: Option<Gemma>,
}

#[derive(Default)]
struct Rope {
    base: f32,
    scaling: Scaling,
}

#[derive(Default, Deserialize)]
#[serde(tag = "rope_type", rename_all = "lowercase")]
enum Scaling {
    #[default]
    Default,
    Linear {
        factor: f32,
    },
    Llama3 {
        factor: f64,
        low_freq_factor: f64,
        high_freq_factor: f64,
        original_max_position_embeddings: f64,
    },
}

impl Config {
    pub fn parse(text: &str) -> Result<Self> {
        let mut json: Value =
            serde_json::from_str(text).map_err(|error| unreadable(FILE, error))?;
        if matches!(json["model_type"].as_str(), Some("gemma3" | "gemma3_text")) {
            json = gemma::flatten(&json)?;
        }
        if Architecture::deserialize(&json["model_type"]).is_err() {
            let found = &json["model_type"];
            return Err(inconvertible(format!(
                "its architecture is {found}, not llama, qwen3 or gemma3"
            )));
        }
        refuse_variations(&json)?;
        let config = Self::deserialize(&json).map_err(|error| unreadable(FILE, error))?;
        let mut config = Self { rope: read_rope(&json)?, ..config };
        config.check_sizes()?;
        if config.model_type == Architecture::Gemma3 {
            let (layers, per_head) =
                (config.num_hidden_layers, config.hidden_size / config.num_attention_heads);
            config.gemma = Some(Gemma::read(&json, layers, config.head_dim(), per_head)?);
        }
        if config.rope_factors().is_some() && config.model_type != Architecture::Llama {
            return Err(inconvertible("only a llama GGUF can hold Llama 3's RoPE scaling"));
        }
        Ok(config)
    }

    pub fn kv_heads(&self) -> u32 {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads)
    }

    pub fn head_dim(&self) -> u32 {
        self.head_dim.unwrap_or(match self.model_type {
            Architecture::Llama => self.hidden_size / self.num_attention_heads.max(1),
            Architecture::Qwen3 => 128,
            Architecture::Gemma3 => 256,
        })
    }

    pub fn describe(&self, metadata: &mut Metadata) {
        let architecture = match self.model_type {
            Architecture::Llama => "llama",
            Architecture::Qwen3 => "qwen3",
            Architecture::Gemma3 => "gemma3",
        };
        metadata.insert("general.architecture", architecture);
        let key = |name: &str| format!("{architecture}.{name}");
        for (name, size) in [
            ("block_count", self.num_hidden_layers),
            ("context_length", self.max_position_embeddings),
            ("embedding_length", self.hidden_size),
            ("feed_forward_length", self.intermediate_size),
            ("vocab_size", self.vocab_size),
            ("attention.head_count", self.num_attention_heads),
            ("attention.head_count_kv", self.kv_heads()),
            ("attention.key_length", self.head_dim()),
            ("attention.value_length", self.head_dim()),
            ("rope.dimension_count", self.head_dim()),
        ] {
            metadata.insert(key(name), size);
        }
        metadata.insert(key("attention.layer_norm_rms_epsilon"), self.rms_norm_eps);
        metadata.insert(key("rope.freq_base"), self.rope.base);
        if let Some(gemma) = &self.gemma {
            gemma.describe(metadata);
        }
        if let Scaling::Linear { factor } = self.rope.scaling {
            metadata.insert(key("rope.scaling.type"), "linear");
            metadata.insert(key("rope.scaling.factor"), factor);
        }
    }

    /// What Llama 3 divides each rotary frequency by: 1 for short waves, rising to `factor` for long.
    pub fn rope_factors(&self) -> Option<Vec<f32>> {
        let Scaling::Llama3 {
            factor,
            low_freq_factor: low,
            high_freq_factor: high,
            original_max_position_embeddings: context,
        } = self.rope.scaling
        else {
            return None;
        };
        let pairs = self.head_dim() / 2;
        let divisor = |pair| {
            let wavelength =
                TAU * f64::from(self.rope.base).powf(f64::from(pair) / f64::from(pairs));
            let kept = ((context / wavelength - low) / (high - low)).clamp(0.0, 1.0);
            ((1.0 - kept) / factor + kept).recip() as f32
        };
        Some((0..pairs).map(divisor).collect())
    }

    fn check_sizes(&self) -> Result<()> {
        for (name, size, step, limit) in [
            ("num_hidden_layers", self.num_hidden_layers, 1, 1024),
            ("hidden_size", self.hidden_size, 1, 1 << 15),
            ("intermediate_size", self.intermediate_size, 1, 1 << 18),
            ("num_key_value_heads", self.kv_heads(), 1, 1024),
            ("num_attention_heads", self.num_attention_heads, self.kv_heads(), 1024),
            ("head_dim", self.head_dim(), 2, 512),
            ("vocab_size", self.vocab_size, 1, 1 << 21),
        ] {
            if !(1..=limit).contains(&size) {
                return Err(inconvertible(format!("{name} is {size}, outside 1 to {limit}")));
            }
            if !size.is_multiple_of(step) {
                return Err(inconvertible(format!("{name} is {size}, not a multiple of {step}")));
            }
        }
        Ok(())
    }
}

/// Refuses settings that change the arithmetic.
fn refuse_variations(json: &Value) -> Result<()> {
    for (key, plain) in [
        (
            "hidden_act",
            json!(if json["model_type"] == "gemma3" { "gelu_pytorch_tanh" } else { "silu" }),
        ),
        ("hidden_activation", json!("gelu_pytorch_tanh")),
        ("attn_logit_softcapping", Value::Null),
        ("final_logit_softcapping", Value::Null),
        ("use_bidirectional_attention", json!(false)),
        ("attention_bias", json!(false)),
        ("mlp_bias", json!(false)),
        ("rope_interleaved", json!(false)),
        ("use_sliding_window", json!(false)),
        ("partial_rotary_factor", json!(1.0)),
        ("quantization_config", Value::Null),
        ("auto_map", Value::Null),
    ] {
        if !json[key].is_null() && json[key] != plain {
            return Err(inconvertible(format!("{FILE} sets {key} to {}", json[key])));
        }
    }
    Ok(())
}

/// Transformers 5 keeps in `rope_parameters` what 4 kept in `rope_theta` and `rope_scaling`.
fn read_rope(json: &Value) -> Result<Rope> {
    let settings =
        ["rope_parameters", "rope_scaling"].into_iter().find_map(|key| json[key].as_object());
    let mut settings = settings.cloned().unwrap_or_default();
    let base = settings.get("rope_theta").unwrap_or(&json["rope_theta"]);
    let base = Option::<f32>::deserialize(base)
        .map_err(|error| unreadable(FILE, error))?
        .unwrap_or(10_000.0);
    let old_name = settings.remove("type").unwrap_or(json!("default"));
    let kind = settings.entry("rope_type").or_insert(old_name).clone();
    let scaling = Scaling::deserialize(Value::Object(settings)).map_err(|_| {
        inconvertible(format!("it scales RoPE by {kind}, in a way that Headroom can't carry over"))
    })?;
    Ok(Rope { base, scaling })
}
