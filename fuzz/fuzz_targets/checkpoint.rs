//! A stored checkpoint, converted. What converts must be a GGUF that opens.
#![no_main]

use std::fs;

use headroom_core::library::{HubSettings, Library};
use headroom_gguf::Gguf;

/// The input's lines. The next is the header of the weights, and the last is their size in bytes.
const DESCRIPTIONS: [&str; 4] =
    ["config.json", "tokenizer.json", "tokenizer_config.json", "generation_config.json"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let home = tempfile::tempdir().unwrap();
    let library =
        Library::new(home.path(), HubSettings { endpoint: String::new(), ..Default::default() });
    let folder = library.folder().join("owner--tiny/checkpoint");
    fs::create_dir_all(&folder).unwrap();
    let mut lines = bytes.split(|&byte| byte == b'\n');
    for (name, text) in DESCRIPTIONS.iter().zip(&mut lines) {
        fs::write(folder.join(name), text).unwrap();
    }
    let header = lines.next().unwrap_or_default();
    let size = lines.next().and_then(|line| str::from_utf8(line).ok()?.parse::<u16>().ok());
    let data = vec![0x3c; size.unwrap_or(0).into()];
    let weights = [&(header.len() as u64).to_le_bytes(), header, &data].concat();
    fs::write(folder.join("model.safetensors"), weights).unwrap();

    let name = format!("owner/tiny:{}", ["F16", "Q8_0", "Q4_0"][bytes.len() % 3]);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let pulled = runtime.block_on(library.pull(&(*name).into(), &Default::default(), |_| {}));
    if let Ok(path) = pulled {
        let file = Gguf::from_bytes(&fs::read(path).unwrap()).unwrap();
        _ = headroom_text::Tokenizer::from_metadata(&file.header().metadata);
        _ = headroom_engine::Model::new(file);
    }
});
