//! What a study times.

use serde::{Deserialize, Serialize};

use crate::{Error, FitOptions, Result, Target};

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
    pub(super) fn validate(&self) -> Result<()> {
        if self.sizes() == (0, 0) || self.repetitions() == 0 || self.depths().is_empty() {
            let fault =
                "there is nothing to time. Ask for at least one token, depth and repetition";
            return Err(Error::invalid(fault));
        }
        Ok(())
    }

    /// The tokens of the prefill test and of the decode test.
    pub(super) fn sizes(&self) -> (u32, u32) {
        (self.prompt_tokens.unwrap_or(512), self.generated_tokens.unwrap_or(128))
    }

    /// Rising.
    pub(super) fn depths(&self) -> Vec<u32> {
        let mut depths = self.depths.clone().unwrap_or(vec![0, 2048]);
        depths.sort_unstable();
        depths.dedup();
        depths
    }

    pub(super) fn repetitions(&self) -> u32 {
        self.repetitions.unwrap_or(5)
    }

    /// How many times the default's tokens its longer test has, and at least 1.
    pub(super) fn scale(&self) -> u32 {
        let ((prompt, generated), usual) = (self.sizes(), Self::default().sizes());
        prompt.div_ceil(usual.0).max(generated.div_ceil(usual.1)).max(1)
    }

    /// With the defaults written out, so that none is cut down.
    pub(super) fn uncut(self) -> Self {
        Self { depths: Some(self.depths()), repetitions: Some(self.repetitions()), ..self }
    }

    pub(super) fn is_default(&self) -> bool {
        *self == Self { target: self.target.clone(), ..Self::default() }
    }

    /// A model is worth queueing if its shallowest tests fit.
    pub(super) fn least_fit(&self) -> FitOptions {
        let (prompt, generated) = self.sizes();
        let context =
            self.depths().first().map(|depth| depth.saturating_add(prompt.max(generated)));
        FitOptions { context, ..Default::default() }
    }
}
