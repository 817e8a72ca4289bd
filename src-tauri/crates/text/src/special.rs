//! Tokens that are found by their spelling, before any merging.

use std::borrow::Cow;
use std::fmt::Write;

use aho_corasick::{AhoCorasick, Input, MatchKind};
use hashbrown::HashSet;

use crate::TextError;
use crate::limits::{MAX_ALL_SPECIAL_BYTES, MAX_SPECIAL_TOKEN_BYTES, check_file};

/// A noncharacter. With six hexadecimal digits after it, it stands for one disguised character.
const ESCAPE: char = '\u{FDD0}';
const ESCAPE_DIGITS: usize = 6;

pub(crate) enum Part<'a> {
    Token(u32),
    Text(&'a str),
}

pub(crate) struct SpecialTokens {
    finder: AhoCorasick,
    ids: Vec<u32>,
    /// Whether some token starts with each byte.
    openers: [bool; 256],
}

impl SpecialTokens {
    pub fn new<'a>(tokens: impl Iterator<Item = (u32, &'a [u8])>) -> Result<Self, TextError> {
        let mut tokens: Vec<_> = tokens.filter(|(_, text)| !text.is_empty()).collect();
        let lengths = || tokens.iter().map(|(_, spelling)| spelling.len());
        let longest = lengths().max().unwrap_or(0);
        check_file(longest, MAX_SPECIAL_TOKEN_BYTES, "bytes in one special token")?;
        check_file(lengths().sum(), MAX_ALL_SPECIAL_BYTES, "bytes of special tokens")?;
        // The automaton takes quadratic time over repeats, of which it finds only the first.
        let mut seen = HashSet::new();
        tokens.retain(|&(_, spelling)| seen.insert(spelling));
        let (ids, spellings): (Vec<_>, Vec<_>) = tokens.into_iter().unzip();
        let mut openers = [false; 256];
        spellings.iter().for_each(|spelling| openers[usize::from(spelling[0])] = true);
        let finder = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(spellings)
            .map_err(|error| TextError::Malformed(error.to_string()))?;
        Ok(Self { finder, ids, openers })
    }

    /// The tokens in `text` and the runs between them, none empty.
    pub fn split<'a>(&self, text: &'a str) -> impl Iterator<Item = Part<'a>> {
        let mut start = 0;
        let tokens = self
            .finder
            .find_iter(text)
            .map(|found| (found.range(), Some(self.ids[found.pattern()])));
        tokens.chain([(text.len()..text.len(), None)]).flat_map(move |(span, token)| {
            let before = &text[std::mem::replace(&mut start, span.end)..span.start];
            let before = (!before.is_empty()).then_some(Part::Text(before));
            before.into_iter().chain(token.map(Part::Token))
        })
    }

    pub fn count(&self, text: &str) -> usize {
        self.finder.find_iter(text).count()
    }

    /// Hides the first character of each of these tokens in `text`, overlapping ones too, so that
    /// the text can pass through a template and still be told from what the template wrote.
    pub fn disguise_tokens(&self, text: &str) -> String {
        let next_token =
            |from| self.finder.find(Input::new(text).range(from..)).map(|found| found.start());
        let mut token_at = next_token(0);
        disguise(text, |at| {
            let starts_token = token_at == Some(at);
            if starts_token {
                token_at = next_token(at + 1);
            }
            starts_token
        })
    }

    /// Hides every character that could start one of these tokens, whatever follows it.
    pub fn disguise_openers(&self, text: &str) -> String {
        disguise(text, |at| self.openers[usize::from(text.as_bytes()[at])])
    }
}

fn disguise(text: &str, mut hides: impl FnMut(usize) -> bool) -> String {
    let mut disguised = String::with_capacity(text.len());
    for (at, letter) in text.char_indices() {
        if hides(at) || letter == ESCAPE {
            let _ = write!(disguised, "{ESCAPE}{:0ESCAPE_DIGITS$x}", u32::from(letter));
        } else {
            disguised.push(letter);
        }
    }
    disguised
}

/// Undoes [`disguise`].
pub(crate) fn reveal(text: &str) -> Cow<'_, str> {
    let Some((plain, escaped)) = text.split_once(ESCAPE) else { return text.into() };
    let mut revealed = plain.to_owned();
    for run in escaped.split(ESCAPE) {
        let (letter, rest) = run
            .split_at_checked(ESCAPE_DIGITS)
            .and_then(|(code, rest)| {
                Some((char::from_u32(u32::from_str_radix(code, 16).ok()?)?, rest))
            })
            .unwrap_or((ESCAPE, run));
        revealed.push(letter);
        revealed.push_str(rest);
    }
    revealed.into()
}
