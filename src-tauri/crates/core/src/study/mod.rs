//! Studies: how fast and how correctly a queue of models runs here.

mod agreement;
mod cache;
mod choice;
mod danger;
mod job;
mod plan;
mod presence;
mod prompts;
mod queue;
mod record;
mod run;
mod state;
#[cfg(test)]
mod tests;
mod watchdog;

pub use agreement::Agreement;
pub use choice::Choice;
pub use danger::Lowered;
pub use plan::{LeftOut, Queued, Selection, StudyPlan};
pub use queue::Studied;
use serde::{Deserialize, Serialize};
pub(crate) use state::Desk;
pub use state::{StudyPhase, StudyState};
pub(crate) use watchdog::PATIENCE;

use crate::{
    AdapterInfo, Error, ErrorCode, Generation, Headroom, Measurement, ModelInfo, Monitor, Probe,
    Report, Result, Target,
};

pub const STARTER_MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct:Q8_0";

/// What is left as `None` takes its default, which the quick study may cut down on a slow device.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, specta::Type)]
pub struct StudyOptions {
    pub target: Target,
    /// 512 by default.
    pub prompt_tokens: Option<u32>,
    /// 128 by default.
    pub generated_tokens: Option<u32>,
    /// 0 and 2,048 by default.
    pub depths: Option<Vec<u32>>,
    /// 5 by default.
    pub repetitions: Option<u32>,
    /// Runs each model on the CPU after the GPU, to say which to use.
    pub cpu_too: bool,
}

impl StudyOptions {
    fn validate(&self) -> Result<()> {
        if self.sizes() == (0, 0) || self.repetitions() == 0 || self.depths().is_empty() {
            let fault =
                "there is nothing to time. Ask for at least one token, depth and repetition";
            return Err(Error::new(ErrorCode::InvalidRequest, fault));
        }
        Ok(())
    }

    /// The tokens of the prefill test and of the decode test.
    fn sizes(&self) -> (u32, u32) {
        (self.prompt_tokens.unwrap_or(512), self.generated_tokens.unwrap_or(128))
    }

    /// Rising.
    fn depths(&self) -> Vec<u32> {
        let mut depths = self.depths.clone().unwrap_or(vec![0, 2048]);
        depths.sort_unstable();
        depths.dedup();
        depths
    }

    fn repetitions(&self) -> u32 {
        self.repetitions.unwrap_or(5)
    }

    /// How many times the default's tokens its longer test has, and at least 1.
    fn scale(&self) -> u32 {
        let ((prompt, generated), usual) = (self.sizes(), Self::default().sizes());
        prompt.div_ceil(usual.0).max(generated.div_ceil(usual.1)).max(1)
    }

    /// With the defaults written out, so that none is cut down.
    fn uncut(self) -> Self {
        Self { depths: Some(self.depths()), repetitions: Some(self.repetitions()), ..self }
    }

    fn is_default(&self) -> bool {
        *self == Self { target: self.target.clone(), ..Self::default() }
    }

    /// A model is worth queueing if its shallowest tests fit.
    fn least_fit(&self) -> crate::FitOptions {
        let (prompt, generated) = self.sizes();
        let context =
            self.depths().first().map(|depth| depth.saturating_add(prompt.max(generated)));
        crate::FitOptions { context, ..Default::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, specta::Type)]
pub struct StudyResult {
    pub model: ModelInfo,
    /// `None` is the CPU.
    pub adapter: Option<AdapterInfo>,
    pub load_seconds: f64,
    /// The plan's total, which is the figure to show beside `measured_bytes`.
    #[serde(default)]
    pub planned_total_bytes: Option<u64>,
    /// How far the process's memory rose, read after each test, and what a GPU held for it.
    #[serde(default)]
    pub measured_bytes: Option<u64>,
    /// Prefill, then decode, for each depth.
    pub measurements: Vec<Measurement>,
    pub skipped: Vec<Skipped>,
    pub generation: Generation,
    /// One for each timed depth.
    pub agreement: Vec<Agreement>,
    /// Whether the output was right, without which the speeds mean nothing.
    pub valid: bool,
    pub report: Report,
}

/// A depth that was not timed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, specta::Type)]
pub struct Skipped {
    pub depth: u32,
    pub reason: String,
}

impl Headroom {
    /// Pulls the starter model if need be, measures it, and returns its last run's result.
    pub async fn quick_study(
        &self,
        options: StudyOptions,
        monitor: &Monitor,
    ) -> Result<StudyResult> {
        let plan = self.plan_study(Selection::Quick, options, Probe::Never, monitor).await?;
        let mut last = Err(Error::new(ErrorCode::Internal, "the study made no run"));
        self.study(&plan, monitor, |_, outcome| last = outcome).await?;
        last
    }
}
