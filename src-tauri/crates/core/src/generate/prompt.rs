//! From a user's text to the tokens that a model replies to.

use headroom_engine::Model;
use headroom_text::{ChatTemplate, EncodeOptions, Message, Role, Tokenizer};

use crate::{Error, ErrorCode, Result};

/// A longer text can take a second to encode.
const QUICK_BYTES: usize = 1 << 20;

pub(crate) struct Prompter {
    pub tokenizer: Tokenizer,
    /// `None` continues the text as it is.
    template: Option<ChatTemplate>,
    longest_context: u32,
}

impl Prompter {
    pub fn new(model: &Model, raw: bool) -> Result<Self> {
        let metadata = &model.file().header().metadata;
        Ok(Self {
            tokenizer: Tokenizer::from_metadata(metadata)?,
            template: (!raw).then(|| ChatTemplate::from_metadata(metadata)).transpose()?,
            longest_context: model.spec().trained_context,
        })
    }

    /// The tokens fit a context of this size.
    pub fn encode(&self, text: &str, context: u32) -> Result<Vec<u32>> {
        if self.template.is_some() {
            check_message(text)?;
        }
        check_bulk(&self.tokenizer, text, context)?;
        let as_it_is = EncodeOptions { add_bos: true, parse_special: true };
        let tokens = match &self.template {
            Some(template) => template.encode(&self.tokenizer, &[Message::new(Role::User, text)]),
            None => self.tokenizer.encode(text, as_it_is),
        }?;
        check_prompt(tokens.len(), context, self.longest_context)?;
        Ok(tokens)
    }
}

/// A template has tokens of its own, so their count does not show that nothing was said.
pub(super) fn check_message(text: &str) -> Result<()> {
    if text.trim().is_empty() { Err(empty()) } else { Ok(()) }
}

/// Refuses a text that is far too long without encoding it.
pub(super) fn check_bulk(tokenizer: &Tokenizer, text: &str, context: u32) -> Result<()> {
    let fewest = if text.len() > QUICK_BYTES { tokenizer.fewest_tokens(text.trim()) } else { 0 };
    if fewest > context as usize {
        let fault = format!(
            "the prompt has at least {fewest} tokens, and the context holds {context}. Shorten it"
        );
        return Err(Error::new(ErrorCode::ContextFull, fault));
    }
    Ok(())
}

fn empty() -> Error {
    Error::invalid("the prompt is empty. Give some text")
}

pub(super) fn check_prompt(prompt: usize, context: u32, longest: u32) -> Result<()> {
    if prompt == 0 {
        return Err(empty());
    }
    if prompt > context as usize {
        let mut fault =
            format!("the prompt has {prompt} tokens, and the context holds {context}. Shorten it");
        if prompt <= longest as usize {
            fault += &format!(", or choose a longer context, up to {longest}");
        }
        return Err(Error::new(ErrorCode::ContextFull, fault));
    }
    Ok(())
}
