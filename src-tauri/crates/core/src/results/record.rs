//! A run as it is stored and exported. This is a released format, so it shares no type with the
//! engine. A field may be added if it is optional. Any other change, a new variant too, needs a
//! database migration and a new export version. What was not observed is `None`.

use serde::{Deserialize, Serialize};
use specta::Type;

/// One model variant on one device.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Type)]
pub struct Run {
    /// The same on every device that holds this run.
    pub id: String,
    pub study: Option<String>,
    /// In the study's queue, from 0.
    pub place: Option<u32>,
    /// When it was queued, or else when it started. Times are RFC 3339, in UTC.
    pub created_at: String,
    pub started_at: Option<String>,
    pub finished_at: Option<String>,
    pub status: RunStatus,
    /// Set when the status is `failed`, and `killed` for a run interrupted with its model at work.
    pub failure: Option<FailureKind>,
    /// Why it failed or was skipped.
    pub reason: Option<String>,
    /// The last lines before a failure.
    pub log: Vec<String>,
    /// Whether the output was right, without which the speeds mean nothing. `None` is unchecked.
    pub valid: Option<bool>,
    pub model: RunModel,
    pub device: RunDevice,
    pub engine: RunEngine,
    pub settings: RunSettings,
    pub load_seconds: Option<f64>,
    /// The model's buffers, which is what `report.allocated_bytes` measures.
    pub planned_bytes: Option<u64>,
    /// With the GPU's slack, the tokenizer and the app, which is what `measured_bytes` measures.
    #[serde(default)]
    pub planned_total_bytes: Option<u64>,
    /// The peak.
    pub measured_bytes: Option<u64>,
    pub tests: Vec<RunTest>,
    pub skipped_depths: Vec<SkippedDepth>,
    pub generation: Option<RunGeneration>,
    pub agreement: Vec<RunAgreement>,
    pub report: Option<RunReport>,
    /// Kept beside the record and never exported, since it may name a path.
    #[serde(skip)]
    pub request: Option<RunRequest>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Type)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    #[default]
    Queued,
    Running,
    Done,
    /// Its process ended while it ran.
    Interrupted,
    Cancelled,
    Skipped,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Type)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    OutOfMemory,
    DeviceLost,
    TimedOut,
    DownloadFailed,
    WrongOutput,
    Killed,
    Other,
}

/// What it takes to start a queued run after a restart. `None` takes the default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunRequest {
    /// A path, or `owner/repo:QUANT`.
    pub model: String,
    /// `auto`, `cpu` or `gpuN`.
    pub device: String,
    pub webgpu_limits: bool,
    pub binding_limit: Option<u32>,
    pub prompt_tokens: Option<u32>,
    pub generated_tokens: Option<u32>,
    pub depths: Option<Vec<u32>>,
    pub repetitions: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Type)]
pub struct RunModel {
    /// `owner/repo`, or a file's name without its folder.
    pub name: String,
    /// Such as `Q4_K_M`.
    pub variant: Option<String>,
    pub sha256: Option<String>,
    pub architecture: Option<String>,
    pub parameters: Option<u64>,
    pub weight_bytes: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Type)]
pub struct RunDevice {
    /// `iphone`, `ipad`, `android` or `desktop`.
    pub family: Option<String>,
    pub model: Option<String>,
    pub os: Option<String>,
    pub architecture: Option<String>,
    pub cpu: Option<String>,
    pub cores: Option<u32>,
    pub ram_bytes: Option<u64>,
    /// The one that the run used.
    pub gpu: Option<String>,
    /// Such as `CPU`, `Vulkan` or `Metal`.
    pub backend: Option<String>,
    pub driver: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Type)]
pub struct RunEngine {
    /// `headroom` or `llama.cpp`.
    pub name: String,
    pub version: Option<String>,
}

/// What was really used, which may differ from what was asked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Type)]
pub struct RunSettings {
    pub context: Option<u32>,
    /// The most prompt tokens handed to the engine at once.
    pub batch: Option<u32>,
    /// The most rows in a prefill step.
    pub chunk: Option<u32>,
    pub sequences: Option<u32>,
    pub threads: Option<u32>,
    pub gpu_layers: Option<u32>,
    /// `f16`, `q8_0` or `q4_0`.
    pub cache_keys: Option<String>,
    pub cache_values: Option<String>,
    pub flash_attention: Option<bool>,
    pub safe_kernels: Option<bool>,
    pub webgpu_limits: Option<bool>,
}

/// After `depth` untimed tokens, reads `prompt` tokens at once and then `generated` one by one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Type)]
pub struct RunTest {
    pub prompt: u32,
    pub generated: u32,
    pub depth: u32,
    /// The mean of the samples' rates.
    pub tokens_per_second: f64,
    /// The rates' sample deviation.
    pub deviation: f64,
    /// Whether the speed moved one way over the repetitions.
    pub drift: Option<bool>,
    pub samples: Vec<RunSample>,
}

/// One repetition.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Type)]
pub struct RunSample {
    pub seconds: f64,
    /// `nominal`, `fair`, `serious` or `critical`.
    pub thermal: Option<String>,
    pub low_power: Option<bool>,
    pub on_battery: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Type)]
pub struct SkippedDepth {
    pub depth: u32,
    pub reason: String,
}

/// The reply to a real prompt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Type)]
pub struct RunGeneration {
    pub text: String,
    pub prompt_tokens: u32,
    pub generated_tokens: u32,
    pub first_token_seconds: f64,
    /// Of the tokens after the first, if there were any.
    pub tokens_per_second: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Type)]
pub struct RunAgreement {
    pub depth: u32,
    pub tokens: u32,
    /// The share of tokens at which the run and the reference chose the same.
    pub top1_rate: f64,
    /// Counted from 0.
    pub first_disagreement: Option<u32>,
    /// From the reference, in nats. `None` if a logit was not a number.
    pub mean_kl: Option<f64>,
    /// The CPU was too slow, so the GPU's safe kernels were the reference.
    pub reference_on_gpu: bool,
    /// Why the output counts as wrong, if it does.
    pub fault: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Type)]
pub struct RunReport {
    pub backends: Vec<String>,
    pub graph_splits: Option<u32>,
    pub layers: u32,
    pub gpu_layers: u32,
    /// Such as `embedding`, `layers`, `output_head` and `sampling`.
    pub cpu_operations: Option<Vec<String>>,
    pub flash_attention: Option<bool>,
    pub host_memory: RunMemory,
    pub gpu_memory: RunMemory,
    /// What the GPU's allocator held for the session.
    pub allocated_bytes: Option<u64>,
    pub dispatches_per_token: Option<u32>,
    pub submissions_per_token: Option<u32>,
    pub kernels: Vec<String>,
    /// Why faster kernels were set aside.
    pub fallback: Option<String>,
}

/// Planned bytes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Type)]
pub struct RunMemory {
    pub model: u64,
    pub cache: u64,
    pub compute: u64,
    pub output: u64,
}
