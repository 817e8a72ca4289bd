//! The parts of `tokenizer.json` that a conversion reads.

use std::fmt;

use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::description::{Setting, list, numbered};

/// How SentencePiece spells a space.
pub(super) const SPACE: &str = "▁";

#[derive(Deserialize)]
pub(super) struct TokenizerFile {
    pub model: Model,
    #[serde(default, deserialize_with = "list")]
    pub added_tokens: Vec<AddedToken>,
    #[serde(default)]
    pub normalizer: Setting,
    #[serde(default)]
    pub pre_tokenizer: Setting,
    #[serde(default)]
    pub post_processor: Setting,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Model {
    #[serde(deserialize_with = "numbered")]
    pub vocab: Vec<(Box<str>, u32)>,
    #[serde(deserialize_with = "list")]
    pub merges: Vec<Merge>,
    pub ignore_merges: bool,
    /// The mark of a SentencePiece vocabulary. The other kind is byte-level.
    pub byte_fallback: bool,
    pub continuing_subword_prefix: Option<String>,
    pub end_of_word_suffix: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct AddedToken {
    pub id: u32,
    pub content: String,
    pub special: bool,
    pub lstrip: bool,
    pub rstrip: bool,
    pub single_word: bool,
}

/// Two tokens with a space between, in one allocation: Gemma has half a million.
pub(super) struct Merge(pub Box<str>);

// An untagged enum would first take in whatever stands in a merge's place, at any size.
impl<'de> Deserialize<'de> for Merge {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_any(EitherForm)
    }
}

struct EitherForm;

impl<'de> Visitor<'de> for EitherForm {
    type Value = Merge;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a pair of tokens")
    }

    fn visit_str<E>(self, pair: &str) -> Result<Merge, E> {
        Ok(Merge(pair.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut pair: A) -> Result<Merge, A::Error> {
        let mut token =
            |at| pair.next_element::<String>()?.ok_or_else(|| A::Error::invalid_length(at, &self));
        Ok(Merge([token(0)?, token(1)?].join(" ").into()))
    }
}

/// The steps of a stage that may be absent, one step, or a sequence listed under `key`.
pub(super) fn steps<'a>(stage: &'a Value, key: &str) -> &'a [Value] {
    match &stage[key] {
        Value::Array(steps) => steps,
        _ if stage.is_null() => &[],
        _ => std::slice::from_ref(stage),
    }
}
