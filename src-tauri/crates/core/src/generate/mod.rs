//! Runs a model on a user's text or tokens.

mod chat;
mod conversations;
mod logits;
mod prompt;
mod reply;
mod single;
mod tokenize;

pub use chat::{ChatModel, ChatReady, ChatReply, ChatRequest, Exchange};
pub use conversations::{ChatSettings, Conversation, ConversationTitle};
pub use logits::LogitsRequest;
pub(crate) use prompt::Prompter;
pub(crate) use reply::Draft;
pub use reply::{Finish, Generation, Reply};
pub use single::{GenerateRequest, Generated};
