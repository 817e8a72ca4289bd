//! Any vocabulary and text. Every id must be in the vocabulary, and plain text must come back
//! from a vocabulary that has every byte.
#![no_main]

use headroom_gguf::{Metadata, Strings};
use headroom_text::{EncodeOptions, TokenKind, Tokenizer};

const FAMILIES: [(&str, &str); 7] = [
    ("llama", ""),
    ("gemma4", ""),
    ("gpt2", "default"),
    ("gpt2", "smollm"),
    ("gpt2", "llama-bpe"),
    ("gpt2", "qwen35"),
    ("gpt2", "tekken"),
];

/// The family and whether it has every byte, the BOS and unknown ids, each token with its type and score, the merges, and the text.
type Input<'a> = ((u8, bool), [Option<u8>; 2], Vec<(&'a str, u8, f32)>, Vec<(u8, u8)>, &'a str);

libfuzzer_sys::fuzz_target!(|input: Input| {
    let ((family, has_bytes), named, entries, pairs, text) = input;
    let mut tokens: Vec<_> = entries.iter().map(|entry| entry.0.to_owned()).collect();
    let mut kinds: Vec<_> = entries.iter().map(|entry| i32::from(entry.1 % 7)).collect();
    let mut scores: Vec<_> = entries.iter().map(|entry| entry.2).collect();
    let mut merges = Strings::default();
    for pair in pairs {
        let spelling = |id: u8| tokens.get(usize::from(id)).filter(|token| token.len() < 64);
        let (Some(left), Some(right)) = (spelling(pair.0), spelling(pair.1)) else { continue };
        merges.push(&format!("{left} {right}"));
        tokens.push(format!("{left}{right}"));
        kinds.push(1);
        scores.push(0.0);
    }
    let (model, pre) = FAMILIES[usize::from(family) % FAMILIES.len()];
    for byte in (0..=255u8).filter(|_| has_bytes) {
        let is_bpe = model == "gpt2";
        tokens.push(if is_bpe { char::from(byte).into() } else { format!("<0x{byte:02X}>") });
        kinds.push(if is_bpe { TokenKind::Normal } else { TokenKind::Byte } as i32);
        scores.push(0.0);
    }
    let mut metadata = Metadata::default();
    metadata.insert("tokenizer.ggml.add_space_prefix", !has_bytes);
    metadata.insert("tokenizer.ggml.model", model);
    metadata.insert("tokenizer.ggml.pre", pre);
    metadata.insert("tokenizer.ggml.tokens", tokens.iter().collect::<Strings>());
    metadata.insert("tokenizer.ggml.token_type", kinds);
    metadata.insert("tokenizer.ggml.scores", scores);
    metadata.insert("tokenizer.ggml.merges", merges);
    for (name, id) in ["bos", "unknown"].into_iter().zip(named) {
        if let Some(id) = id {
            metadata.insert(format!("tokenizer.ggml.{name}_token_id"), u32::from(id));
        }
    }

    let Ok(tokenizer) = Tokenizer::from_metadata(&metadata) else { return };
    let spellings = tokens[..tokens.len() - if has_bytes { 256 } else { 0 }].concat();
    // Spaces and the markers of reasoning have two spellings.
    for text in
        [text, &spellings].into_iter().filter(|text| has_bytes && !text.contains(['▁', '<', '[']))
    {
        let ids = tokenizer.encode(text, EncodeOptions { add_bos: false, parse_special: false });
        let mut detokenizer = tokenizer.detokenizer();
        let pieces = ids.unwrap().into_iter().map(|id| detokenizer.push(id).to_owned());
        assert_eq!(pieces.collect::<String>().replace('▁', " "), text);
    }
    for (text, parse_special) in [(text, false), (&spellings, true)] {
        let ids = tokenizer.encode(text, EncodeOptions { add_bos: true, parse_special }).unwrap();
        assert!(ids.iter().chain(tokenizer.stop_tokens()).all(|&id| (id as usize) < tokens.len()));
        let mut detokenizer = tokenizer.detokenizer_after(&ids);
        (0..=tokens.len() as u32).for_each(|id| _ = detokenizer.push(id));
        detokenizer.finish();
    }
});
