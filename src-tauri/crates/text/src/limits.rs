//! How much a file or a user may hand over. Each limit is several times what any real model needs.

use crate::TextError;

/// The most text that is tokenized at once: some four million tokens.
pub const MAX_TEXT_BYTES: usize = 16 << 20;
pub(crate) const MAX_TOKENS: usize = 1 << 21;
pub(crate) const MAX_TOKEN_BYTES: usize = 4096;
/// Special tokens are searched for in every text, with an automaton many times their size. A text
/// that keeps almost spelling one is read once for each of its bytes.
pub(crate) const MAX_SPECIAL_TOKEN_BYTES: usize = 128;
pub(crate) const MAX_ALL_SPECIAL_BYTES: usize = 2 << 20;
pub(crate) const MAX_TEMPLATE_BYTES: usize = 256 << 10;
pub(crate) const MAX_TAG_TOKENS: usize = 512;
pub(crate) const MAX_BRANCHES: usize = 256;

pub(crate) fn check_text(bytes: usize) -> Result<(), TextError> {
    if bytes > MAX_TEXT_BYTES { Err(TextError::TooLong(bytes)) } else { Ok(()) }
}

pub(crate) fn check_file(found: usize, limit: usize, what: &'static str) -> Result<(), TextError> {
    if found > limit { Err(TextError::OverLimit { found, limit, what }) } else { Ok(()) }
}
