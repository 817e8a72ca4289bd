//! Every run that was measured here or imported, kept in SQLite.

mod chart;
mod database;
mod export;
mod import;
mod lifecycle;
mod page;
mod privacy;
mod record;
mod rows;
mod salvage;
mod store;
mod summary;
mod table;
#[cfg(test)]
mod view_tests;

pub use chart::{Chart, Comparison, Mark, Measured};
pub use export::ExportFormat;
pub use import::Imported;
pub use lifecycle::word;
pub use page::{Column, PageRequest, RunPage, RunRow};
pub(crate) use privacy::anonymous;
pub use record::*;
pub use store::{Claim, Filter, Store};
pub use summary::{RunSummary, Speed};

use crate::{Error, ErrorCode, Headroom, Result};

impl Headroom {
    pub fn results(&self) -> Store {
        Store::new(self.home())
    }

    /// Off the async threads, since the store waits for the disk.
    pub(crate) async fn with_store<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let store = self.results();
        let done = tokio::task::spawn_blocking(move || work(&store)).await;
        done.map_err(|fault| Error::new(ErrorCode::Internal, fault))?
    }
}
