//! Writes what the engine observed into the stored record.

use crate::results::{
    Run, RunDevice, RunGeneration, RunMemory, RunModel, RunReport, RunSample, RunTest, word,
};
use crate::{AdapterInfo, Generation, Identity, Measurement, Memory, ModelInfo, Report, Vitals};

impl Run {
    /// Takes the report, and the settings and bytes that it shows.
    pub(super) fn observe(&mut self, report: &Report) {
        self.planned_bytes = Some(report.planned_bytes);
        self.settings.cache_keys = Some(report.cache.keys.to_string());
        self.settings.cache_values = Some(report.cache.values.to_string());
        self.settings.chunk = Some(report.chunk);
        self.settings.threads = report.threads;
        self.settings.gpu_layers = Some(report.gpu_layers);
        self.report = Some(RunReport {
            backends: report.backends.clone(),
            graph_splits: Some(report.graph_splits),
            layers: report.layers,
            gpu_layers: report.gpu_layers,
            cpu_operations: Some(report.cpu_operations.iter().map(word).collect()),
            flash_attention: report.flash_attention,
            host_memory: report.host_memory.into(),
            gpu_memory: report.gpu_memory.into(),
            allocated_bytes: report.allocated_bytes,
            dispatches_per_token: report.dispatches_per_token,
            submissions_per_token: report.submissions_per_token,
            kernels: report.kernels.clone(),
            fallback: report.fallback.clone(),
        });
    }
}

impl RunModel {
    /// Adds what the file's header says.
    pub(super) fn observe(&mut self, info: &ModelInfo) {
        self.variant.get_or_insert_with(|| info.tensor_type.clone());
        self.architecture = Some(info.architecture.clone());
        self.parameters = Some(info.parameters);
        self.weight_bytes = Some(info.weight_bytes);
    }
}

impl RunDevice {
    /// With no adapter it is the CPU.
    pub(super) fn new(identity: &Identity, adapter: Option<&AdapterInfo>) -> Self {
        Self {
            family: Some(word(identity.family)),
            model: identity.model.clone(),
            os: identity.os.clone(),
            architecture: Some(identity.architecture.clone()),
            cpu: identity.cpu.clone(),
            cores: identity.cores,
            ram_bytes: identity.ram_bytes,
            gpu: adapter.map(|gpu| gpu.name.clone()),
            backend: Some(adapter.map_or("CPU", |gpu| &gpu.backend).to_owned()),
            driver: adapter.map(|gpu| gpu.driver.clone()),
        }
    }
}

impl From<&Measurement> for RunTest {
    fn from(measurement: &Measurement) -> Self {
        let sample = |(&seconds, vitals): (&f64, &Vitals)| RunSample {
            seconds,
            thermal: vitals.thermal.map(word),
            low_power: vitals.low_power,
            on_battery: vitals.on_battery,
        };
        Self {
            prompt: measurement.test.prompt,
            generated: measurement.test.generated,
            depth: measurement.test.depth,
            tokens_per_second: measurement.tokens_per_second,
            deviation: measurement.deviation,
            drift: (measurement.rates.len() >= 3).then_some(measurement.drift.is_some()),
            samples: measurement.seconds.iter().zip(&measurement.vitals).map(sample).collect(),
        }
    }
}

impl From<&Generation> for RunGeneration {
    fn from(generation: &Generation) -> Self {
        Self {
            text: generation.text.clone(),
            prompt_tokens: generation.prompt_tokens,
            generated_tokens: generation.generated_tokens,
            first_token_seconds: generation.first_token_seconds,
            tokens_per_second: generation.tokens_per_second,
        }
    }
}

impl From<Memory> for RunMemory {
    fn from(Memory { model, cache, compute, output }: Memory) -> Self {
        Self { model, cache, compute, output }
    }
}
