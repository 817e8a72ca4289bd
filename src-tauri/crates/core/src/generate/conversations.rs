//! The window's conversations, one file each in the data folder.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use specta::Type;

use crate::files::write_json;
use crate::{
    ChatModel, ChatRequest, Error, ErrorCode, Exchange, FitOptions, Generation, Headroom, Monitor,
    Reply, Result, Sampling, Target,
};

const VERSION: u32 = 1;
const TITLE_CHARACTERS: usize = 80;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Type)]
pub struct Conversation {
    /// When it was first saved, in milliseconds since 1970.
    pub id: Option<u64>,
    pub model: String,
    pub settings: ChatSettings,
    /// Oldest first.
    pub turns: Vec<Generation>,
    /// How many of the oldest turns no longer fit the context.
    pub forgotten: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Type)]
pub struct ChatSettings {
    /// What the model is told before the conversation.
    pub system: String,
    /// A seed of 0 draws a new one for each reply.
    pub sampling: Sampling,
    /// The most tokens in a reply.
    pub limit: u32,
    /// `None` is chosen to fit.
    pub context: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Type)]
pub struct ConversationTitle {
    pub id: u64,
    /// The start of its first message. `None` if its file can't be read.
    pub title: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Stored<C> {
    version: u32,
    conversation: C,
}

impl Default for ChatSettings {
    fn default() -> Self {
        Self { system: String::new(), sampling: Sampling::default(), limit: 2048, context: None }
    }
}

impl ChatSettings {
    pub fn reply(&self) -> Reply {
        let seed = if self.sampling.seed == 0 { fastrand::u32(..) } else { self.sampling.seed };
        Reply {
            sampling: Sampling { seed, ..self.sampling },
            limit: self.limit,
            ignore_stop: false,
        }
    }

    pub fn fit_options(&self) -> FitOptions {
        FitOptions { context: self.context, ..FitOptions::default() }
    }
}

impl Conversation {
    fn request(&self, message: String, force: bool) -> ChatRequest {
        let (name, options) = (self.model.clone(), self.settings.fit_options());
        let exchange = |turn: &Generation| Exchange {
            user: turn.prompt.clone(),
            assistant: turn.text.clone(),
        };
        ChatRequest {
            model: ChatModel { name, target: Target::default(), options, force },
            system: Some(self.settings.system.clone()).filter(|text| !text.trim().is_empty()),
            history: self.turns.iter().skip(self.forgotten as usize).map(exchange).collect(),
            message,
            reply: self.settings.reply(),
        }
    }
}

impl Headroom {
    /// Adds the reply to `message`, and saves the conversation. `force` runs a model that does not
    /// fit.
    pub async fn converse(
        &self,
        mut conversation: Conversation,
        message: String,
        force: bool,
        monitor: &Monitor,
        on_text: impl FnMut(&str) + Send + 'static,
    ) -> Result<Conversation> {
        let reply = self.chat(conversation.request(message, force), monitor, on_text).await?;
        conversation.forgotten += reply.forgotten;
        conversation.turns.push(reply.generation);
        let now = || jiff::Timestamp::now().as_millisecond().unsigned_abs();
        let path = self.conversation_path(*conversation.id.get_or_insert_with(now));
        write_json(&path, &Stored { version: VERSION, conversation: &conversation })
            .map_err(|error| Error::in_data_folder(self.home(), error))
            .map_err(|error| error.about("the conversation is not saved"))?;
        Ok(conversation)
    }

    /// Newest first.
    pub fn conversations(&self) -> Vec<ConversationTitle> {
        let files = fs::read_dir(self.conversations_folder()).into_iter().flatten().flatten();
        let mut ids: Vec<u64> = files
            .filter_map(|file| file.file_name().to_str()?.strip_suffix(".json")?.parse().ok())
            .collect();
        ids.sort_unstable_by(|a, b| b.cmp(a));
        let title = |id| {
            let first = self.conversation(id).ok()?.turns.into_iter().next()?;
            Some(first.prompt.chars().take(TITLE_CHARACTERS).collect())
        };
        ids.into_iter().map(|id| ConversationTitle { id, title: title(id) }).collect()
    }

    pub fn conversation(&self, id: u64) -> Result<Conversation> {
        let unreadable = |cause: &dyn std::fmt::Display| {
            Error::new(ErrorCode::Storage, format!("this conversation can't be read: {cause}"))
        };
        let bytes = fs::read(self.conversation_path(id)).map_err(|cause| unreadable(&cause))?;
        let stored: Stored<serde_json::Value> =
            serde_json::from_slice(&bytes).map_err(|cause| unreadable(&cause))?;
        if stored.version > VERSION {
            return Err(unreadable(&"a later version saved it. Update Headroom"));
        }
        let read =
            serde_json::from_value(stored.conversation).map_err(|cause| unreadable(&cause))?;
        Ok(Conversation { id: Some(id), ..read })
    }

    pub fn delete_conversation(&self, id: u64) -> Result<()> {
        Ok(fs::remove_file(self.conversation_path(id))?)
    }

    fn conversations_folder(&self) -> PathBuf {
        self.home().join("conversations")
    }

    fn conversation_path(&self, id: u64) -> PathBuf {
        self.conversations_folder().join(format!("{id}.json"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const V1: &str = r#"{"version":1,"conversation":{"id":7,"model":"local:m","forgotten":1,
        "settings":{"system":" ","limit":9,"context":null,"sampling":{"temperature":0.8,"top_k":40,
        "top_p":0.95,"min_p":0.05,"repetition_penalty":1.0,"seed":5}},"turns":[
        {"prompt":"One","text":"1","prompt_tokens":3,"generated_tokens":1,
         "first_token_seconds":0.1,"tokens_per_second":null,"finish":"stop"},
        {"prompt":"Two","text":"2","prompt_tokens":9,"generated_tokens":2,
         "first_token_seconds":0.1,"tokens_per_second":8.0,"finish":"cancelled"}]}}"#;

    #[test]
    fn the_first_format_opens_and_others_are_listed_but_refused() {
        let home = tempfile::tempdir().unwrap();
        let headroom = Headroom::at(home.path().into()).unwrap();
        fs::create_dir(headroom.conversations_folder()).unwrap();
        let later = V1.replace(r#""version":1"#, r#""version":2"#);
        for (id, text) in [(7, V1), (8, &V1[..40]), (10, &later)] {
            fs::write(headroom.conversation_path(id), text).unwrap();
        }
        let titles = headroom.conversations().into_iter().map(|it| (it.id, it.title));
        assert_eq!(titles.collect::<Vec<_>>(), [(10, None), (8, None), (7, Some("One".into()))]);
        assert!(headroom.conversation(10).unwrap_err().message.contains("Update Headroom"));

        let request = headroom.conversation(7).unwrap().request("Three".into(), false);
        assert_eq!(request.history, [Exchange { user: "Two".into(), assistant: "2".into() }]);
        assert_eq!((request.system, request.reply.sampling.seed), (None, 5));
    }
}
