use serde::{Deserialize, Serialize};

/// How a loaded session runs. What does not apply is `None`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, specta::Type)]
pub struct Report {
    /// In the order in which a step passes through them.
    pub backends: Vec<String>,
    /// The runs of layers that a step is cut into, one for each back end.
    pub graph_splits: u32,
    pub layers: u32,
    pub gpu_layers: u32,
    pub cpu_operations: Vec<Operation>,
    /// Whether attention ran with a running softmax and no score matrix. `None` before any step.
    pub flash_attention: Option<bool>,
    pub threads: Option<u32>,
    /// The most rows in a prefill step.
    pub chunk: u32,
    pub cache: crate::Cache,
    pub host_memory: Memory,
    pub gpu_memory: Memory,
    /// Of those two.
    pub planned_bytes: u64,
    /// What the GPU's allocator holds for this session.
    pub allocated_bytes: Option<u64>,
    pub dispatches_per_token: Option<u32>,
    /// Of the latest decode step.
    pub submissions_per_token: Option<u32>,
    /// Spent so far on compiling a GPU's kernels, each at its first use.
    #[serde(default)]
    pub compile_seconds: Option<f64>,
    /// The kernel variants in use, in words.
    pub kernels: Vec<String>,
    /// Why faster kernels were set aside.
    pub fallback: Option<String>,
}

/// The parts of a step, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, specta::Type)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    Embedding,
    Layers,
    OutputHead,
    Sampling,
}

/// Planned bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, specta::Type)]
pub struct Memory {
    pub model: u64,
    pub cache: u64,
    pub compute: u64,
    pub output: u64,
}

impl Memory {
    pub fn total(&self) -> u64 {
        self.model + self.cache + self.compute + self.output
    }
}

/// Where the GPU spent its time.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Profile {
    pub steps: u32,
    /// The device's measured read bandwidth, in bytes a second.
    pub bandwidth: f64,
    pub kernels: Vec<KernelTime>,
}

/// One kernel's totals over all profiled steps.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct KernelTime {
    pub name: String,
    pub dispatches: u64,
    pub seconds: f64,
    /// The weights and cache that it had to read, each counted once a dispatch.
    pub bytes: u64,
    pub flops: u64,
}
