//! A checkpoint's files as bytes: how they may be saved, and how large they may be.

use super::conversion::Checkpoint;
use super::*;

fn serve_changed(file: &str, change: impl FnOnce(Vec<u8>) -> Vec<u8>) -> Server {
    let server = Checkpoint::llama().serve();
    let bytes = server.state().files.remove(file).unwrap_or_default();
    server.state().files.insert(file.into(), change(bytes));
    server
}

#[tokio::test]
async fn a_byte_order_mark_changes_nothing() {
    let convert = async |server: Server| {
        let home = Home::new(&server);
        home.library.inspect(&"owner/Tiny".into()).await.unwrap();
        std::fs::read(home.pull("owner/Tiny").await.unwrap()).unwrap()
    };
    let plain = convert(Checkpoint::llama().serve()).await;
    for file in ["config.json", "tokenizer.json", "tokenizer_config.json"] {
        let marked = serve_changed(file, |json| ["\u{FEFF}".into(), json].concat());
        assert!(convert(marked).await == plain, "{file}");
    }
}

#[tokio::test]
async fn each_limit_is_named_in_a_short_plain_message() {
    let zeros = "0,".repeat(128 << 10);
    let tokenizer = |model: &str| {
        let cut = r#""pre_tokenizer": { "type": "ByteLevel", "add_prefix_space": false }"#;
        format!(r#"{{ {cut}, "model": {{ {model} }} }}"#).into_bytes()
    };
    let token = |id, len| tokenizer(&format!(r#""vocab": {{ "{}": {id} }}"#, "a".repeat(len)));
    let merges = tokenizer(&format!(r#""merges": [{}""]"#, r#""","#.repeat(1 << 21)));
    // Within the limit by itself, but not with the other shard's.
    let header = [&(1u64 << 21).to_le_bytes()[..], b"{}", &vec![b' '; (1 << 21) - 2]].concat();
    for (file, bytes, expected) in [
        ("config.json", vec![b' '; 262_145], "has 262145 bytes, over the limit of 262144"),
        ("config.json", vec![0xE9], "config.json is not UTF-8"),
        (
            "config.json",
            format!("{{\"model_type\":\"{}\"}}", "\u{9b}".repeat(9999)).into(),
            "architecture is",
        ),
        (
            "generation_config.json",
            format!(r#"{{"eos_token_id":[{zeros}0]}}"#).into(),
            "262144 bytes in one setting",
        ),
        ("tokenizer.json", merges, "2097152 tokens or merges"),
        ("tokenizer.json", tokenizer(r#""merges": [["a", "b", "c"]]"#), "unreadable"),
        ("tokenizer.json", token(0, 4097), "4097 bytes in one token, over the limit of 4096"),
        ("tokenizer.json", token(8, 4097), "is number 8, of 8"),
        ("model-00001-of-00002.safetensors", header, "bytes, over the limit of 2097152"),
    ] {
        let message = Home::new(&serve_changed(file, |_| bytes)).refusal("owner/Tiny").await;
        let is_plain = message.len() < 2000 && !message.contains(char::is_control);
        assert!(message.contains(expected) && is_plain, "{message:.500}");
    }
}
