//! A sound checkpoint with its JSON edited, converted. What converts must be a GGUF that opens and
//! tokenizes, and a refusal must be plain text. Edits to the bytes would seldom get past the parser.
#![no_main]

use std::fs;
use std::sync::LazyLock;

use headroom_core::library::{HubSettings, Library};
use headroom_gguf::Gguf;
use headroom_text::{EncodeOptions, Tokenizer};
use serde_json::{Map, Value, json};
use tokio::runtime::{Builder, Runtime};

/// Each has its files' contents under their names.
static SOUND: LazyLock<Value> = LazyLock::new(|| {
    let mut all: Value = serde_json::from_str(include_str!("checkpoints.json")).unwrap();
    for checkpoint in all.as_array_mut().unwrap() {
        checkpoint["model"] = weights(&checkpoint["config"]);
    }
    all
});
static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());

/// The safetensors header of one of those.
fn weights(config: &Value) -> Value {
    let shapes = [
        ("llama qwen3 gemma3", "", "embed_tokens", vec![8, 32]),
        ("llama qwen3 gemma3", "", "norm", vec![32]),
        ("llama qwen3 gemma3", "layers.0.", "input_layernorm post_attention_layernorm", vec![32]),
        ("llama qwen3 gemma3", "layers.0.self_attn.", "q_proj o_proj", vec![32, 32]),
        ("llama qwen3 gemma3", "layers.0.self_attn.", "k_proj v_proj", vec![16, 32]),
        ("llama qwen3 gemma3", "layers.0.mlp.", "gate_proj up_proj down_proj", vec![32, 32]),
        ("qwen3 gemma3", "layers.0.self_attn.", "q_norm k_norm", vec![16]),
        ("gemma3", "layers.0.", "pre_feedforward_layernorm post_feedforward_layernorm", vec![32]),
        ("llama", "", "lm_head", vec![8, 32]),
    ];
    let (mut header, mut end, own) = (Map::new(), 0, config["model_type"].as_str().unwrap());
    for (_, within, names, shape) in shapes.iter().filter(|entry| entry.0.contains(own)) {
        for name in names.split(' ') {
            let (start, root) = (end, if name == "lm_head" { "" } else { "model." });
            end += 2 * shape.iter().product::<usize>();
            let entry = json!({ "dtype": "BF16", "shape": shape, "data_offsets": [start, end] });
            header.insert(format!("{root}{within}{name}.weight"), entry);
        }
    }
    header.into()
}

/// A way down the tree: each byte picks a child.
fn pick<'a>(mut node: &'a mut Value, way: &[u8]) -> &'a mut Value {
    for step in way.iter().map(|&step| usize::from(step)) {
        node = match (node.as_array().map(Vec::len), node.as_object().map(Map::len)) {
            (Some(len @ 1..), _) => &mut node[step % len],
            (_, Some(len @ 1..)) => {
                node.as_object_mut().unwrap().values_mut().nth(step % len).unwrap()
            }
            _ => break,
        };
    }
    node
}

/// Where, which change, and what the change draws on.
type Edit<'a> = (&'a [u8], u8, &'a [u8]);

fn apply(checkpoint: &mut Value, (way, change, bytes): Edit) {
    let (node, text) = (pick(checkpoint, way), String::from_utf8_lossy(bytes));
    let number = bytes.iter().fold(0u64, |number, &byte| number << 8 | u64::from(byte));
    match (change % 9, node) {
        (0, node) => *node = number.into(),
        (1, node) => *node = (u64::MAX >> (number % 64)).into(),
        (2, node) => *node = f32::from_bits(number as u32).into(),
        (3, node) => *node = text.into(),
        (4, Value::Object(map)) => _ = map.insert(text.into(), number.into()),
        (5, Value::Object(map)) if !map.is_empty() => {
            let key = map.keys().nth(number as usize % map.len()).unwrap().clone();
            map.remove(&key);
        }
        (4, Value::Array(list)) => list.extend(list.last().cloned()),
        (5, Value::Array(list)) => _ = list.pop(),
        (6, node) => *node = pick(&mut SOUND.clone(), bytes).take(),
        (7, Value::Object(map)) => {
            map.extend(pick(&mut SOUND.clone(), bytes).as_object().cloned().unwrap_or_default())
        }
        (_, node) => *node = serde_json::from_slice(bytes).unwrap_or_default(),
    }
}

// The checkpoint, the type to convert to, every byte of the weights, and the edits.
libfuzzer_sys::fuzz_target!(|input: (u8, u8, u8, Vec<Edit>)| {
    let (which, quant, weight, edits) = input;
    let mut checkpoint = SOUND[usize::from(which % 3)].clone();
    edits.into_iter().take(8).for_each(|edit| apply(&mut checkpoint, edit));

    let home = tempfile::tempdir().unwrap();
    let no_hub = HubSettings { endpoint: String::new(), ..Default::default() };
    let library = Library::new(home.path(), no_hub);
    let folder = library.folder().join("owner--tiny/checkpoint");
    fs::create_dir_all(&folder).unwrap();
    for name in ["config", "tokenizer", "tokenizer_config", "generation_config"] {
        if let Some(json) = checkpoint.get(name) {
            fs::write(folder.join(name).with_extension("json"), json.to_string()).unwrap();
        }
    }
    let tensors = checkpoint["model"].as_object().into_iter().flat_map(Map::values);
    let size = tensors.filter_map(|tensor| tensor["data_offsets"][1].as_u64()).max();
    let (header, data) =
        (checkpoint["model"].to_string(), vec![weight; size.unwrap_or(0) as u16 as usize]);
    let file = [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &data].concat();
    fs::write(folder.join("model.safetensors"), file).unwrap();

    let name = format!("owner/tiny:{}", ["F16", "Q8_0", "Q4_0"][usize::from(quant % 3)]);
    match RUNTIME.block_on(library.pull(&(*name).into(), &Default::default(), |_| {})) {
        Ok(path) => {
            let file = Gguf::open(&path).unwrap();
            let tokenizer = Tokenizer::from_metadata(&file.header().metadata).unwrap();
            tokenizer
                .encode("<s>ab a!", EncodeOptions { add_bos: true, parse_special: true })
                .unwrap();
            _ = headroom_engine::Model::new(file);
        }
        Err(refusal) => assert!(!refusal.to_string().contains(char::is_control)),
    }
});
