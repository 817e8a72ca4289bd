//! The commands that generate text: chat and batches.

use std::path::Path;

use headroom_core::{
    BatchRequest, BatchRow, BatchSummary, ChatModel, ChatReady, ChatReply, ChatRequest, Error,
    Progress, Prompt,
};
use tauri::State;
use tauri::ipc::Channel;

use crate::commands::Shell;
use crate::device::refuse_file;
use crate::jobs::{Latest, monitor};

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

/// Loads a model ahead of the first message.
#[tauri::command]
#[specta::specta]
pub async fn open_chat(
    shell: State<'_, Shell>,
    replies: State<'_, Replies>,
    model: ChatModel,
    on_progress: Channel<Progress>,
) -> Result<ChatReady, Error> {
    refuse_file(&model.name)?;
    shell.core.clone()?.open_chat(model, &replies.chat.start(monitor(on_progress))).await
}

#[tauri::command]
#[specta::specta]
pub async fn chat(
    shell: State<'_, Shell>,
    replies: State<'_, Replies>,
    request: ChatRequest,
    on_progress: Channel<Progress>,
    on_text: Channel<String>,
) -> Result<ChatReply, Error> {
    refuse_file(&request.model.name)?;
    let send = move |text: &str| _ = on_text.send(text.into());
    shell.core.clone()?.chat(request, &replies.chat.start(monitor(on_progress)), send).await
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
    shell.core.clone()?.close_chat().await
}

/// Reads a list that was typed, or a file's bytes. Of `name` only the extension is used.
#[tauri::command(async)]
#[specta::specta]
pub fn read_prompts(name: String, bytes: Vec<u8>) -> Result<Vec<Prompt>, Error> {
    headroom_core::read_prompts(Path::new(&name), &bytes)
}

#[tauri::command]
#[specta::specta]
pub async fn run_batch(
    shell: State<'_, Shell>,
    replies: State<'_, Replies>,
    request: BatchRequest,
    on_progress: Channel<Progress>,
    on_row: Channel<BatchRow>,
) -> Result<BatchSummary, Error> {
    refuse_file(&request.model)?;
    let send = move |row| _ = on_row.send(row);
    shell.core.clone()?.batch(request, &replies.batch.start(monitor(on_progress)), send).await
}

#[tauri::command]
#[specta::specta]
pub fn cancel_batch(replies: State<'_, Replies>) {
    replies.batch.cancel();
}
