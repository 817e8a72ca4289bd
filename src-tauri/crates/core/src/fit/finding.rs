//! What is asked of a model's fit, and what is found.

use serde::{Deserialize, Serialize};

use crate::{Cache, CacheType, Forecast, Limit};

/// Best first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, specta::Type,
)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Fits,
    /// Over 90% of a budget.
    Tight,
    /// Some layers on a discrete GPU, and the rest on the CPU.
    Partial,
    NoSpace,
    TooLarge,
    Unsupported,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, specta::Type)]
pub struct Fit {
    pub verdict: Verdict,
    /// One sentence, with the figures.
    pub reason: String,
    /// No header was at hand.
    pub estimate: bool,
    pub context: Option<u32>,
    pub plan: Option<MemoryPlan>,
    /// The limit that the plan passes, or comes nearest.
    pub binds: Option<Limit>,
    /// What the plan takes of that limit, where that is a budget.
    pub share: Option<f64>,
    /// That would fit without moving layers to the CPU.
    pub longest_context: Option<u32>,
    /// Where the context had to shrink or does not fit, a smaller cache with which it would.
    pub smaller_cache: Option<CacheOffer>,
    pub forecast: Option<Forecast>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, specta::Type)]
pub struct MemoryPlan {
    pub weights_bytes: u64,
    pub cache_bytes: u64,
    pub scratch_bytes: u64,
    /// For the GPU's allocator and driver.
    pub slack_bytes: u64,
    /// The tokenizer, staging and the app.
    pub app_bytes: u64,
    /// Of those five.
    pub total_bytes: u64,
    /// What counts against the GPU's budget.
    pub gpu_bytes: u64,
    /// What counts against the host's.
    pub host_bytes: u64,
    pub layers: u32,
    pub gpu_layers: u32,
}

/// What is left as `None` is chosen to fit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, specta::Type)]
pub struct FitOptions {
    pub context: Option<u32>,
    pub gpu_layers: Option<u32>,
    pub cache: Cache,
}

/// For both keys and values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, specta::Type)]
pub struct CacheOffer {
    pub cache_type: CacheType,
    pub context: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, specta::Type)]
pub struct ModelFits {
    pub name: String,
    /// Unknown for an architecture that Headroom can't run.
    pub parameters: Option<u64>,
    /// Smallest first.
    pub variants: Vec<VariantFit>,
    /// The largest of at most 8 bits that fits.
    pub best_variant: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, specta::Type)]
pub struct VariantFit {
    /// What every command takes it by.
    pub model: String,
    pub bytes: u64,
    pub stored: bool,
    #[serde(flatten)]
    pub fit: Fit,
    /// Only when planning for another device.
    #[serde(default)]
    pub imported_speed: Option<ImportedSpeed>,
}

/// A decode rate at depth 0, from the newest imported run whose output was right.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, specta::Type)]
pub struct ImportedSpeed {
    pub tokens_per_second: f64,
    /// Its model and back end, such as "iPhone15,2 (Metal)".
    pub device: String,
    /// The run's id.
    pub run: String,
}

impl VariantFit {
    pub(super) fn new(model: String, bytes: u64, stored: bool, fit: Fit) -> Self {
        Self { model, bytes, stored, fit, imported_speed: None }
    }

    /// The bits that its name gives.
    pub(super) fn bits(&self) -> Option<u32> {
        let label = self.model.rsplit(':').next()?.trim_start_matches("UD-");
        label.split('_').next()?.trim_start_matches(char::is_alphabetic).parse().ok()
    }
}
