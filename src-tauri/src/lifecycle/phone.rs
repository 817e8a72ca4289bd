//! The events that iOS and Android share.

use headroom_core::Headroom;
use tauri::{App, AppHandle, Manager};

use crate::replies::Replies;

#[derive(Clone)]
pub struct Phone {
    app: AppHandle,
    core: Headroom,
}

impl Phone {
    pub fn new(app: &App, core: &Headroom) -> Self {
        Self { app: app.handle().clone(), core: core.clone() }
    }

    /// Returns only once it is on disk, since the process may be frozen next.
    pub fn set_in_background(&self, in_background: bool) {
        if let Err(error) = self.core.set_in_background(in_background) {
            tracing::warn!(%error, in_background, "the study's pause was not recorded");
        }
    }

    pub fn free_memory(&self) {
        tracing::warn!("the system is short of memory");
        self.app.try_state::<Replies>().inspect(|replies| replies.stop_chat());
        let core = self.core.clone();
        tauri::async_runtime::spawn(async move { core.free_memory().await });
    }
}
