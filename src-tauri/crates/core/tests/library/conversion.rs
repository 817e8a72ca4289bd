use std::collections::BTreeMap;

use headroom_engine::Model;
use headroom_engine::spec::{ModelSpec, State};
use headroom_gguf::{Gguf, Header, Strings, TensorType};
use headroom_text::{ChatTemplate, Message, Role, Tokenizer};
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};

use super::*;

const WIDTH: usize = 64;

/// A one-layer checkpoint in two shards. Each value is its row's number.
pub struct Checkpoint {
    json: Value,
    shapes: BTreeMap<String, Vec<usize>>,
    scale: f32,
}

impl Checkpoint {
    pub fn llama() -> Self {
        let json = json!({
            "config": {
                "model_type": "llama", "num_hidden_layers": 1, "hidden_size": WIDTH, "intermediate_size": WIDTH,
                "num_attention_heads": 2, "head_dim": 32, "vocab_size": 8, "max_position_embeddings": 128,
                "rms_norm_eps": 1e-5, "tie_word_embeddings": true, "eos_token_id": [4, 5],
            },
            "tokenizer": {
                "model": { "type": "BPE", "vocab": { "a": 0, "b": 1, "ab": 2 }, "merges": [["a", "b"]] },
                "added_tokens": [
                    { "id": 3, "content": "<s>", "special": true },
                    { "id": 4, "content": "</s>", "special": true },
                    { "id": 5, "content": "<|turn|>" },
                ],
                "pre_tokenizer": { "type": "ByteLevel", "add_prefix_space": false },
                "post_processor": {
                    "type": "TemplateProcessing",
                    "single": [{ "SpecialToken": { "id": "<s>" } }, { "Sequence": { "id": "A" } }],
                    "special_tokens": { "<s>": { "ids": [3] } },
                },
            },
            "tokenizer_config": { "eos_token": "<|turn|>", "chat_template": "{{ messages[0].content + eos_token }}" },
        });
        let mut checkpoint = Self { json, shapes: BTreeMap::new(), scale: 1.0 };
        checkpoint.shapes.insert("model.embed_tokens.weight".into(), vec![8, WIDTH]);
        checkpoint.shapes.insert("model.norm.weight".into(), vec![WIDTH]);
        for name in ["input_layernorm", "post_attention_layernorm"] {
            checkpoint.add(name, &[WIDTH]);
        }
        for name in [
            "self_attn.q",
            "self_attn.k",
            "self_attn.v",
            "self_attn.o",
            "mlp.gate",
            "mlp.up",
            "mlp.down",
        ] {
            checkpoint.add(&format!("{name}_proj"), &[WIDTH, WIDTH]);
        }
        checkpoint
    }

    fn add(&mut self, name: &str, shape: &[usize]) {
        self.shapes.insert(format!("model.layers.0.{name}.weight"), shape.to_vec());
    }

    pub fn serve(&self) -> Server {
        let data = |shape: &[usize]| {
            let values =
                (0..shape.iter().product()).map(|at: usize| (at / WIDTH) as f32 * self.scale);
            values.flat_map(f32::to_le_bytes).collect::<Vec<_>>()
        };
        let tensors: Vec<_> =
            self.shapes.iter().map(|(name, shape)| (name, shape, data(shape))).collect();
        let shards = tensors.chunks(tensors.len().div_ceil(2)).zip(1..).map(|(shard, number)| {
            let views = shard.iter().map(|(name, shape, data)| {
                (name, TensorView::new(Dtype::F32, shape.to_vec(), data).unwrap())
            });
            (
                format!("model-0000{number}-of-00002.safetensors"),
                safetensors::serialize(views, None).unwrap(),
            )
        });
        let descriptions = self.json.as_object().unwrap().iter();
        Server::start(
            descriptions
                .map(|(name, json)| (format!("{name}.json"), json.to_string().into()))
                .chain(shards),
        )
    }

    /// The F16 file, checked to be one that the engine accepts.
    async fn convert(&self) -> Gguf {
        let home = Home::new(&self.serve());
        let path = home.pull("owner/Tiny:F16").await.unwrap();
        Model::open(&path).unwrap();
        Gguf::from_bytes(&std::fs::read(path).unwrap()).unwrap()
    }
}

fn values(file: &Gguf, name: &str) -> Vec<f32> {
    let tensor = file.header().tensor(name).unwrap();
    let mut values = vec![0.0; tensor.weights() as usize];
    tensor.ty.dequantize(file.data(tensor), &mut values);
    values
}

/// Which of the checkpoint's rows lie at the start of the second head.
fn second_head(file: &Gguf, name: &str) -> Vec<f32> {
    values(file, &format!("blk.0.{name}.weight"))
        .into_iter()
        .step_by(WIDTH)
        .skip(32)
        .take(4)
        .collect()
}

