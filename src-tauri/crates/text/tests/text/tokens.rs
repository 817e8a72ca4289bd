use std::sync::LazyLock;

use headroom_text::{EncodeOptions, MAX_TEXT_BYTES, TextError};
use proptest::prelude::*;

use super::*;

const PLAIN: EncodeOptions = EncodeOptions { add_bos: false, parse_special: false };
const FULL: EncodeOptions = EncodeOptions { add_bos: true, parse_special: true };

fn encode(metadata: &Metadata, text: &str, options: EncodeOptions) -> Vec<u32> {
    Tokenizer::from_metadata(metadata).unwrap().encode(text, options).unwrap()
}

#[test]
fn merges_go_by_rank_and_then_from_the_left() {
    let metadata = bpe("gpt-2", &["b c", "a b", "a a"]);
    assert_eq!(encode(&metadata, "abc", PLAIN), [bytes("a")[0], FIRST_WORD]);
    assert_eq!(encode(&metadata, "aaa", PLAIN), [FIRST_WORD + 2, bytes("a")[0]]);
}

#[test]
fn a_run_of_spaces_leaves_its_last_to_the_next_word_but_not_to_a_lone_digit() {
    let metadata = bpe("smollm", &["Ġ Ġ", "Ġ a"]);
    assert_eq!(encode(&metadata, "  a", PLAIN), [bytes(" ")[0], FIRST_WORD + 1]);
    assert_eq!(encode(&metadata, "  1", PLAIN), [FIRST_WORD, bytes("1")[0]]);
}

#[test]
fn sentencepiece_joins_by_score_and_falls_back_to_bytes() {
    let ids = encode(&sentencepiece(&["bc", "ab", "▁a"]), "abcé", PLAIN);
    assert_eq!(ids, [vec![FIRST_WORD + 2, FIRST_WORD], bytes("é")].concat());
}

#[test]
fn sentencepiece_joins_across_words_where_a_token_does() {
    let ids = encode(&sentencepiece(&["▁", "é▁", "é▁b"]), "é b b", PLAIN);
    assert_eq!(ids, [FIRST_WORD, FIRST_WORD + 2, FIRST_WORD, bytes("b")[0]]);
}

#[test]
fn of_special_tokens_that_are_spelt_alike_the_first_counts() {
    let mut metadata = sentencepiece(&["<s>"; 3]);
    metadata.insert("tokenizer.ggml.token_type", vec![TokenKind::Control as i32; 263]);
    assert_eq!(encode(&metadata, "<s><s>", FULL), [BOS, BOS]);
}

#[test]
fn gemma4_joins_by_its_merges_and_always_starts_with_bos() {
    let mut metadata = gemma4(&["a", "b", "▁"], &["a ▁", "▁ b"]);
    metadata.insert("tokenizer.ggml.add_bos_token", false);
    let expected = [vec![BOS, FIRST_WORD + 4, FIRST_WORD + 1], bytes("é")].concat();
    assert_eq!(encode(&metadata, "a bé", FULL), expected);
}

#[test]
fn no_merge_of_plain_text_reaches_a_control_token() {
    let ids = encode(&sentencepiece(&["▁", "<s"]), "<s>", PLAIN);
    assert_eq!(ids, [FIRST_WORD, FIRST_WORD + 1, bytes(">")[0]]);
}

#[test]
fn there_is_one_bos_if_the_model_wants_one() {
    let mut metadata = bpe("llama-bpe", &[]);
    assert_eq!(encode(&metadata, "", FULL), [BOS]);
    assert_eq!(encode(&metadata, "<s><think>", FULL), [BOS, THINK]);
    assert_eq!(encode(&metadata, "<think>", PLAIN), [THINK]);
    metadata.insert("tokenizer.ggml.add_bos_token", false);
    assert_eq!(encode(&metadata, "a", FULL), bytes("a"));
}

#[test]
fn stop_tokens_come_from_keys_and_from_spellings() {
    let mut metadata = bpe("qwen2", &[]);
    metadata.insert("tokenizer.ggml.eot_token_id", 9u32);
    assert_eq!(Tokenizer::from_metadata(&metadata).unwrap().stop_tokens(), [EOS, TURN_END, 9]);
    let gemma = Tokenizer::from_metadata(&gemma4(&["<turn|>", "</s>"], &[])).unwrap();
    assert_eq!(gemma.stop_tokens(), [EOS, TURN_END, FIRST_WORD]);
}

