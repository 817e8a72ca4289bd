//! What sets a Gemma 3 checkpoint apart from a plain decoder's.

use headroom_gguf::Metadata;
use serde::Deserialize;
use serde_json::{Value, json};

use super::description::unreadable;
use super::{CONFIG, Result, inconvertible};

/// A GGUF has no key for the query scale: readers know the 27B model by its depth.
const LAYERS_OF_27B: u32 = 62;

#[derive(Deserialize)]
pub(super) struct Gemma {
    sliding_window: u32,
    sliding_window_pattern: u32,
    rope_local_base_freq: f32,
    layer_types: Option<Vec<String>>,
    query_pre_attn_scalar: f64,
}

/// The text model's settings as a plain decoder has them, with the defaults of transformers filled
/// in: the checkpoints that also see images leave most out.
pub(super) fn flatten(json: &Value) -> Result<Value> {
    let mut flat = json!({
        "vocab_size": 262_208, "hidden_size": 2304, "intermediate_size": 9216,
        "num_hidden_layers": 26, "num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 256,
        "max_position_embeddings": 131_072, "rms_norm_eps": 1e-6, "tie_word_embeddings": true,
        "query_pre_attn_scalar": 256, "sliding_window": 4096, "sliding_window_pattern": 6,
        "rope_theta": 1e6, "rope_local_base_freq": 1e4, "bos_token_id": 2, "eos_token_id": 1,
    });
    let given = [json, &json["text_config"]].into_iter().filter_map(Value::as_object).flatten();
    for (key, value) in given.filter(|(_, value)| !value.is_null()) {
        flat[key] = value.clone();
    }
    flat["model_type"] = json!("gemma3");
    // Transformers 5 has RoPE settings for each kind of layer.
    let by_kind = flat["rope_parameters"].take();
    flat["rope_parameters"] = by_kind["full_attention"].clone();
    let local = &by_kind["sliding_attention"];
    if local["rope_type"].as_str().is_some_and(|kind| kind != "default") {
        return Err(inconvertible("it scales RoPE in its sliding-window layers"));
    }
    if !local["rope_theta"].is_null() {
        flat["rope_local_base_freq"] = local["rope_theta"].clone();
    }
    Ok(flat)
}

impl Gemma {
    pub fn read(flat: &Value, layers: u32, head_dim: u32, width_per_head: u32) -> Result<Self> {
        let mut gemma = Self::deserialize(flat).map_err(|error| unreadable(CONFIG, error))?;
        if let Some(kinds) = &gemma.layer_types {
            let full = kinds.iter().map(|kind| kind != "sliding_attention");
            let period = full.clone().position(|full| full).unwrap_or(kinds.len()) as u32 + 1;
            if !full.eq((1..=layers).map(|layer| layer.is_multiple_of(period))) {
                return Err(inconvertible("its sliding-window layers follow no regular pattern"));
            }
            gemma.sliding_window_pattern = period;
        }
        let (found, implied) = (
            gemma.query_pre_attn_scalar,
            if layers == LAYERS_OF_27B { width_per_head } else { head_dim },
        );
        if found != f64::from(implied) {
            return Err(inconvertible(format!(
                "query_pre_attn_scalar is {found} where a GGUF implies {implied}"
            )));
        }
        Ok(gemma)
    }

    pub fn describe(&self, metadata: &mut Metadata) {
        metadata.insert("gemma3.attention.sliding_window", self.sliding_window);
        metadata.insert("gemma3.attention.sliding_window_pattern", self.sliding_window_pattern);
        metadata.insert("gemma3.rope.freq_base_swa", self.rope_local_base_freq);
    }
}

/// A tensor's name within the text model. The parts that see images have none.
pub(super) fn text_name(name: &str) -> Option<String> {
    let inner = name.strip_prefix("model.").unwrap_or(name);
    if inner.starts_with("vision_tower.") || inner.starts_with("multi_modal_projector.") {
        return None;
    }
    Some(match name.strip_prefix("language_model.") {
        Some(name) => name.to_owned(),
        None => name.replace("model.language_model.", "model."),
    })
}