#[tokio::test]
async fn one_download_serves_every_type() {
    use TensorType::*;
    let server = Checkpoint::llama().serve();
    let home = Home::new(&server);
    for (quant, types) in [("", [Q8_0, Q8_0]), (":F16", [F16, F16]), (":q4_0", [Q8_0, Q4_0])] {
        let file = Gguf::open(&home.pull(&format!("owner/Tiny{quant}")).await.unwrap()).unwrap();
        let ty = |name| file.header().tensor(name).unwrap().ty;
        assert_eq!(["token_embd.weight", "blk.0.ffn_up.weight"].map(ty), types);
        assert_eq!(server.downloads().len(), 5);
    }
}

#[tokio::test]
async fn llama_gets_interleaved_heads_and_its_tokenizer() {
    let file = Checkpoint::llama().convert().await;
    assert_eq!(second_head(&file, "attn_q"), [32.0, 48.0, 33.0, 49.0]);
    assert_eq!(second_head(&file, "attn_k"), [32.0, 48.0, 33.0, 49.0]);
    assert_eq!(second_head(&file, "attn_v"), [32.0, 33.0, 34.0, 35.0]);

    let tokenizer = Tokenizer::from_metadata(&file.header().metadata).unwrap();
    let template = ChatTemplate::from_metadata(&file.header().metadata).unwrap();
    assert_eq!(
        template.encode(&tokenizer, &[Message::new(Role::User, "aba")]).unwrap(),
        [3, 2, 0, 5]
    );
    let tokens: &Strings = file.header().metadata.require("tokenizer.ggml.tokens").unwrap();
    assert_eq!((tokenizer.stop_tokens(), tokens.len()), (&[4, 5][..], 8));
}

#[tokio::test]
async fn qwen3_keeps_its_rows_in_order() {
    let mut checkpoint = Checkpoint::llama();
    checkpoint.json["config"]["model_type"] = json!("qwen3");
    checkpoint.add("self_attn.q_norm", &[32]);
    checkpoint.add("self_attn.k_norm", &[32]);
    assert_eq!(second_head(&checkpoint.convert().await, "attn_q"), [32.0, 33.0, 34.0, 35.0]);
}

/// As the models that see images are published: nested, with most settings left out.
fn gemma3() -> Checkpoint {
    let mut checkpoint = Checkpoint::llama();
    for name in ["pre_feedforward_layernorm", "post_feedforward_layernorm"] {
        checkpoint.add(name, &[WIDTH]);
    }
    checkpoint.add("self_attn.q_norm", &[32]);
    checkpoint.add("self_attn.k_norm", &[32]);
    let shapes = checkpoint.shapes.into_iter();
    checkpoint.shapes =
        shapes.map(|(name, shape)| (format!("language_model.{name}"), shape)).collect();
    checkpoint.shapes.insert("vision_tower.probe".into(), vec![4]);
    checkpoint.json["config"] = json!({ "model_type": "gemma3", "text_config": {
        "num_hidden_layers": 1, "hidden_size": WIDTH, "intermediate_size": WIDTH, "vocab_size": 8,
        "num_attention_heads": 2, "num_key_value_heads": 2, "head_dim": 32,
        "query_pre_attn_scalar": 32, "sliding_window": 16, "eos_token_id": 4,
    }});
    let tokenizer = &mut checkpoint.json["tokenizer"];
    tokenizer["model"] = json!({
        "byte_fallback": true, "vocab": { "a": 0, "▁": 1, "▁a": 2, "a▁": 6, "<0x21>": 7 },
        "merges": ["a ▁", "▁ a"],
    });
    tokenizer["normalizer"] =
        json!({ "type": "Replace", "pattern": { "String": " " }, "content": "▁" });
    tokenizer["pre_tokenizer"] = Value::Null;
    let image = json!({ "id": 8, "content": "<image_soft_token>", "special": true });
    tokenizer["added_tokens"].as_array_mut().unwrap().push(image);
    checkpoint
}

#[tokio::test]
async fn gemma3_gets_whole_norms_its_windows_and_a_scored_vocabulary() {
    let file = gemma3().convert().await;
    for name in ["output_norm", "blk.0.post_ffw_norm", "blk.0.attn_k_norm"] {
        assert_eq!(values(&file, &format!("{name}.weight"))[..32], [1.0; 32]);
    }
    let spec = ModelSpec::read(file.header()).unwrap();
    assert_eq!(spec.layers[0].attention().unwrap().state, State::Ring { window: 16 });
    assert_eq!([spec.ropes[0].base, spec.ropes[1].base], [1e6, 1e4]);
    let tokenizer = Tokenizer::from_metadata(&file.header().metadata).unwrap();
    let template = ChatTemplate::from_metadata(&file.header().metadata).unwrap();
    let ids = template.encode(&tokenizer, &[Message::new(Role::User, "a a!")]).unwrap();
    assert_eq!(ids, [3, 6, 0, 7, 5], "the earlier merge wins, whatever the ids");

    for (key, value, expected) in [
        ("query_pre_attn_scalar", json!(64), "is 64 where a GGUF implies 32"),
        ("final_logit_softcapping", json!(30.0), "sets final_logit_softcapping"),
        ("layer_types", json!(["full_attention", "sliding_attention"]), "no regular pattern"),
    ] {
        let mut checkpoint = gemma3();
        checkpoint.json["config"]["text_config"][key] = value;
        let message = Home::new(&checkpoint.serve()).refusal("owner/Tiny:F16").await;
        assert!(message.contains(expected), "{message}");
    }
}

