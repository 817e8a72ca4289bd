//! What the engine thread keeps from one job to the next.

use std::any::Any;
use std::path::PathBuf;

use headroom_engine::Backend;
use headroom_engine::gpu::{self, AdapterKind, Gpu, GpuOptions};

use crate::{Handset, Identity, Preferences, Result, Target, Tier, Vitals};

/// Keeps the last GPU open between jobs, with its compiled kernels.
pub(crate) struct Backends {
    pub home: PathBuf,
    /// This device's family and RAM.
    pub device: Handset,
    pub vitals: fn() -> Vitals,
    open: Option<(GpuOptions, Gpu)>,
    /// A model that a job left loaded for the next. It is freed for any job that asks for a device.
    pub resident: Option<Box<dyn Any>>,
}

impl Backends {
    pub(super) fn new(home: PathBuf) -> Self {
        let Identity { family, ram_bytes, .. } = Identity::read(&home);
        let device = Handset { family, ram_bytes };
        Self { home, device, vitals: Vitals::read, open: None, resident: None }
    }

    pub fn close(&mut self) {
        self.resident = None;
        self.open = None;
    }

    /// `None` is the CPU.
    pub fn tier(&self, gpu: Option<&Gpu>) -> Tier {
        let is_discrete = gpu.is_some_and(|gpu| gpu.info().kind == AdapterKind::Discrete);
        Tier::of(self.device.family, is_discrete, gpu.map(|gpu| gpu.offer().limits.buffer_bytes))
    }

    pub fn get(&mut self, target: &Target) -> Result<Backend> {
        self.resident = None;
        let preferences = Preferences::read(&self.home)?;
        let Some(adapter) = preferences.adapter(target.device, gpu::adapters)? else {
            return Ok(Backend::Cpu);
        };
        let options = GpuOptions {
            adapter,
            webgpu_limits: target.webgpu_limits,
            binding_limit: target.binding_limit.map(u64::from),
            cache: Some(self.home.join("cache")),
        };
        let kept = self.open.take().filter(|(opened, gpu)| *opened == options && !gpu.is_lost());
        let gpu = kept.map_or_else(|| Gpu::open(&options), |(_, gpu)| Ok(gpu))?;
        let first_chunk = self.tier(Some(&gpu)).advice().first_chunk;
        let gpu = gpu.with_first_chunk(first_chunk);
        tracing::info!(gpu = gpu.info().name, driver = gpu.info().driver, "using a GPU");
        self.open = Some((options, gpu.clone()));
        Ok(Backend::Gpu(gpu))
    }
}
