//! How the page watches and stops the core's jobs.

use std::sync::{Mutex, PoisonError};

use headroom_core::{Error, ErrorCode, Monitor, Progress};
use tauri::async_runtime::{JoinHandle, spawn, spawn_blocking};
use tauri::ipc::Channel;

pub fn monitor(on_progress: Channel<Progress>) -> Monitor {
    // Sending fails only once the page is gone.
    Monitor::new(move |progress| _ = on_progress.send(progress))
}

/// The latest job of one kind.
#[derive(Default)]
pub struct Latest(Mutex<Option<Monitor>>);

impl Latest {
    /// Cancels the job before it, which a reloaded page could no longer see or stop.
    pub fn start(&self, monitor: Monitor) -> Monitor {
        self.replace(Some(monitor.clone()));
        monitor
    }

    pub fn cancel(&self) {
        self.replace(None);
    }

    fn replace(&self, next: Option<Monitor>) {
        let mut latest = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        std::mem::replace(&mut *latest, next).inspect(Monitor::cancel);
    }
}

/// The task that keeps the page told of one thing.
#[derive(Default)]
pub struct Watcher(Mutex<Option<JoinHandle<()>>>);

impl Watcher {
    /// Ends the task before it, whose page has been reloaded.
    pub fn start(&self, task: impl Future<Output = ()> + Send + 'static) {
        let mut current = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        current.replace(spawn(task)).inspect(JoinHandle::abort);
    }
}

/// For work that waits for the disk or for a dialog.
pub async fn blocking<T: Send + 'static>(
    job: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    spawn_blocking(job).await.map_err(|error| Error::new(ErrorCode::Internal, error))?
}
