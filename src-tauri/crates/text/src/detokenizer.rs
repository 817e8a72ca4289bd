use crate::TokenKind::{Byte, Normal, UserDefined};
use crate::reasoning::{CLOSE, Markers, OPEN};
use crate::vocabulary::Vocabulary;

/// Enough for a marker that is spelt byte by byte, and the white space after it.
const OPENING_TOKENS: usize = 16;

/// Turns tokens into text as they arrive, holding back a character until its last byte has come.
pub struct Detokenizer<'a> {
    vocabulary: &'a Vocabulary,
    markers: Option<Markers>,
    previous: Option<u32>,
    pending: Vec<u8>,
    text: String,
}

impl<'a> Detokenizer<'a> {
    pub(crate) fn new(vocabulary: &'a Vocabulary, markers: Option<Markers>) -> Self {
        Self { vocabulary, markers, previous: None, pending: Vec::new(), text: String::new() }
    }

    pub(crate) fn after(mut self, prompt: &[u32]) -> Self {
        let mut ending = Vec::new();
        for &token in &prompt[prompt.len().saturating_sub(OPENING_TOKENS)..] {
            match self.read(token) {
                Some(bytes) => ending.extend(bytes),
                None => ending.clear(),
            }
        }
        if ending.trim_ascii_end().ends_with(OPEN.as_bytes()) {
            self.pending.extend(OPEN.as_bytes());
        }
        self
    }

    /// The bytes that `token` shows as, if it is one that shows.
    fn read(&mut self, token: u32) -> Option<&'a [u8]> {
        let previous = self.previous.replace(token);
        let shows = matches!(self.vocabulary.kind(token)?, Normal | UserDefined | Byte);
        let piece = self.vocabulary.piece(token);
        match self.markers {
            Some(Markers { open, .. }) if token == open => Some(OPEN.as_bytes()),
            Some(Markers { close, .. }) if token == close => Some(CLOSE.as_bytes()),
            Some(Markers { open, label, .. })
                if previous == Some(open) && piece == label.as_bytes() =>
            {
                Some(b"")
            }
            _ => shows.then_some(piece),
        }
    }

    /// The text that `token` completes, which may be none. Control tokens and the padding beyond
    /// the vocabulary have no text, and bytes that form no character become U+FFFD.
    pub fn push(&mut self, token: u32) -> &str {
        let bytes = self.read(token).unwrap_or_default();
        self.pending.extend(bytes);
        let tail = self.pending.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let unfinished = str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
        self.release(self.pending.len() - if unfinished { tail.len() } else { 0 })
    }

    /// What is left when no more tokens will come: U+FFFD if they ended within a character.
    pub fn finish(&mut self) -> &str {
        self.release(self.pending.len())
    }

    fn release(&mut self, bytes: usize) -> &str {
        self.text.clear();
        self.text.push_str(&String::from_utf8_lossy(&self.pending[..bytes]));
        self.pending.drain(..bytes);
        &self.text
    }
}
