//! Every size that the CPU executor allocates, as a pure function of the spec and the settings.

use std::io;
use std::num::NonZero;
use std::ops::Range;

use bytemuck::Zeroable;
use headroom_simd::{Cpu, Staging};

use crate::spec::{Attention, Branch, Layer, Matrix, ModelSpec, Vector};
use crate::{CacheTypes, Kernels, Memory, Settings};

/// The most rows whose logits are held at once.
const LOGIT_ROWS: usize = 32;

/// The threads that `settings` asks for.
pub fn threads(settings: &Settings) -> u32 {
    let cores = || std::thread::available_parallelism().map_or(1, NonZero::get) as u32;
    settings.threads.unwrap_or_else(cores)
}

/// The host memory that running the first `layers` layers on the CPU takes. With all of them it
/// includes the output head.
pub fn host_memory(spec: &ModelSpec, layers: usize, settings: &Settings) -> Memory {
    Plan::new(spec, 0..layers, settings).memory(spec)
}

pub(super) struct Plan {
    pub layers: Range<usize>,
    pub threads: usize,
    pub int8: bool,
    pub cache: CacheTypes,
    pub rows: usize,
    pub context: usize,
    pub sequences: usize,
    /// For each layer, a sequence's cache slots.
    pub slots: Vec<usize>,
    keeps_snapshot: bool,
    /// The values that a row has for all layers' own inputs.
    layer_inputs: usize,
    /// The most columns that a branch's first product yields.
    pub projected: usize,
    /// The most columns that any product takes in.
    pub widest_input: usize,
    /// Zero where another executor has the output head.
    pub logit_rows: usize,
}

impl Plan {
    pub fn new(spec: &ModelSpec, layers: Range<usize>, settings: &Settings) -> Self {
        let own = &spec.layers[layers.clone()];
        let most = |size: fn(&Branch) -> u32| {
            Layer::branches_of(own).map(size).fold(spec.width(), u32::max)
        };
        let slots = |layer: &Layer| {
            let cached = layer.attention().filter(|attention| !attention.shares_cache);
            cached.map_or(0, |attention| {
                attention.state.slots(settings.context, settings.max_rows()) as usize
            })
        };
        let layer_inputs = spec
            .layer_inputs
            .as_ref()
            .filter(|_| !own.is_empty())
            .map_or(0, |inputs| inputs.table.columns);
        let rows = settings.chunk.unwrap_or(u32::MAX).min(settings.max_rows()) as usize;
        let sequences = settings.sequences as usize;
        let logit_rows = if settings.all_logits { rows } else { rows.min(sequences) };
        Self {
            threads: threads(settings) as usize,
            int8: settings.kernels == Kernels::Fast,
            cache: settings.cache,
            rows,
            context: settings.context as usize,
            sequences,
            slots: own.iter().map(slots).collect(),
            keeps_snapshot: settings.keeps_snapshot(),
            layer_inputs: layer_inputs as usize,
            projected: most(Branch::projected).max(layer_inputs) as usize,
            widest_input: most(|branch| branch.output.columns) as usize,
            logit_rows: if layers.end == spec.layers.len() {
                logit_rows.min(LOGIT_ROWS)
            } else {
                0
            },
            layers,
        }
    }

    pub fn has_head(&self) -> bool {
        self.logit_rows > 0
    }

    /// Tokens kept for the sampler.
    pub fn history(&self) -> u64 {
        if self.has_head() { self.sequences as u64 * self.context as u64 } else { 0 }
    }

    /// For each layer, the size of its cached keys and values.
    pub fn cache_bytes(&self, spec: &ModelSpec) -> impl Iterator<Item = u64> {
        spec.layers[self.layers.clone()].iter().zip(&self.slots).map(|(layer, &slots)| {
            let width = layer.attention().map_or(0, |own| own.kv_heads * own.head_dim) as usize;
            self.sequences as u64
                * slots as u64
                * (self.cache.keys.bytes_for(width) + self.cache.values.bytes_for(width)) as u64
        })
    }

    pub fn branches<'a>(&self, spec: &'a ModelSpec) -> impl Iterator<Item = &'a Branch> + use<'a> {
        Layer::branches_of(&spec.layers[self.layers.clone()])
    }

    /// Floats in the recurrent states, and in their snapshot.
    pub fn states(&self, spec: &ModelSpec) -> [u64; 2] {
        let each: u64 = self.branches(spec).map(Branch::state_values).sum();
        [each * self.sequences as u64, if self.keeps_snapshot { each } else { 0 }]
    }

    /// Floats in the tables of residuals, of layers' own inputs, of products' inputs, of their outputs, and of logits.
    pub fn tables(&self, spec: &ModelSpec) -> [u64; 5] {
        let [residual, own, input, projected] =
            [spec.width() as usize, self.layer_inputs, self.widest_input, self.projected]
                .map(|columns| self.rows as u64 * columns as u64);
        [residual, own, input, projected, self.logit_rows as u64 * u64::from(spec.vocabulary())]
    }

    /// The bytes that the neediest kernel stages.
    pub fn staging(&self, spec: &ModelSpec) -> u64 {
        let attention = |&Attention { heads, kv_heads, head_dim, .. }| {
            Staging::for_attention(self.rows, heads as usize, kv_heads as usize, head_dim as usize)
        };
        let product = Staging::for_product(self.rows, self.widest_input);
        spec.layers[self.layers.clone()]
            .iter()
            .filter_map(Layer::attention)
            .map(attention)
            .fold(product, u64::max)
    }

    /// The small tensors, which are kept as f32.
    pub fn vectors(&self, spec: &ModelSpec) -> Vec<Vector> {
        let first = spec.layer_inputs.iter().map(|inputs| inputs.norm);
        let last = self.has_head().then_some(spec.output_norm);
        first.chain(self.branches(spec).flat_map(Branch::vectors)).chain(last).collect()
    }

    pub fn matrices(&self, spec: &ModelSpec) -> Vec<Matrix> {
        spec.products(&spec.layers[self.layers.clone()], self.has_head())
    }

    pub fn memory(&self, spec: &ModelSpec) -> Memory {
        let mapped: u64 = self.matrices(spec).iter().map(Matrix::bytes).sum();
        let norms: u64 = self.vectors(spec).iter().map(|vector| u64::from(vector.len)).sum();
        let turns: u64 =
            spec.ropes.iter().map(|rope| self.rows as u64 * u64::from(rope.dims)).sum();
        let [residual, own, input, projected, logits] = self.tables(spec);
        Memory {
            model: mapped + 4 * norms,
            cache: self.cache_bytes(spec).sum::<u64>() + 4 * self.states(spec).iter().sum::<u64>(),
            compute: 4 * (residual + own + input + projected + turns)
                + self.staging(spec)
                + (self.threads * Cpu::BYTES_PER_THREAD) as u64,
            output: 4 * (logits + self.history()),
        }
    }
}

/// Zeros that take no memory until they are written.
pub(super) fn zeroed<T: Zeroable>(len: u64) -> io::Result<Vec<T>> {
    let zeros = usize::try_from(len).ok().and_then(|len| bytemuck::try_zeroed_vec(len).ok());
    zeros.ok_or_else(|| io::ErrorKind::OutOfMemory.into())
}
