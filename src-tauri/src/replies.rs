//! The commands that generate text: chat and batches.

use std::path::Path;

use headroom_core::{
    BatchRequest, BatchRow, BatchSummary, ChatSettings, Conversation, ConversationTitle, Error,
    Progress, Prompt, Target,
};
use tauri::State;
use tauri::ipc::Channel;

use crate::jobs::{Latest, monitor};
use crate::shell::{Shell, refuse_file};

/// The latest chat's and batch's jobs.
#[derive(Default)]
pub struct Replies {
    chat: Latest,
    batch: Latest,
}

impl Replies {
    #[cfg(mobile)]
    pub fn stop_chat(&self) {
        self.chat.cancel();
    }

    pub fn stop(&self) {
        self.chat.cancel();
        self.batch.cancel();
    }
}

/// Gives the conversation as it was saved, with the reply. `force` runs a model that does not fit.
#[tauri::command]
#[specta::specta]
pub async fn converse(
    shell: State<'_, Shell>,
    replies: State<'_, Replies>,
    conversation: Conversation,
    message: String,
    force: bool,
    on_progress: Channel<Progress>,
    on_text: Channel<String>,
) -> Result<Conversation, Error> {
    refuse_file(&conversation.model)?;
    let send = move |text: &str| _ = on_text.send(text.into());
    let monitor = replies.chat.start(monitor(on_progress));
    shell.core()?.converse(conversation, message, force, &monitor, send).await
}

#[tauri::command(async)]
#[specta::specta]
pub fn conversations(shell: State<'_, Shell>) -> Result<Vec<ConversationTitle>, Error> {
    Ok(shell.core()?.conversations())
}

#[tauri::command(async)]
#[specta::specta]
pub fn conversation(shell: State<'_, Shell>, id: u64) -> Result<Conversation, Error> {
    shell.core()?.conversation(id)
}

#[tauri::command(async)]
#[specta::specta]
pub fn delete_conversation(shell: State<'_, Shell>, id: u64) -> Result<(), Error> {
    shell.core()?.delete_conversation(id)
}

/// A reply that has begun ends with its text so far.
#[tauri::command]
#[specta::specta]
pub fn stop_reply(replies: State<'_, Replies>) {
    replies.chat.cancel();
}

/// Stops the reply, and frees the chat's model.
#[tauri::command]
#[specta::specta]
pub async fn close_chat(shell: State<'_, Shell>, replies: State<'_, Replies>) -> Result<(), Error> {
    replies.chat.cancel();
    shell.core()?.close_chat().await
}

/// Reads a list that was typed, with a prompt on each line.
#[tauri::command(async)]
#[specta::specta]
pub fn read_prompts(text: String) -> Result<Vec<Prompt>, Error> {
    headroom_core::read_prompts(Path::new("the list"), text.as_bytes())
}

#[tauri::command]
#[specta::specta]
pub async fn run_batch(
    shell: State<'_, Shell>,
    replies: State<'_, Replies>,
    model: String,
    settings: ChatSettings,
    prompts: Vec<Prompt>,
    on_progress: Channel<Progress>,
    on_row: Channel<BatchRow>,
) -> Result<BatchSummary, Error> {
    refuse_file(&model)?;
    let request = BatchRequest {
        model,
        target: Target::default(),
        prompts,
        raw: false,
        options: settings.fit_options(),
        force: false,
        parallel: None,
        reply: settings.reply(),
    };
    let send = move |row| _ = on_row.send(row);
    shell.core()?.batch(request, &replies.batch.start(monitor(on_progress)), send).await
}

#[tauri::command]
#[specta::specta]
pub fn cancel_batch(replies: State<'_, Replies>) {
    replies.batch.cancel();
}
