//! The part of a run that lists and tables show. It is stored beside the record, so that listing
//! reads no samples.

use serde::{Deserialize, Serialize};
use specta::Type;

use super::{FailureKind, Run, RunStatus, RunTest, word};
use crate::Test;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Type)]
pub struct RunSummary {
    pub id: String,
    pub imported: bool,
    pub study: Option<String>,
    pub created_at: String,
    pub status: RunStatus,
    pub failure: Option<FailureKind>,
    pub reason: Option<String>,
    pub valid: Option<bool>,
    pub model: String,
    pub variant: Option<String>,
    /// The GPU's name, or the CPU's if the run used no GPU.
    pub device: Option<String>,
    pub backend: Option<String>,
    /// With its version.
    pub engine: String,
    pub load_seconds: Option<f64>,
    pub planned_bytes: Option<u64>,
    /// The figure to show beside `measured_bytes`.
    #[serde(default)]
    pub planned_total_bytes: Option<u64>,
    pub measured_bytes: Option<u64>,
    /// The lowest over all depths.
    pub top1_rate: Option<f64>,
    /// The highest over all depths.
    pub mean_kl: Option<f64>,
    pub speeds: Vec<Speed>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Type)]
pub struct Speed {
    /// Such as "tg128 @ d2048", or "tg128 x 8" for several sequences.
    pub test: String,
    pub tokens_per_second: f64,
    pub deviation: f64,
}

impl RunSummary {
    /// `name:variant`.
    pub fn label(&self) -> String {
        let parts = [Some(self.model.as_str()), self.variant.as_deref()];
        parts.into_iter().flatten().collect::<Vec<_>>().join(":")
    }

    /// In UTC.
    pub fn date(&self) -> &str {
        self.created_at.split('T').next().unwrap_or_default()
    }

    pub fn speeds_in_words(&self) -> String {
        let speeds = self.speeds.iter().map(|Speed { test, tokens_per_second, deviation }| {
            format!("{test}: {tokens_per_second:.1} ± {deviation:.1}")
        });
        speeds.collect::<Vec<_>>().join(", ")
    }

    /// The status in words, with all that a reader of the speeds must know.
    pub fn outcome(&self) -> String {
        let failure = self.failure.map(|kind| format!(" ({})", word(kind).replace('_', " ")));
        let caveat = match self.valid {
            Some(false) => ", speed invalid",
            None if !self.speeds.is_empty() => ", output unchecked",
            _ => "",
        };
        word(self.status) + &failure.unwrap_or_default() + caveat
    }

    pub(super) fn new(run: &Run, imported: bool) -> Self {
        // The rate is then all the sequences' total, and must not pass for one's.
        let sequences = run.settings.sequences.filter(|&count| count > 1);
        let sequences = sequences.map(|count| format!(" x {count}")).unwrap_or_default();
        let speeds = run.tests.iter().map(|test| Speed {
            test: test.name() + &sequences,
            tokens_per_second: test.tokens_per_second,
            deviation: test.deviation,
        });
        let version = run.engine.version.as_deref().unwrap_or_default();
        Self {
            id: run.id.clone(),
            imported,
            study: run.study.clone(),
            created_at: run.created_at.clone(),
            status: run.status,
            failure: run.failure,
            reason: run.reason.clone(),
            valid: run.valid,
            model: run.model.name.clone(),
            variant: run.model.variant.clone(),
            device: run.device.gpu.clone().or_else(|| run.device.cpu.clone()),
            backend: run.device.backend.clone(),
            engine: format!("{} {version}", run.engine.name).trim_end().to_owned(),
            load_seconds: run.load_seconds,
            planned_bytes: run.planned_bytes,
            planned_total_bytes: run.planned_total_bytes,
            measured_bytes: run.measured_bytes,
            top1_rate: run.agreement.iter().map(|found| found.top1_rate).reduce(f64::min),
            mean_kl: run.agreement.iter().filter_map(|found| found.mean_kl).reduce(f64::max),
            speeds: speeds.collect(),
        }
    }
}

impl RunTest {
    /// Such as "tg128 @ d2048".
    pub fn name(&self) -> String {
        Test { prompt: self.prompt, generated: self.generated, depth: self.depth }.to_string()
    }
}
