//! Byte-level BPE, as GPT-2 introduced it.

use headroom_gguf::Metadata;

use crate::merge::{Merger, Symbol};
use crate::merge_list::MergeList;
use crate::vocabulary::Vocabulary;
use crate::words::WordSplitter;
use crate::{PreTokenizer, TextError};

pub(crate) struct Bpe {
    splitter: &'static WordSplitter,
    whole_words: bool,
    byte_tokens: [Option<u32>; 256],
    joins: MergeList,
}

impl Bpe {
    pub fn read(
        metadata: &Metadata,
        vocabulary: &Vocabulary,
        pre: &PreTokenizer,
    ) -> Result<Self, TextError> {
        let joins = MergeList::read(metadata, vocabulary, unspell)?;
        let byte_tokens = std::array::from_fn(|byte| vocabulary.find(&[byte as u8]));
        Ok(Self { splitter: pre.splitter(), whole_words: pre.whole_words, byte_tokens, joins })
    }

    pub fn encode(
        &self,
        vocabulary: &Vocabulary,
        text: &str,
        merger: &mut Merger,
        ids: &mut Vec<u32>,
    ) {
        self.splitter.split(text, |word| {
            if self.whole_words
                && let Some(token) = vocabulary.find(word.as_bytes())
            {
                return ids.push(token);
            }
            // SmolLM2 has no token for some control bytes. Its own tokenizer drops them before
            // merging, so their neighbours can join.
            let symbols = (0..)
                .zip(word.bytes())
                .map(|(start, byte)| Symbol {
                    token: self.byte_tokens[usize::from(byte)],
                    start,
                    end: start + 1,
                })
                .filter(|symbol| symbol.token.is_some());
            let join = |left, right| self.joins.join(left, right);
            ids.extend(merger.merge(symbols, join).filter_map(|symbol| symbol.token));
        });
    }
}

/// Appends the bytes that `spelling` stands for. Visible Latin-1 characters stand for themselves,
/// and the 68 other bytes are spelt, in order, from U+0100 on.
pub(crate) fn unspell(spelling: &str, bytes: &mut Vec<u8>) {
    for letter in spelling.chars() {
        match u32::from(letter) {
            code @ ..0x100 => bytes.push(code as u8),
            code @ 0x100..=0x120 => bytes.push((code - 0x100) as u8),
            code @ 0x121..=0x142 => bytes.push((code - 0x121 + 0x7F) as u8),
            0x143 => bytes.push(0xAD),
            _ => bytes.extend(letter.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
}
