//! How a checkpoint's tokenizer cuts text, matched to the two ways that a GGUF can name.

use std::collections::HashMap;

use headroom_gguf::{Metadata, Strings};
use headroom_text::PreTokenizer;
use serde_json::{Value, json};

use super::tokenizer_file::{Model, SPACE, TokenizerFile, steps};
use super::{Result, inconvertible};

impl TokenizerFile {
    pub(super) fn describe_pieces(&self, rows: u32, metadata: &mut Metadata) -> Result<()> {
        let Model { byte_fallback, continuing_subword_prefix, end_of_word_suffix, merges, .. } =
            &self.model;
        let mut affixes = [continuing_subword_prefix, end_of_word_suffix].into_iter().flatten();
        if affixes.any(|affix| !affix.is_empty()) {
            return Err(inconvertible("its tokenizer marks the starts or ends of words"));
        }
        if *byte_fallback {
            metadata.insert("tokenizer.ggml.model", "llama");
            metadata.insert("tokenizer.ggml.pre", "default");
            metadata.insert("tokenizer.ggml.add_space_prefix", self.space_prefix()?);
            metadata.insert("tokenizer.ggml.scores", self.scores(rows));
        } else {
            metadata.insert("tokenizer.ggml.model", "gpt2");
            metadata.insert("tokenizer.ggml.pre", self.pre_tokenizer()?.name());
            let merges = merges.iter().map(|merge| &merge.0);
            metadata.insert("tokenizer.ggml.merges", merges.collect::<Strings>());
        }
        Ok(())
    }

    /// Whether a SentencePiece tokenizer puts a space before the text.
    fn space_prefix(&self) -> Result<bool> {
        let spell = json!({ "type": "Replace", "pattern": { "String": " " }, "content": SPACE });
        let prepend = json!({ "type": "Prepend", "prepend": SPACE });
        // Gemma's splits at spaces, of which the normalizer has left none.
        let splits =
            !self.pre_tokenizer.is_null() && self.pre_tokenizer["pattern"]["String"] != " ";
        match steps(&self.normalizer, "normalizers") {
            [only] if *only == spell && !splits => Ok(false),
            [first, last] if [first, last] == [&prepend, &spell] && !splits => Ok(true),
            _ => Err(inconvertible("its tokenizer treats spaces in a way that a GGUF can't name")),
        }
    }

    /// SentencePiece joins the pair whose result scores highest, so a token scores by how early
    /// the first merge that makes it comes.
    fn scores(&self, rows: u32) -> Vec<f32> {
        let Model { vocab, merges, .. } = &self.model;
        let ids: HashMap<_, _> = vocab.iter().map(|(text, id)| (&**text, *id)).collect();
        let mut scores = vec![-(merges.len() as f32); rows as usize];
        for (rank, merge) in merges.iter().enumerate().rev() {
            let id = ids.get(merge.0.replacen(' ', "", 1).as_str());
            if let Some(score) = id.and_then(|&id| scores.get_mut(id as usize)) {
                *score = -(rank as f32);
            }
        }
        scores
    }

    fn pre_tokenizer(&self) -> Result<&'static PreTokenizer> {
        // Qwen's tokenizers compose accents. GGUF has no key for that, so text is taken as typed.
        if !self.normalizer.is_null() && *self.normalizer != json!({ "type": "NFC" }) {
            return Err(inconvertible(format!(
                "its tokenizer has the normalizer {}",
                self.normalizer["type"]
            )));
        }
        let to_bytes = |step: &Value, splits: bool| {
            step["type"] == "ByteLevel"
                && step["add_prefix_space"] == false
                && step["use_regex"].as_bool().unwrap_or(true) == splits
        };
        let matching = |pattern, lone_digits| {
            PreTokenizer::matching(pattern, lone_digits, self.model.ignore_merges)
        };
        let known = match steps(&self.pre_tokenizer, "pretokenizers") {
            [last] if to_bytes(last, true) => matching(None, false),
            [first, last]
                if to_bytes(last, true)
                    && *first == json!({ "type": "Digits", "individual_digits": true }) =>
            {
                matching(None, true)
            }
            [first, last]
                if to_bytes(last, false)
                    && first["behavior"] == "Isolated"
                    && first["invert"] == false =>
            {
                first["pattern"]["Regex"]
                    .as_str()
                    .and_then(|pattern| matching(Some(pattern), false))
            }
            _ => None,
        };
        known.ok_or_else(|| {
            inconvertible(format!(
                "Headroom doesn't know its pre-tokenizer, {}",
                *self.pre_tokenizer
            ))
        })
    }
}
