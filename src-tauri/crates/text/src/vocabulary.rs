//! What each token stands for, and the way back from bytes to a token.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};
use headroom_gguf::{Metadata, Strings};

use crate::TextError;
use crate::limits::{MAX_TOKEN_BYTES, MAX_TOKENS, check_file};

/// Appends the bytes that a normal token's spelling stands for.
pub(crate) type Unspell = fn(&str, &mut Vec<u8>);

/// The values of `tokenizer.ggml.token_type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Normal = 1,
    Unknown = 2,
    Control = 3,
    UserDefined = 4,
    Unused = 5,
    Byte = 6,
}

impl TokenKind {
    fn from_id(id: i32) -> Self {
        [Self::Normal, Self::Unknown, Self::Control, Self::UserDefined, Self::Byte]
            .into_iter()
            .find(|&kind| kind as i32 == id)
            .unwrap_or(Self::Unused)
    }

    pub(crate) fn is_control(self) -> bool {
        matches!(self, Self::Control | Self::Unknown)
    }
}

/// Tokens that end a turn in some family. A file's metadata names only some of its own.
const STOP_TEXTS: [&str; 14] = [
    "<|endoftext|>",
    "<|end_of_text|>",
    "<|im_end|>",
    "<|eot_id|>",
    "<|eom_id|>",
    "<|end|>",
    "<end_of_turn>",
    "<end_of_utterance>",
    "<turn|>",
    "<|tool_response>",
    "<｜end▁of▁sentence｜>",
    "<eos>",
    "<EOT>",
    "[EOT]",
];

/// The bytes of every token in one allocation.
pub(crate) struct Vocabulary {
    bytes: Vec<u8>,
    /// Token `id` is `bytes[bounds[id]..bounds[id + 1]]`.
    bounds: Vec<usize>,
    kinds: Vec<TokenKind>,
    stop_tokens: Vec<u32>,
    /// Normal tokens only, so that no merge of plain text can reach a control token.
    index: HashTable<u32>,
    hasher: DefaultHashBuilder,
}

impl Vocabulary {
    pub fn read(metadata: &Metadata, unspell: Unspell) -> Result<Self, TextError> {
        let texts: &Strings = metadata.require("tokenizer.ggml.tokens")?;
        check_file(texts.len(), MAX_TOKENS, "tokens")?;
        let mut kinds = match per_token::<i32>(metadata, "token_type", texts.len())? {
            Some(ids) => ids.iter().map(|&id| TokenKind::from_id(id)).collect(),
            None => vec![TokenKind::Normal; texts.len()],
        };
        let mut stop_tokens = Vec::new();
        for name in ["eos", "eot", "eom"] {
            stop_tokens.extend(named_token(metadata, name)?);
        }
        let (mut bytes, mut bounds) = (Vec::new(), vec![0]);
        for ((id, text), kind) in (0..).zip(texts.iter()).zip(&mut kinds) {
            check_file(text.len(), MAX_TOKEN_BYTES, "bytes in one token")?;
            // In Gemma's vocabularies, `</s>` is only an HTML tag.
            if STOP_TEXTS.contains(&text) || (text == "</s>" && kind.is_control()) {
                *kind = TokenKind::Control;
                stop_tokens.push(id);
            }
            match kind {
                TokenKind::Normal => unspell(text, &mut bytes),
                TokenKind::Byte => bytes.push(byte_token(text)?),
                _ => bytes.extend(text.as_bytes()),
            }
            bounds.push(bytes.len());
        }
        stop_tokens.sort_unstable();
        stop_tokens.dedup();
        let (index, hasher) = Default::default();
        let mut vocabulary = Self { bytes, bounds, kinds, stop_tokens, index, hasher };
        vocabulary.index = vocabulary.build_index();
        Ok(vocabulary)
    }

    fn build_index(&self) -> HashTable<u32> {
        let mut index = HashTable::with_capacity(self.len());
        let hash = |&id: &u32| self.hasher.hash_one(self.piece(id));
        for (id, piece) in self.pieces(|kind| kind == TokenKind::Normal) {
            index.entry(hash(&id), |&other| self.piece(other) == piece, hash).insert(id);
        }
        index
    }

    pub fn len(&self) -> usize {
        self.kinds.len()
    }

    pub fn kind(&self, id: u32) -> Option<TokenKind> {
        self.kinds.get(id as usize).copied()
    }

    pub fn piece(&self, id: u32) -> &[u8] {
        &self.bytes[self.bounds[id as usize]..self.bounds[id as usize + 1]]
    }

    /// The id and bytes of each token of the wanted kinds.
    pub fn pieces(&self, wanted: fn(TokenKind) -> bool) -> impl Iterator<Item = (u32, &[u8])> {
        (0..)
            .zip(&self.kinds)
            .filter(move |(_, kind)| wanted(**kind))
            .map(|(id, _)| (id, self.piece(id)))
    }

    pub fn find(&self, piece: &[u8]) -> Option<u32> {
        self.index.find(self.hasher.hash_one(piece), |&id| self.piece(id) == piece).copied()
    }

    pub fn find_special(&self, spelling: &str) -> Option<(u32, TokenKind)> {
        let mut special = self.pieces(|kind| kind.is_control() || kind == TokenKind::UserDefined);
        let (id, _) = special.find(|(_, piece)| *piece == spelling.as_bytes())?;
        Some((id, self.kinds[id as usize]))
    }

    pub fn stop_tokens(&self) -> &[u32] {
        &self.stop_tokens
    }
}

/// The token that the metadata calls `bos`, `eos` and so on, checked to exist.
pub(crate) fn named_token(metadata: &Metadata, name: &str) -> Result<Option<u32>, TextError> {
    let count = metadata.require::<&Strings>("tokenizer.ggml.tokens")?.len();
    match metadata.get::<u32>(&format!("tokenizer.ggml.{name}_token_id"))? {
        Some(id) if id as usize >= count => {
            Err(TextError::Malformed(format!("its {name} token is number {id}, of {count}")))
        }
        id => Ok(id),
    }
}

/// A list that has one entry for each token.
pub(crate) fn per_token<'a, T>(
    metadata: &'a Metadata,
    name: &str,
    count: usize,
) -> Result<Option<&'a [T]>, TextError>
where
    &'a [T]: headroom_gguf::FromValue<'a>,
{
    match metadata.get::<&[T]>(&format!("tokenizer.ggml.{name}"))? {
        Some(list) if list.len() != count => Err(TextError::Malformed(format!(
            "{name} has {} entries for {count} tokens",
            list.len()
        ))),
        list => Ok(list),
    }
}

fn byte_token(text: &str) -> Result<u8, TextError> {
    text.strip_prefix("<0x")
        .and_then(|rest| u8::from_str_radix(rest.strip_suffix('>')?, 16).ok())
        .ok_or_else(|| TextError::Malformed(format!("the byte token {text:?} names no byte")))
}
