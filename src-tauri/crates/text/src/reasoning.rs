//! Each family marks its reasoning in its own way. A reply's text always has it as
//! `<think>…</think>`, so that whatever shows or stores a reply knows one form.

use crate::TokenKind;

pub(crate) const OPEN: &str = "<think>";
pub(crate) const CLOSE: &str = "</think>";

/// The spellings that open and close reasoning, and the word that a model writes after the first.
const FAMILIES: [(&str, &str, &str); 3] =
    [(OPEN, CLOSE, ""), ("[THINK]", "[/THINK]", ""), ("<|channel>", "<channel|>", "thought")];

/// A vocabulary's markers, where they would not read as `<think>` and `</think>` by themselves.
#[derive(Clone, Copy)]
pub(crate) struct Markers {
    pub open: u32,
    pub close: u32,
    pub label: &'static str,
}

impl Markers {
    /// `find` gives the special token of a spelling, and its kind.
    pub fn find(find: impl Fn(&str) -> Option<(u32, TokenKind)>) -> Option<Self> {
        FAMILIES.into_iter().find_map(|(opener, closer, label)| {
            let ((open, kind), (close, _)) = (find(opener)?, find(closer)?);
            (opener != OPEN || kind.is_control()).then_some(Self { open, close, label })
        })
    }
}

/// What follows the reasoning that a reply starts with. A reply cut short within it has no answer.
pub(crate) fn answer(reply: &str) -> &str {
    let Some(reasoning) = reply.trim_start().strip_prefix(OPEN) else { return reply };
    reasoning.split_once(CLOSE).map_or("", |(_, answer)| answer.trim_start())
}
