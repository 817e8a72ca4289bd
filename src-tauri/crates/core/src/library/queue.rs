//! Pulls that run one at a time in the background, and can be paused.

use std::sync::Arc;
use std::time::Duration;

use headroom_engine::Cancel;
use serde::Serialize;
use tokio::sync::{Mutex, watch};

use super::error::Result;
use super::shelf::Shelf;
use super::{Catalogue, HubModel, Library, ModelRef, PullProgress, PullStage, StoredKind};
use crate::{Error, Transfer};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, specta::Type)]
pub struct Download {
    /// As it was added. It identifies the download.
    pub name: String,
    pub state: DownloadState,
    /// The last that is known.
    pub transfer: Option<Transfer>,
    #[serde(skip)]
    model: HubModel,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, specta::Type)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum DownloadState {
    Queued,
    Active { stage: PullStage },
    Paused,
    Done,
    Failed { error: Error },
}

/// Clones share the queue.
#[derive(Clone)]
pub struct Downloads {
    library: Library,
    list: watch::Sender<Vec<Download>>,
    turn: Arc<Mutex<()>>,
}

impl Downloads {
    /// Starts with what earlier runs left unfinished, paused.
    pub fn new(library: Library) -> Self {
        let entries = library.storage().entries.into_iter();
        let unfinished = entries.filter(|entry| entry.kind == StoredKind::Partial);
        let paused = unfinished.filter_map(|entry| {
            let model: HubModel = entry.name.parse().ok()?;
            // Which type a checkpoint was meant for is not stored, so it gets the default.
            let model =
                if Shelf::names_checkpoint(&model) { model.repo().parse().ok()? } else { model };
            let (name, state) = (model.to_string(), DownloadState::Paused);
            Some(Download { name, state, transfer: None, model })
        });
        Self { list: watch::Sender::new(paused.collect()), library, turn: Arc::default() }
    }

    /// The list in the order of running, now and after each change.
    pub fn watch(&self) -> watch::Receiver<Vec<Download>> {
        self.list.subscribe()
    }

    /// Gives `listener` the list now and after changes, at most ten times a second. Never ends.
    pub async fn follow(self, mut listener: impl FnMut(Vec<Download>)) {
        let mut list = self.watch();
        list.mark_changed();
        while list.changed().await.is_ok() {
            let now = list.borrow_and_update().clone();
            listener(now);
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    /// Adds a model, or resumes its paused or failed download. Needs a tokio runtime.
    pub fn add(&self, name: &str) -> Result<()> {
        let model = ModelRef::from(name).on_hub()?;
        if self.library.locate(&ModelRef::Hub(model.clone())).is_err() {
            let bytes = Catalogue::get().download_bytes(&model).unwrap_or(0);
            self.library.ask_if_metered(vec![model.clone()], bytes)?;
        }
        self.library.keep(&model)?;
        self.list.send_modify(|list| match list.iter_mut().find(|known| known.is(name)) {
            Some(known) if known.is_active() => {}
            Some(known) => known.state = DownloadState::Queued,
            None => {
                let (name, state) = (name.to_owned(), DownloadState::Queued);
                list.push(Download { name, state, transfer: None, model });
            }
        });
        tokio::spawn(self.clone().run_next());
        Ok(())
    }

    /// Keeps what has arrived, and lets the next download start.
    pub fn pause(&self, name: &str) {
        self.change(name, |download| {
            if download.is_active() || download.state == DownloadState::Queued {
                download.stop(DownloadState::Paused);
            }
        });
    }

    /// Takes a download off the list, and deletes what is unfinished. A finished model stays.
    pub async fn cancel(&self, name: &str) -> Result<()> {
        let mut taken = None;
        self.list.send_modify(|list| taken = list.extract_if(.., |known| known.is(name)).next());
        let Some(Download { model, .. }) = taken else { return Ok(()) };
        let others = self.list.borrow().clone().into_iter();
        let unfinished = others.filter(|other| other.state != DownloadState::Done);
        self.library.discard(&model, &unfinished.map(|other| other.model).collect::<Vec<_>>()).await
    }

    fn change(&self, name: &str, change: impl FnOnce(&mut Download)) {
        self.list.send_if_modified(|list| {
            let Some(download) = list.iter_mut().find(|known| known.is(name)) else { return false };
            let before = (download.state.clone(), download.transfer);
            change(download);
            before != (download.state.clone(), download.transfer)
        });
    }

    /// Every `add` starts one of these, so none that is queued is left waiting.
    async fn run_next(self) {
        let _turn = self.turn.lock().await;
        let mut next = None;
        self.list.send_modify(|list| {
            next = list.iter_mut().find(|known| known.state == DownloadState::Queued).map(|next| {
                next.state = DownloadState::Active { stage: PullStage::Listing };
                (next.name.clone(), ModelRef::Hub(next.model.clone()))
            });
        });
        let Some((name, model)) = next else { return };
        let if_active = |change: &dyn Fn(&mut Download)| {
            self.change(&name, |download| {
                if download.is_active() {
                    change(download);
                }
            });
        };
        let report = |PullProgress { stage, transfer }| {
            if_active(&|download| {
                download.state = DownloadState::Active { stage };
                download.transfer = transfer.or(download.transfer);
            });
        };
        let (mut list, never) = (self.watch(), Cancel::default());
        let running = |known: &Download| known.is(&name) && known.is_active();
        let stopped = async { list.wait_for(|list| !list.iter().any(running)).await.map(drop) };
        let ended = tokio::select! {
            _ = stopped => return,
            pulled = super::outside(&self.library.held, || self.library.pull(&model, &never, report)) => match pulled {
                Ok(_) => DownloadState::Done,
                Err(error) => DownloadState::Failed { error: error.into() },
            },
        };
        if_active(&|download| download.stop(ended.clone()));
    }
}

impl Download {
    fn is(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }

    fn is_active(&self) -> bool {
        matches!(self.state, DownloadState::Active { .. })
    }

    fn stop(&mut self, state: DownloadState) {
        let at_rest = |last| Transfer { bytes_per_second: None, seconds_left: None, ..last };
        (self.state, self.transfer) = (state, self.transfer.map(at_rest));
    }
}
