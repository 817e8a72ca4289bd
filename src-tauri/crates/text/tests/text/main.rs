//! The crate through its public API. tests/conformance/token_ids.py checks ids against other tokenizers.

mod chat;
mod reasoning;
mod tokens;

use headroom_gguf::{Metadata, Strings};
use headroom_text::{TokenKind, Tokenizer};

const BOS: u32 = 0;
const EOS: u32 = 1;
const TURN_END: u32 = 2;
const THINK: u32 = 3;
const FIRST_BYTE: u32 = 4;
const FIRST_WORD: u32 = FIRST_BYTE + 256;

/// Four special tokens, the 256 bytes, then `words`.
fn vocabulary(model: &str, bytes: Vec<String>, byte_kind: TokenKind, words: &[&str]) -> Metadata {
    let specials = ["<s>", "</s>", "<|im_end|>", "<think>"];
    let tokens =
        specials.into_iter().chain(bytes.iter().map(String::as_str)).chain(words.iter().copied());
    // As in some real files, the end of a turn is not marked as a control token.
    let mut kinds = vec![
        TokenKind::Control,
        TokenKind::Control,
        TokenKind::UserDefined,
        TokenKind::UserDefined,
    ];
    kinds.extend([byte_kind; 256]);
    kinds.extend(words.iter().map(|_| TokenKind::Normal));
    let mut metadata = Metadata::default();
    metadata.insert("tokenizer.ggml.model", model);
    metadata.insert("tokenizer.ggml.tokens", tokens.collect::<Strings>());
    metadata.insert(
        "tokenizer.ggml.token_type",
        kinds.iter().map(|&kind| kind as i32).collect::<Vec<_>>(),
    );
    metadata.insert("tokenizer.ggml.bos_token_id", BOS);
    metadata.insert("tokenizer.ggml.eos_token_id", EOS);
    metadata
}

fn bpe(pre: &str, merges: &[&str]) -> Metadata {
    let mut spare = '\u{100}'..;
    let spell = |byte| match byte {
        33..=126 | 161..=172 | 174.. => char::from(byte),
        _ => spare.next().unwrap(),
    };
    let bytes = (0..=255u8).map(spell).map(String::from).collect();
    let words: Vec<_> = merges.iter().map(|merge| merge.replace(' ', "")).collect();
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let mut metadata = vocabulary("gpt2", bytes, TokenKind::Normal, &words);
    metadata.insert("tokenizer.ggml.pre", pre);
    metadata.insert("tokenizer.ggml.merges", merges.iter().collect::<Strings>());
    metadata
}

/// Earlier words score higher.
fn sentencepiece(words: &[&str]) -> Metadata {
    let bytes = (0..=255).map(|byte| format!("<0x{byte:02X}>")).collect();
    let mut metadata = vocabulary("llama", bytes, TokenKind::Byte, words);
    let scores = (0..FIRST_WORD as usize + words.len()).map(|id| FIRST_WORD as f32 - id as f32);
    metadata.insert("tokenizer.ggml.scores", scores.collect::<Vec<_>>());
    metadata
}

/// Gemma 4's form: the first merge goes first, and the scores say otherwise.
fn gemma4(letters: &[&str], merges: &[&str]) -> Metadata {
    let joined: Vec<_> = merges.iter().rev().map(|merge| merge.replace(' ', "")).collect();
    let words: Vec<_> = letters.iter().copied().chain(joined.iter().map(String::as_str)).collect();
    let mut metadata = sentencepiece(&words);
    metadata.insert("tokenizer.ggml.model", "gemma4");
    metadata.insert("tokenizer.ggml.merges", merges.iter().collect::<Strings>());
    metadata
}

fn decode(tokenizer: &Tokenizer, ids: &[u32]) -> String {
    let mut detokenizer = tokenizer.detokenizer();
    ids.iter().map(|&id| detokenizer.push(id).to_owned()).collect::<String>() + detokenizer.finish()
}

fn bytes(text: &str) -> Vec<u32> {
    text.bytes().map(|byte| FIRST_BYTE + u32::from(byte)).collect()
}

fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
