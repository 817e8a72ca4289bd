//! Tokenizers, chat templates and the streaming detokenizer.

mod bpe;
mod chat;
mod detokenizer;
mod error;
mod jinja;
mod limits;
mod merge;
mod merge_list;
mod reasoning;
mod sentencepiece;
mod special;
mod tokenizer;
mod vocabulary;
mod words;

pub use chat::{ChatTemplate, Message, Role};
pub use detokenizer::Detokenizer;
pub use error::TextError;
pub use limits::MAX_TEXT_BYTES;
pub use tokenizer::{EncodeOptions, Tokenizer};
pub use vocabulary::TokenKind;
pub use words::PreTokenizer;
