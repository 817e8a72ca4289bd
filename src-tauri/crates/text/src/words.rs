//! Pre-tokenizers: how each family cuts text into the words that BPE merges within.

use std::sync::OnceLock;

use regex_automata::meta::Regex;
use regex_automata::{Anchored, Input};

use crate::TextError;

/// How every family's pattern ends. It is the only look-ahead in them, so it is applied by hand,
/// and the rest runs on an engine that never backtracks.
const SPACES: &str = r"|\s+(?!\S)|\s+";

const GPT2: &str = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+";
const LLAMA3: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+";
const QWEN2: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+";
const QWEN35: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+";
const TEKKEN: &str = r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+";
const LONE_DIGITS: &[&str] = &[r"\p{N}"];

/// One value of `tokenizer.ggml.pre`.
#[derive(Debug)]
pub struct PreTokenizer {
    name: &'static str,
    pattern: &'static str,
    /// What is cut out before the pattern applies, and after.
    before: &'static [&'static str],
    after: &'static [&'static str],
    /// A word that is a token is that token, whatever the merges would make of it.
    pub(crate) whole_words: bool,
    /// Whether text starts with BOS when the file doesn't say.
    pub(crate) adds_bos: bool,
}

const fn plain(name: &'static str, pattern: &'static str) -> PreTokenizer {
    PreTokenizer { name, pattern, before: &[], after: &[], whole_words: false, adds_bos: false }
}

const fn like_llama3(name: &'static str, pattern: &'static str) -> PreTokenizer {
    PreTokenizer { whole_words: true, adds_bos: true, ..plain(name, pattern) }
}

static KNOWN: [PreTokenizer; 11] = [
    plain("gpt-2", GPT2),
    PreTokenizer { before: LONE_DIGITS, ..plain("smollm", GPT2) },
    like_llama3("llama-bpe", LLAMA3),
    like_llama3("lfm2", LLAMA3),
    plain("smaug-bpe", LLAMA3),
    plain("dbrx", LLAMA3),
    plain("qwen2", QWEN2),
    plain("qwen35", QWEN35),
    like_llama3("tekken", TEKKEN),
    plain("deepseek-r1-qwen", QWEN2),
    PreTokenizer {
        before: &[r"[\p{P}$+<=>^~|]+"],
        after: &[r"\p{N}+", "[0-9]{3}"],
        ..plain("default", GPT2)
    },
];

impl PreTokenizer {
    pub(crate) fn named(name: &str) -> Result<&'static Self, TextError> {
        let known = KNOWN.iter().find(|known| known.name == name);
        known.ok_or_else(|| TextError::UnknownPreTokenizer(name.to_owned()))
    }

    /// The one that does what a `tokenizer.json` describes. No pattern means GPT-2's.
    pub fn matching(
        pattern: Option<&str>,
        lone_digits: bool,
        whole_words: bool,
    ) -> Option<&'static Self> {
        let pattern = pattern.map_or(Some(GPT2), |pattern| pattern.strip_suffix(SPACES))?;
        let before = if lone_digits { LONE_DIGITS } else { &[] };
        KNOWN.iter().find(|known| {
            (known.pattern, known.before, known.whole_words) == (pattern, before, whole_words)
        })
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Compiling takes longer than reading a small vocabulary, so it is done once.
    pub(crate) fn splitter(&self) -> &'static WordSplitter {
        static COMPILED: [OnceLock<WordSplitter>; KNOWN.len()] = [const { OnceLock::new() }; _];
        let at = KNOWN.element_offset(self).expect("there are no others");
        COMPILED[at].get_or_init(|| self.compile())
    }

    fn compile(&self) -> WordSplitter {
        let compile = |patterns: &[&str]| Regex::new_many(patterns).expect("they are constants");
        let isolate = |pattern: &&str| Cut::Around(compile(&[pattern]));
        let words = Cut::Words(compile(&[self.pattern, r"\s+"]));
        let before = self.before.iter().map(isolate);
        WordSplitter(before.chain([words]).chain(self.after.iter().map(isolate)).collect())
    }
}

enum Cut {
    /// On both sides of each match.
    Around(Regex),
    /// By the family's pattern, and else a run of white space.
    Words(Regex),
}

/// Each cut divides the pieces that the one before it left.
pub(crate) struct WordSplitter(Vec<Cut>);

impl WordSplitter {
    pub fn split(&self, text: &str, mut each: impl FnMut(&str)) {
        split(&self.0, text, &mut each);
    }
}

fn split(cuts: &[Cut], mut text: &str, each: &mut impl FnMut(&str)) {
    match cuts {
        _ if text.is_empty() => {}
        [] => each(text),
        [Cut::Around(regex), later @ ..] => {
            let mut start = 0;
            for found in regex.find_iter(text) {
                split(later, &text[start..found.start()], each);
                split(later, &text[found.range()], each);
                start = found.end();
            }
            split(later, &text[start..], each);
        }
        [Cut::Words(regex), later @ ..] => {
            // Every character starts some match, so this ends only with the text.
            while let Some(found) = regex.search_half(&Input::new(text).anchored(Anchored::Yes)) {
                let mut end = found.offset();
                let last = text.floor_char_boundary(end - 1);
                // A run of spaces leaves its last to the word that follows.
                if found.pattern().as_usize() == 1 && end < text.len() && last > 0 {
                    end = last;
                }
                split(later, &text[..end], each);
                text = &text[end..];
            }
        }
    }
}
