//! From a conversation to the prompt that the model was trained on.

use headroom_gguf::{LongText, Metadata, Strings};
use minijinja::{Value, context};

use crate::jinja::{Budget, Jinja};
use crate::limits::check_text;
use crate::vocabulary::named_token;
use crate::{TextError, Tokenizer, reasoning};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    System,
    User,
    Assistant,
}

impl Role {
    fn name(self) -> &'static str {
        match self {
            Self::System => "system",
            Self::User => "user",
            Self::Assistant => "assistant",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub role: Role,
    pub content: String,
}

impl Message {
    pub fn new(role: Role, content: impl Into<String>) -> Self {
        Self { role, content: content.into() }
    }

    fn answer(&self) -> Self {
        let is_reply = self.role == Role::Assistant;
        Self::new(
            self.role,
            if is_reply { reasoning::answer(&self.content) } else { &self.content },
        )
    }
}

pub struct ChatTemplate {
    jinja: Jinja,
    bos_token: String,
    eos_token: String,
}

impl ChatTemplate {
    pub fn from_metadata(metadata: &Metadata) -> Result<Self, TextError> {
        let source = metadata.get("tokenizer.chat_template")?.map(|LongText(source)| source);
        let source =
            source.filter(|source| !source.trim().is_empty()).ok_or(TextError::NoTemplate)?;
        let tokens: &Strings = metadata.require("tokenizer.ggml.tokens")?;
        let spelling =
            |id: Option<u32>| id.and_then(|id| tokens.get(id as usize)).unwrap_or("").to_owned();
        Ok(Self {
            jinja: Jinja::compile(source)?,
            bos_token: spelling(named_token(metadata, "bos")?),
            eos_token: spelling(named_token(metadata, "eos")?),
        })
    }

    /// The tokens that ask for the assistant's next turn. Only the template can write control
    /// tokens: a message that spells one stays text.
    pub fn encode(
        &self,
        tokenizer: &Tokenizer,
        messages: &[Message],
    ) -> Result<Vec<u32>, TextError> {
        // Templates drop past reasoning, but can't find it once it is respelt.
        let answers: Option<Vec<_>> =
            tokenizer.respells_reasoning().then(|| messages.iter().map(Message::answer).collect());
        let messages = answers.as_deref().unwrap_or(messages);
        let control = tokenizer.control_tokens();
        let faithful = self.render(messages, |text| control.disguise_tokens(text))?;
        // A template that cuts and joins messages can assemble a token from harmless pieces. Hiding
        // more prevents that, but also hides tags that templates look for, such as `</think>`.
        let guarded = self.render(messages, |text| control.disguise_openers(text))?;
        let assembled = control.count(&faithful) > control.count(&guarded);
        tokenizer.encode_disguised(if assembled { &guarded } else { &faithful })
    }

    /// Where a template refuses a system turn, its text leads the user's first.
    fn render(
        &self,
        messages: &[Message],
        prepare: impl Fn(&str) -> String,
    ) -> Result<String, TextError> {
        match (self.render_as_given(messages, &prepare), messages) {
            (Err(TextError::Refused(_)), [system, user, rest @ ..])
                if (system.role, user.role) == (Role::System, Role::User) =>
            {
                let joined = format!("{}\n\n{}", system.content, user.content);
                let messages = [&[Message::new(Role::User, joined)], rest].concat();
                self.render_as_given(&messages, prepare)
            }
            (outcome, _) => outcome,
        }
    }

    fn render_as_given(
        &self,
        messages: &[Message],
        prepare: impl Fn(&str) -> String,
    ) -> Result<String, TextError> {
        check_text(messages.iter().map(|message| message.content.len()).sum())?;
        let mut bytes = 0;
        let turns = messages.iter().map(|Message { role, content }| {
            let content = prepare(content);
            bytes += content.len();
            context! { role => role.name(), content }
        });
        let variables = context! {
            messages => turns.collect::<Vec<Value>>(),
            add_generation_prompt => true,
            bos_token => self.bos_token.as_str(),
            eos_token => self.eos_token.as_str(),
            tools => (),
            documents => (),
        };
        self.jinja.render(variables, Budget::for_conversation(bytes, messages.len()))
    }
}
