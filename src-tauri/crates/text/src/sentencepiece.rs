//! SentencePiece's BPE: characters join, and those that have no token fall back to bytes.

use headroom_gguf::Metadata;

use crate::merge::{Join, Merger, Symbol};
use crate::merge_list::MergeList;
use crate::vocabulary::{Vocabulary, named_token, per_token};
use crate::{TextError, TokenKind};

/// How the vocabulary spells a space.
pub(crate) const SPACE: char = '▁';

/// Which neighbours join first.
enum Order {
    /// By the rank of the token that they make.
    Scores(Vec<u32>),
    Merges(MergeList),
}

pub(crate) struct SentencePiece {
    order: Order,
    byte_tokens: [Option<u32>; 256],
    space_prefix: bool,
    /// For each byte, whether each other can follow it within a token or a character.
    follows: Vec<[bool; 256]>,
}

impl SentencePiece {
    pub fn read(metadata: &Metadata, vocabulary: &Vocabulary) -> Result<Self, TextError> {
        let ranks = match per_token::<f32>(metadata, "scores", vocabulary.len())? {
            Some(scores) => scores.iter().map(|&score| rank(score)).collect(),
            None => vec![0; vocabulary.len()],
        };
        let space_prefix = metadata.get("tokenizer.ggml.add_space_prefix")?.unwrap_or(true);
        Self::new(metadata, vocabulary, Order::Scores(ranks), space_prefix)
    }

    /// Gemma 4's form, which lists its merges, and whose scores mean nothing.
    pub fn read_merges(metadata: &Metadata, vocabulary: &Vocabulary) -> Result<Self, TextError> {
        let merges = MergeList::read(metadata, vocabulary, unspell)?;
        Self::new(metadata, vocabulary, Order::Merges(merges), false)
    }

    fn new(
        metadata: &Metadata,
        vocabulary: &Vocabulary,
        order: Order,
        space_prefix: bool,
    ) -> Result<Self, TextError> {
        let mut byte_tokens = [named_token(metadata, "unknown")?; 256];
        for (id, piece) in vocabulary.pieces(|kind| kind == TokenKind::Byte) {
            byte_tokens[usize::from(piece[0])] = Some(id);
        }
        let mut follows = vec![std::array::from_fn(|byte| (0x80..0xC0).contains(&byte)); 256];
        for (_, piece) in vocabulary.pieces(|kind| kind == TokenKind::Normal) {
            for &[first, second] in piece.array_windows() {
                follows[usize::from(first)][usize::from(second)] = true;
            }
        }
        Ok(Self { order, byte_tokens, space_prefix, follows })
    }

    pub fn encode(
        &self,
        vocabulary: &Vocabulary,
        text: &str,
        merger: &mut Merger,
        ids: &mut Vec<u32>,
    ) {
        let prefix = if self.space_prefix { " " } else { "" };
        let text = [prefix, &text.replace(SPACE, " ")].concat();
        // Nothing joins across bytes that no token has side by side, and short runs merge faster.
        let follows =
            |&first: &u8, &second: &u8| self.follows[usize::from(first)][usize::from(second)];
        let mut rest = text.as_str();
        for run in text.as_bytes().chunk_by(follows) {
            self.encode_run(vocabulary, &rest[..run.len()], merger, ids);
            rest = &rest[run.len()..];
        }
    }

    fn encode_run(
        &self,
        vocabulary: &Vocabulary,
        text: &str,
        merger: &mut Merger,
        ids: &mut Vec<u32>,
    ) {
        let bytes = |start: u32, end: u32| &text.as_bytes()[start as usize..end as usize];
        let symbols = text.char_indices().map(|(start, letter)| {
            let (start, end) = (start as u32, (start + letter.len_utf8()) as u32);
            Symbol { token: vocabulary.find(bytes(start, end)), start, end }
        });
        let join = |left: Symbol, right: Symbol| match &self.order {
            Order::Scores(ranks) => {
                let token = vocabulary.find(bytes(left.start, right.end))?;
                Some(Join { rank: ranks[token as usize], token })
            }
            Order::Merges(merges) => merges.join(left, right),
        };
        for symbol in merger.merge(symbols, join) {
            match (symbol.token, bytes(symbol.start, symbol.end)) {
                (Some(token), _) => ids.push(token),
                (None, b" ") => {
                    ids.extend(self.fall_back(SPACE.encode_utf8(&mut [0; 4]).as_bytes()))
                }
                (None, letter) => ids.extend(self.fall_back(letter)),
            }
        }
    }

    fn fall_back(&self, bytes: &[u8]) -> impl Iterator<Item = u32> {
        bytes.iter().filter_map(|&byte| self.byte_tokens[usize::from(byte)])
    }
}

pub(crate) fn unspell(spelling: &str, bytes: &mut Vec<u8>) {
    for letter in spelling.chars().map(|letter| if letter == SPACE { ' ' } else { letter }) {
        bytes.extend(letter.encode_utf8(&mut [0; 4]).as_bytes());
    }
}

/// Orders scores as whole numbers, the highest score first.
fn rank(score: f32) -> u32 {
    let bits = (score + 0.0).to_bits(); // -0 becomes 0
    if bits >> 31 == 1 { bits } else { i32::MAX as u32 - bits }
}
