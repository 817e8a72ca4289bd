//! The commands for the queue of downloads.

use headroom_core::Error;
use headroom_core::library::{Download, Downloads};
use tauri::State;
use tauri::ipc::Channel;

use crate::jobs::Watcher;
use crate::shell::Shell;

pub struct Queue {
    downloads: Result<Downloads, Error>,
    watcher: Watcher,
}

impl Queue {
    pub fn new(shell: &Shell) -> Self {
        Self { downloads: shell.library().map(Downloads::new), watcher: Watcher::default() }
    }
}

/// Sends the queue now, and after each change.
#[tauri::command]
#[specta::specta]
pub fn watch_downloads(
    queue: State<'_, Queue>,
    on_change: Channel<Vec<Download>>,
) -> Result<(), Error> {
    queue.watcher.start(queue.downloads.clone()?.follow(move |list| _ = on_change.send(list)));
    Ok(())
}

/// Also resumes a paused download, and tries a failed one again.
#[tauri::command]
#[specta::specta]
pub async fn add_download(queue: State<'_, Queue>, name: String) -> Result<(), Error> {
    Ok(queue.downloads.clone()?.add(&name)?)
}

#[tauri::command]
#[specta::specta]
pub fn pause_download(queue: State<'_, Queue>, name: String) -> Result<(), Error> {
    queue.downloads.clone().map(|downloads| downloads.pause(&name))
}

/// Takes it off the queue and deletes what is unfinished.
#[tauri::command]
#[specta::specta]
pub async fn cancel_download(queue: State<'_, Queue>, name: String) -> Result<(), Error> {
    Ok(queue.downloads.clone()?.cancel(&name).await?)
}