#[test]
fn a_character_comes_out_with_its_last_byte() {
    let tokenizer = Tokenizer::from_metadata(&sentencepiece(&[])).unwrap();
    let mut detokenizer = tokenizer.detokenizer();
    let ids = [bytes("😀"), vec![EOS, u32::MAX, THINK]].concat();
    let pieces: Vec<_> = ids.iter().map(|&id| detokenizer.push(id).to_owned()).collect();
    assert_eq!(pieces, ["", "", "", "😀", "", "", "<think>"]);
}

#[test]
fn faults_are_named() {
    let fault = |key: &str, value: headroom_gguf::Value| {
        let mut metadata = bpe("gpt-2", &[]);
        metadata.insert(format!("tokenizer.ggml.{key}"), value);
        Tokenizer::from_metadata(&metadata).err().unwrap().to_string()
    };
    assert!(fault("pre", "falcon".into()).contains("pre-tokenizer is \"falcon\""));
    assert!(fault("model", "bert".into()).contains("tokenizer is \"bert\""));
    assert!(fault("bos_token_id", 260u32.into()).contains("bos token is number 260, of 260"));
    assert!(fault("token_type", vec![1].into()).contains("1 entries for 260 tokens"));
    assert!(fault("token_type", vec![6; 260].into()).contains("\"<s>\" names no byte"));
    assert!(fault("merges", Strings::from_iter(["ab"]).into()).contains("\"ab\" is not a pair"));
    let tokens = |first: usize| {
        let mut tokens = vec!["x".to_owned(); 260];
        tokens[0] = "x".repeat(first);
        fault("tokens", tokens.iter().collect::<Strings>().into())
    };
    assert!(tokens(129).contains("129 bytes in one special token, over Headroom's limit of 128"));
    assert!(tokens(4097).contains("4097 bytes in one token"));
    let too_long = TOKENIZERS[0].encode(&"a".repeat(MAX_TEXT_BYTES + 1), PLAIN);
    assert!(matches!(too_long, Err(TextError::TooLong(_))));
}

static TOKENIZERS: LazyLock<Vec<Tokenizer>> = LazyLock::new(|| {
    let mut pieces = sentencepiece(&["▁", "▁▁", "aa", "a▁"]);
    pieces.insert("tokenizer.ggml.add_space_prefix", false);
    let families = ["gpt-2", "smollm", "llama-bpe", "qwen2", "qwen35", "tekken", "default"];
    let files = families
        .map(|pre| bpe(pre, &["a a", "Ġ Ġ", "aa a", "Ġ a"]))
        .into_iter()
        .chain([pieces, gemma4(&["a", "▁"], &["a a", "a ▁"])]);
    files.map(|metadata| Tokenizer::from_metadata(&metadata).unwrap()).collect()
});

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text_survives_the_round_trip(text in r"([^▁]|[a \n1']{1,6}|\p{M}|\s|</s>){0,40}") {
        for tokenizer in TOKENIZERS.iter() {
            prop_assert_eq!(&decode(tokenizer, &tokenizer.encode(&text, PLAIN).unwrap()), &text);
        }
    }

    #[test]
    fn no_text_has_fewer_tokens_than_its_floor(text in r"(.|[a ▁]{1,6}|</s>){0,40}") {
        for tokenizer in TOKENIZERS.iter() {
            let floor = tokenizer.fewest_tokens(&text);
            prop_assert!((text.matches('a').count() / 16..=tokenizer.encode(&text, FULL).unwrap().len()).contains(&floor));
        }
    }

    #[test]
    fn streamed_bytes_read_as_they_do_at_once(bytes in prop::collection::vec(0x78u8..0xF8, 0..40)) {
        let ids: Vec<_> = bytes.iter().map(|&byte| FIRST_BYTE + u32::from(byte)).collect();
        prop_assert_eq!(decode(&TOKENIZERS[0], &ids), String::from_utf8_lossy(&bytes));
    }
}
