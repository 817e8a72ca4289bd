//! What a model takes on a device, at any context and with any share of its layers on the GPU.

use std::cell::RefCell;
use std::collections::HashMap;

use headroom_device::MIB;
use headroom_engine::footprint::{Footprint, GpuShape, SLACK_BYTES, STAGING_BYTES};
use headroom_engine::forecast::Work;
use headroom_engine::spec::{Matrix, ModelSpec};
use headroom_engine::{Memory, Settings};

use super::MemoryPlan;
use crate::{Budgets, Cache, Strategy};

/// The program itself, and the compiler of its kernels.
const APP_BYTES: u64 = 128 * MIB;
/// The header's lists of tokens and merges, and the tokenizer's tables.
const BYTES_PER_TOKEN: u64 = 256;
/// What is added to a file's size where there is no plan, or a plan is not trusted.
pub(super) const FILE_MARGIN_BYTES: u64 = 200 * MIB;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Layout {
    pub context: u32,
    pub gpu_layers: u32,
    pub cache: Cache,
}

/// Plans one shape for one device. A catalogue model's variants share it, and so its plans.
pub(super) struct Sizer {
    pub spec: ModelSpec,
    gpu: Option<GpuShape>,
    sequences: u32,
    /// Of the matrices, with a tied one counted once.
    pub weights: f64,
    bytes: f64,
    footprints: RefCell<HashMap<Layout, Result<Footprint, String>>>,
    work: RefCell<HashMap<u32, Option<[Option<Work>; 2]>>>,
}

impl Sizer {
    pub fn new(spec: ModelSpec, gpu: Option<GpuShape>) -> Self {
        let matrices = [spec.products(&spec.layers, true), spec.tables().collect()].concat();
        let sum = |size: fn(&Matrix) -> u64| matrices.iter().map(size).sum::<u64>() as f64;
        Self {
            weights: sum(Matrix::weights),
            bytes: sum(Matrix::bytes),
            gpu,
            sequences: 1,
            footprints: RefCell::default(),
            work: RefCell::default(),
            spec,
        }
    }

    pub fn with_sequences(self, sequences: u32) -> Self {
        Self { sequences, footprints: RefCell::default(), ..self }
    }

    fn footprint(&self, layout: Layout) -> Result<Footprint, String> {
        let Layout { context, gpu_layers, cache } = layout;
        let plan = || {
            let settings = Settings {
                gpu_layers: Some(gpu_layers),
                sequences: self.sequences,
                cache: cache.into(),
                ..Settings::with_context(context)
            };
            Footprint::of(&self.spec, self.gpu.as_ref(), &settings)
                .map_err(|error| error.to_string())
        };
        self.footprints.borrow_mut().entry(layout).or_insert_with(plan).clone()
    }
}

pub(super) struct Candidate<'a> {
    pub sizer: &'a Sizer,
    /// The sizer has only the model's shape, and the weights take what the file does.
    pub estimate: bool,
    /// Whether an estimate's weights are in the types with a codebook, which are slower to read.
    pub coded: bool,
    pub file_bytes: u64,
    /// What a pull would still take.
    pub storage_bytes: u64,
}

impl<'a> Candidate<'a> {
    pub fn exact(sizer: &'a Sizer, file_bytes: u64, storage_bytes: u64) -> Self {
        Self { sizer, estimate: false, coded: false, file_bytes, storage_bytes }
    }

    pub fn layers(&self) -> u32 {
        self.sizer.spec.layers.len() as u32
    }

    /// Fails where one piece is larger than the GPU can bind.
    pub fn plan(&self, layout: Layout, budgets: &Budgets) -> Result<MemoryPlan, String> {
        let (Footprint { gpu, cpu }, gpu_layers) =
            (self.sizer.footprint(layout)?, layout.gpu_layers);
        let scale = if self.estimate { self.file_bytes as f64 / self.sizer.bytes } else { 1.0 };
        let [gpu, cpu] =
            [gpu, cpu].map(|part| Memory { model: (part.model as f64 * scale) as u64, ..part });
        let slack_bytes = if gpu_layers > 0 { SLACK_BYTES } else { 0 };
        let staging = if self.sizer.gpu.is_some() { STAGING_BYTES } else { 0 };
        let app_bytes =
            APP_BYTES + staging + BYTES_PER_TOKEN * u64::from(self.sizer.spec.vocabulary());
        let total_bytes = gpu.total() + cpu.total() + slack_bytes + app_bytes;
        let host_bytes = match budgets.strategy {
            Strategy::Unified => app_bytes,
            Strategy::Discrete => app_bytes + cpu.total(),
        };
        Ok(MemoryPlan {
            weights_bytes: gpu.model + cpu.model,
            cache_bytes: gpu.cache + cpu.cache,
            scratch_bytes: gpu.compute + gpu.output + cpu.compute + cpu.output,
            slack_bytes,
            app_bytes,
            total_bytes,
            gpu_bytes: total_bytes - host_bytes,
            host_bytes,
            layers: self.layers(),
            gpu_layers,
        })
    }

    /// On the rows where kills have been seen, the file's size sets a floor.
    pub fn charged(&self, plan: MemoryPlan, budgets: &Budgets) -> MemoryPlan {
        let floor = if budgets.charges_file_size { self.file_bytes + FILE_MARGIN_BYTES } else { 0 };
        MemoryPlan { gpu_bytes: plan.gpu_bytes.max(floor), ..plan }
    }

    pub fn work(&self, gpu_layers: u32) -> Option<[Option<Work>; 2]> {
        let Sizer { spec, gpu, weights, work, .. } = self.sizer;
        let of_shape = || Work::of(spec, gpu.as_ref(), Some(gpu_layers)).ok();
        let shares = work.borrow_mut().entry(gpu_layers).or_insert_with(of_shape).clone()?;
        let bits = 8.0 * self.file_bytes as f64 / weights;
        let own = |work: Work| if self.estimate { work.with_bits(bits, self.coded) } else { work };
        Some(shares.map(|share| share.map(own)))
    }
}
