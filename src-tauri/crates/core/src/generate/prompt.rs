//! From a user's text to the tokens that a model replies to.

use headroom_engine::Model;
use headroom_text::{ChatTemplate, EncodeOptions, Message, Role, Tokenizer};

use crate::{Error, ErrorCode, Result};

pub(crate) struct Prompter {
    pub tokenizer: Tokenizer,
    /// `None` continues the text as it is.
    template: Option<ChatTemplate>,
}

impl Prompter {
    pub fn new(model: &Model, raw: bool) -> Result<Self> {
        let metadata = &model.file().header().metadata;
        Ok(Self {
            tokenizer: Tokenizer::from_metadata(metadata)?,
            template: (!raw).then(|| ChatTemplate::from_metadata(metadata)).transpose()?,
        })
    }

    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        if self.template.is_some() {
            check_message(text)?;
        }
        let as_it_is = EncodeOptions { add_bos: true, parse_special: true };
        Ok(match &self.template {
            Some(template) => template.encode(&self.tokenizer, &[Message::new(Role::User, text)]),
            None => self.tokenizer.encode(text, as_it_is),
        }?)
    }
}

/// A template has tokens of its own, so their count does not show that nothing was said.
pub(super) fn check_message(text: &str) -> Result<()> {
    if text.trim().is_empty() { Err(empty()) } else { Ok(()) }
}

fn empty() -> Error {
    Error::invalid("the prompt is empty. Give some text")
}

pub(crate) fn check_prompt(prompt: usize, context: u32, longest: u32) -> Result<()> {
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
