//! Every run that was measured here or imported, kept in SQLite.

mod chart;
mod database;
mod export;
mod import;
mod llama_bench;
mod observed;
mod page;
mod privacy;
mod record;
mod store;
mod summary;
mod table;
#[cfg(test)]
mod view_tests;

pub use chart::{Chart, Comparison, Mark, Measured};
pub use export::ExportFormat;
pub use import::Imported;
pub use observed::{now, word};
pub use page::{Column, PageRequest, RunPage, RunRow};
pub(crate) use privacy::anonymous;
pub use record::*;
pub use store::{Claim, Filter, Store};
pub use summary::{RunSummary, Speed};

impl crate::Headroom {
    pub fn results(&self) -> Store {
        Store::new(self.home())
    }
}
