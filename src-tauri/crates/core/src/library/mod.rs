//! The models kept in the data folder, and how they get there.

mod account;
mod address;
mod browse;
mod catalogue;
mod choice;
mod convert;
mod disk;
mod download;
mod error;
mod hold;
mod hub;
mod hub_model;
mod import;
mod inspect;
mod listing;
mod loans;
mod lock;
mod metered;
mod model_ref;
mod other_apps;
mod progress;
mod pull;
mod queue;
mod remove;
mod save;
mod settings;
mod shelf;
mod sources;
mod stored;
mod variant;

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use headroom_engine::Cancel;

pub use account::{HubAccount, TokenSource};
pub use browse::{RemoteVariant, SearchHit};
pub use catalogue::{Catalogue, CatalogueModel, CatalogueVariant, Shape, SlidingWindow};
pub use error::LibraryError;
use error::Result;
pub(crate) use hold::outside;
pub use hub_model::HubModel;
pub use import::{ImportMode, ImportReport};
pub use inspect::Inspection;
pub use model_ref::ModelRef;
pub use other_apps::{FoundModel, OtherApp, find_in_other_apps};
use progress::Reporter;
pub use progress::{PullProgress, PullStage};
pub use queue::{Download, DownloadState, Downloads};
pub use settings::HubSettings;
use shelf::{SOLE, Shelf};
pub use sources::ImportSource;
pub use stored::{Storage, StoredEntry, StoredKind};
pub(crate) use variant::is_quant;

#[derive(Clone, Debug)]
pub struct Library {
    data_folder: PathBuf,
    hub: HubSettings,
    /// Whether a study is timing, during which the queue of downloads waits.
    held: tokio::sync::watch::Sender<bool>,
    consent: metered::Consent,
}

impl Library {
    /// Touches neither the disk nor the network.
    pub fn new(data_folder: impl Into<PathBuf>, hub: HubSettings) -> Self {
        let (held, consent) = Default::default();
        Self { data_folder: data_folder.into(), hub, held, consent }
    }

    /// All that the library stores lies under this.
    pub fn folder(&self) -> PathBuf {
        shelf::root(&self.data_folder)
    }

    /// The file of a model that is already here. Never uses the network.
    pub fn locate(&self, model: &ModelRef) -> Result<PathBuf> {
        match model {
            ModelRef::Path(path) => match path.try_exists() {
                Ok(false) => Err(model.not_found()),
                _ => sources::refuse_pipe(path).map(|()| path.clone()),
            },
            ModelRef::Hub(name) => Shelf::new(&self.data_folder, name)
                .find(name)
                .ok_or_else(|| LibraryError::NotStored(name.to_string())),
            ModelRef::Imported(name) => {
                let shelf = Shelf::imported(&self.data_folder, name);
                match shelf.model(SOLE).or_else(|| shelf.linked()) {
                    Some(path) if path.is_file() => Ok(path),
                    Some(path) => Err(LibraryError::Moved { name: model.to_string(), path }),
                    None => Err(LibraryError::NotInLibrary(model.to_string())),
                }
            }
        }
    }

    /// The file of a model, downloaded and converted first unless it is already here. Cancelling,
    /// or dropping the future, keeps what has been downloaded for the next call.
    pub async fn pull(
        &self,
        model: &ModelRef,
        cancel: &Cancel,
        progress: impl FnMut(PullProgress) + Send,
    ) -> Result<PathBuf> {
        let name = match (self.locate(model), model) {
            (Err(LibraryError::NotStored(_)), ModelRef::Hub(name)) => name,
            (located, _) => return located,
        };
        let reporter = Mutex::new(Reporter::new(progress));
        let reporter = || reporter.lock().unwrap_or_else(PoisonError::into_inner);
        let report = |stage, done, total| reporter().report(stage, done, total);
        let cancelled = async {
            while cancel.check().is_ok() {
                reporter().repeat();
                tokio::time::sleep(lock::TICK).await;
            }
        };
        tokio::select! {
            biased;
            () = cancelled => Err(LibraryError::Cancelled),
            pulled = pull::pull(self, name, report) => pulled,
        }
    }
}
