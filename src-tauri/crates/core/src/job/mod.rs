//! How work is run: on one engine thread, which reports to the caller and keeps a trace.

mod backends;
mod measurement;
mod monitor;
mod progress;
pub(crate) mod trace;
mod worker;

pub(crate) use backends::Backends;
pub use measurement::{Measurement, Test};
pub(crate) use monitor::INTERVAL;
pub use monitor::Monitor;
pub use progress::{Progress, Stage, Transfer};
pub(crate) use worker::Worker;
