use std::path::{Path, PathBuf};

use crate::job::{Backends, Worker};
use crate::library::{HubSettings, Library};
use crate::{Error, ErrorCode, Result};

/// The app's bundle identifier, by which Tauri names the local data folder.
const IDENTIFIER: &str = "app.headroom.desktop";

/// The way in. Clones share the engine thread, which runs one job at a time.
#[derive(Clone)]
pub struct Headroom {
    home: PathBuf,
    pub(crate) library: Library,
    pub(crate) worker: Worker,
    pub(crate) surveys: crate::device::Surveys,
    pub(crate) shapes: crate::fit::Shapes,
    pub(crate) desk: std::sync::Arc<crate::study::Desk>,
    /// How long a study's run may be silent.
    pub(crate) patience: std::time::Duration,
}

impl Headroom {
    /// Uses `HEADROOM_HOME`, or else the folder that the desktop app and the command line share.
    pub fn open() -> Result<Self> {
        let chosen = std::env::var_os("HEADROOM_HOME").filter(|home| !home.is_empty());
        let home =
            chosen.map(PathBuf::from).or_else(|| Some(dirs::data_local_dir()?.join(IDENTIFIER)));
        Self::at(
            home.ok_or_else(|| {
                Error::new(ErrorCode::DataFolder, "this account has no data folder")
            })?,
        )
    }

    /// Keeps its data in `home`, which is made when first written to.
    pub fn at(home: PathBuf) -> Result<Self> {
        crate::job::trace::start();
        let library = Library::new(&home, HubSettings::from_env());
        let headroom = Self {
            library,
            worker: Worker::start(home.clone())?,
            surveys: Default::default(),
            shapes: Default::default(),
            desk: Default::default(),
            patience: crate::study::PATIENCE,
            home,
        };
        // A study tries again before it starts, and then reports the failure.
        if let Err(error) = headroom.learn_from_kills() {
            tracing::warn!(%error, "a run that was killed can't be looked into");
        }
        Ok(headroom)
    }

    /// Cancels the study, waits for the running job, and closes the GPU. Call it before the process ends: a driver
    /// that is shut down while the engine thread is still in it crashes.
    pub async fn close(&self) {
        self.cancel_study().await;
        let close = |backends: &mut Backends| {
            backends.close();
            Ok(())
        };
        self.worker.run(close).await.ok();
    }

    pub fn library(&self) -> &Library {
        &self.library
    }

    pub fn home(&self) -> &Path {
        &self.home
    }
}