#[tokio::test]
async fn a_checkpoint_is_sized_from_its_config_and_goes_with_its_last_model() {
    let server = Checkpoint::llama().serve();
    let home = Home::new(&server);
    let forecast = home.library.inspect(&"owner/Tiny:Q4_0".into()).await.unwrap();
    assert!(server.downloads().iter().all(|request| request.path.ends_with("/config.json")));
    let download: u64 = server.state().files.values().map(|file| file.len() as u64).sum();
    assert_eq!(
        (forecast.download_bytes, forecast.storage_bytes),
        (download, download + forecast.bytes)
    );
    let offered = home.library.variants(&"owner/Tiny".parse().unwrap()).await.unwrap();
    assert_eq!((offered.len(), offered[0].bytes), (3, forecast.bytes));

    let file = Gguf::open(&home.pull("owner/Tiny:Q4_0").await.unwrap()).unwrap();
    let shapes = |header: &Header| {
        header.tensors().iter().map(|at| (at.name.clone(), at.ty, at.bytes)).collect::<Vec<_>>()
    };
    assert_eq!(shapes(&forecast.header), shapes(file.header()));
    drop(file);

    home.pull("owner/Tiny:F16").await.unwrap();
    home.remove("owner/Tiny:Q4_0").await.unwrap();
    assert_eq!(home.listed(), ["owner/Tiny:CHECKPOINT Checkpoint", "owner/Tiny:F16 Model"]);
    let used = home.library.storage().used_bytes;
    assert_eq!(home.remove("owner/Tiny:F16").await.unwrap(), used);
    home.assert_empty();
}

#[tokio::test]
async fn llama3_rope_scaling_becomes_a_tensor() {
    let mut checkpoint = Checkpoint::llama();
    checkpoint.json["config"]["rope_parameters"] = json!({
        "rope_type": "llama3", "rope_theta": 500_000.0, "factor": 32.0,
        "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 8192,
    });
    // Llama 3.2's settings. Pair 8 has a wavelength of 4,443, between 8,192 / 4 and 8,192.
    let factors = values(&checkpoint.convert().await, "rope_freqs.weight");
    assert_eq!((&factors[..8], &factors[9..]), (&[1.0; 8][..], &[32.0; 7][..]));
    assert!((factors[8] - 3.2923).abs() < 1e-3, "{factors:?}");
}

#[tokio::test]
async fn a_description_that_cannot_be_carried_over_is_refused_before_the_weights() {
    for (file, key, value, expected) in [
        ("config", "model_type", json!("gpt2"), "architecture is \"gpt2\""),
        ("config", "hidden_act", json!("gelu"), "sets hidden_act to \"gelu\""),
        ("config", "rope_scaling", json!({ "type": "yarn" }), "scales RoPE by \"yarn\""),
        ("config", "num_key_value_heads", json!(0), "num_key_value_heads is 0"),
        ("config", "hidden_size", json!(48), "rows of 48 weights don't fill Q8_0 blocks"),
        ("config", "vocab_size", json!(5), "\"<|turn|>\" is number 5, of 5"),
        ("tokenizer", "model", json!({ "byte_fallback": true }), "treats spaces in a way"),
        ("tokenizer", "normalizer", json!({ "type": "Lowercase" }), "normalizer \"Lowercase\""),
        ("tokenizer", "pre_tokenizer", json!({ "type": "Whitespace" }), "Whitespace"),
    ] {
        let mut checkpoint = Checkpoint::llama();
        checkpoint.json[file][key] = value;
        let server = checkpoint.serve();
        let message = Home::new(&server).refusal("owner/Tiny:Q8_0").await;
        assert!(message.contains(expected), "{message}");
        assert!(server.downloads().iter().all(|request| request.path.ends_with(".json")));
    }
}

#[tokio::test]
async fn weights_that_would_be_lost_or_changed_are_refused() {
    type Change = fn(&mut Checkpoint);
    let cases: [(Change, &str); 4] = [
        (
            |checkpoint| checkpoint.add("extra", &[4]),
            "\"model.layers.0.extra.weight\" has no place",
        ),
        (
            |checkpoint| checkpoint.add("mlp.up_proj", &[32, 128]),
            "is [32, 128] where config.json implies [64, 64]",
        ),
        (
            |checkpoint| checkpoint.json["config"]["tie_word_embeddings"] = json!(false),
            "lacks the tensor lm_head",
        ),
        (|checkpoint| checkpoint.scale = 1e5, "a value that F16 can't hold"),
    ];
    for (change, expected) in cases {
        let mut checkpoint = Checkpoint::llama();
        change(&mut checkpoint);
        let message = Home::new(&checkpoint.serve()).refusal("owner/Tiny:F16").await;
        assert!(message.contains(expected), "{message}");
    }
}
