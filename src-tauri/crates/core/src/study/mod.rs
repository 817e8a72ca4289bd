//! Studies: how fast and how correctly a queue of models runs here.

mod cache;
mod choice;
mod danger;
mod divergence;
mod job;
mod observed;
mod options;
mod plan;
mod presence;
mod prompts;
mod queue;
mod record;
mod run;
mod state;
#[cfg(test)]
mod tests;
mod transcript;
mod watchdog;

pub use choice::Choice;
pub use options::StudyOptions;
pub use plan::{LeftOut, Queued, STARTER_MODEL, Selection, StudyPlan};
pub use queue::Studied;
pub use run::StudyResult;
pub(crate) use state::Desk;
pub use state::{StudyPhase, StudyState};
pub(crate) use watchdog::PATIENCE;
