//! What a job tells its caller as it runs.

use serde::{Deserialize, Serialize};

use crate::{Load, Measurement};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, specta::Type)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Download,
    Convert,
    Import,
    Load,
    /// Filling the cache to a test's depth, and running the test untimed.
    WarmUp,
    Repetition,
    Generation,
    Agreement,
    /// Waiting for a hot phone or tablet.
    CoolDown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, specta::Type)]
pub struct Progress {
    pub stage: Stage,
    /// What is going on, in a few words, such as "Timing tg128 @ d2048".
    pub label: String,
    /// How much of that is done, from 0 to 1.
    pub fraction: f32,
    /// While timing: the test's repetitions so far.
    pub measurement: Option<Measurement>,
    /// While downloading, converting or importing: the bytes, their rate and the time left.
    pub transfer: Option<Transfer>,
    /// While a model loads, and once as it is ready.
    pub load: Option<Load>,
}

/// Bytes on their way: downloaded, converted or copied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, specta::Type)]
pub struct Transfer {
    pub done_bytes: u64,
    pub total_bytes: u64,
    /// Over the last five seconds. Unknown at the start.
    pub bytes_per_second: Option<u64>,
    /// Unknown while nothing moves.
    pub seconds_left: Option<u64>,
}

impl Transfer {
    pub fn fraction(&self) -> f32 {
        (self.done_bytes as f64 / self.total_bytes.max(1) as f64) as f32
    }
}

impl Progress {
    pub(super) fn new(stage: Stage, label: &str, fraction: f32) -> Self {
        let fraction = if fraction > 0.0 { fraction.min(1.0) } else { 0.0 };
        Self {
            stage,
            label: label.to_owned(),
            fraction,
            measurement: None,
            transfer: None,
            load: None,
        }
    }
}
