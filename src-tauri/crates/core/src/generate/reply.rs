//! Draws a reply, token by token, and turns it into text.

use std::ops::ControlFlow;
use std::time::Instant;

use headroom_engine::Session;
use headroom_text::{Detokenizer, Tokenizer};
use serde::{Deserialize, Serialize};

use crate::{Error, Result, Sampling};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, specta::Type)]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    /// The model ended its reply.
    Stop,
    /// It made as many tokens as were asked for.
    Limit,
    ContextFull,
    /// The user stopped a chat's reply.
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, specta::Type)]
pub struct Generation {
    pub prompt: String,
    pub text: String,
    pub prompt_tokens: u32,
    pub generated_tokens: u32,
    /// From handing over the prompt to a loaded model. Only a chat's includes compiling kernels.
    pub first_token_seconds: f64,
    /// Of the tokens after the first, if there were any.
    pub tokens_per_second: Option<f64>,
    pub finish: Finish,
}

/// How a reply is drawn, and when it ends.
#[derive(Clone, Copy, Debug)]
pub struct Reply {
    pub sampling: Sampling,
    /// The most tokens.
    pub limit: u32,
    /// Goes on past the tokens that end a reply.
    pub ignore_stop: bool,
}

impl Reply {
    pub(crate) fn validate(&self) -> Result<()> {
        if self.limit == 0 {
            return Err(Error::invalid("a reply needs at least one token"));
        }
        Ok(self.sampling.validate()?)
    }

    /// Empties the cache and generates after `tokens`, which spell `prompt`.
    pub(crate) fn draw(
        &self,
        session: &mut Session,
        tokenizer: &Tokenizer,
        prompt: String,
        tokens: &[u32],
        mut on_text: impl FnMut(&str),
    ) -> Result<Generation> {
        session.rewind(0, 0);
        let mut draft = Draft::new(self, tokenizer, tokens.to_vec());
        let go_on = |piece: &str| {
            on_text(piece);
            ControlFlow::Continue(())
        };
        let compiling = |session: &Session| session.report().compile_seconds.unwrap_or(0.0);
        let before = compiling(session);
        let mut generation = draft.write(session, prompt, Instant::now(), go_on)?;
        // All that a reply needs is compiled before its first token.
        generation.first_token_seconds -= compiling(session) - before;
        Ok(generation)
    }
}

/// A reply in the making.
pub(crate) struct Draft<'a> {
    reply: &'a Reply,
    stop_tokens: &'a [u32],
    detokenizer: Detokenizer<'a>,
    /// The prompt's, and then the reply's.
    pub tokens: Vec<u32>,
    pub generated: u32,
    pub text: String,
    pub finish: Option<Finish>,
}

impl<'a> Draft<'a> {
    pub fn new(reply: &'a Reply, tokenizer: &'a Tokenizer, prompt: Vec<u32>) -> Self {
        Self {
            reply,
            stop_tokens: if reply.ignore_stop { &[] } else { tokenizer.stop_tokens() },
            detokenizer: tokenizer.detokenizer_after(&prompt),
            tokens: prompt,
            generated: 0,
            text: String::new(),
            finish: None,
        }
    }

    pub fn prompt_tokens(&self) -> u32 {
        self.tokens.len() as u32 - self.generated
    }

    /// Takes the next token, and returns the text that it completes.
    pub fn push(&mut self, token: u32) -> &str {
        self.tokens.push(token);
        self.generated += 1;
        if self.stop_tokens.contains(&token) {
            self.finish = Some(Finish::Stop);
            return "";
        }
        self.finish = (self.generated >= self.reply.limit).then_some(Finish::Limit);
        let piece = self.detokenizer.push(token);
        self.text += piece;
        piece
    }

    /// Returns why the reply ended, and its last text. Unless it has ended, the context is full.
    pub fn close(&mut self) -> (Finish, &str) {
        let rest = self.detokenizer.finish();
        self.text += rest;
        (self.finish.unwrap_or(Finish::ContextFull), rest)
    }

    /// Generates on the first sequence, which may hold the prompt's first tokens, but not its last.
    pub fn write(
        &mut self,
        session: &mut Session,
        prompt: String,
        start: Instant,
        mut on_text: impl FnMut(&str) -> ControlFlow<()>,
    ) -> Result<Generation> {
        let (mut first, mut last) = (0.0, 0.0);
        let unread = self.tokens[session.position(0) as usize..].to_vec();
        let Reply { limit, sampling, .. } = self.reply;
        session.generate(&unread, *limit, sampling, &mut |token| {
            last = start.elapsed().as_secs_f64();
            if self.generated == 0 {
                first = last;
            }
            if on_text(self.push(token)).is_break() {
                self.finish.get_or_insert(Finish::Cancelled);
            }
            self.finish.map_or(ControlFlow::Continue(()), |_| ControlFlow::Break(()))
        })?;
        let (finish, rest) = self.close();
        _ = on_text(rest);
        let count = self.generated;
        Ok(Generation {
            prompt,
            text: self.text.clone(),
            prompt_tokens: self.prompt_tokens(),
            generated_tokens: count,
            first_token_seconds: first,
            tokens_per_second: (count > 1).then(|| f64::from(count - 1) / (last - first)),
            finish,
        })
    }
}
