//! The memory that a session will take, from the header alone and from the plans that allocate it.

use crate::gpu::{self, Gpu};
use crate::plan::{Limits, Plan, Tuning};
use crate::spec::ModelSpec;
use crate::{Memory, Result, Settings, cpu};

/// What the allocator's partly filled blocks and the driver's pipelines and commands add.
pub const SLACK_BYTES: u64 = 16 << 20;
/// The buffers that weights pass through on their way to a GPU.
pub const STAGING_BYTES: u64 = 32 << 20;

/// All that a plan needs to know of a GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GpuShape {
    pub limits: Limits,
    pub tuning: Tuning,
}

impl GpuShape {
    /// Until the first load has tuned the GPU, this holds the guess that tuning starts from.
    pub fn of(gpu: &Gpu) -> Self {
        Self { limits: gpu.offer().limits, tuning: gpu::expected_tuning(gpu) }
    }

    /// A phone's, under WebGPU's default limits.
    pub fn webgpu() -> Self {
        Self { limits: Limits::WEBGPU, tuning: Tuning::small(1, None) }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Footprint {
    /// Of the layers on the GPU.
    pub gpu: Memory,
    /// Of the layers on the CPU, their mapped weights included, and of the tables' rows that a full
    /// context can touch.
    pub cpu: Memory,
}

impl Footprint {
    /// What [`crate::Session::load`] allocates on `gpu`, or with `None` on the CPU.
    pub fn of(spec: &ModelSpec, gpu: Option<&GpuShape>, settings: &Settings) -> Result<Self> {
        settings.validate()?;
        settings.cache.validate(spec)?;
        let (on_cpu, gpu) = split(spec, gpu, settings.gpu_layers)?;
        let outline =
            |gpu: &GpuShape| Plan::outline(spec, on_cpu, &gpu.limits, &gpu.tuning, settings);
        let cpu = (on_cpu > 0 || !spec.is_tied()).then(|| cpu::host_memory(spec, on_cpu, settings));
        let mut cpu = cpu.unwrap_or_default();
        let touched = spec.vocabulary().min(settings.context * settings.sequences);
        cpu.model += spec.tables().map(|table| table.part(0, touched).bytes()).sum::<u64>();
        if let (Some(inputs), Some(_)) = (&spec.layer_inputs, gpu) {
            // Rows on their way to the GPU.
            cpu.compute += u64::from(settings.max_rows())
                * u64::from(4 * spec.width() + 2 * inputs.table.columns);
        }
        Ok(Self { gpu: gpu.map(outline).transpose()?.unwrap_or_default(), cpu })
    }
}

/// How many of the first layers run on the CPU, and the GPU if it gets any.
pub(crate) fn split<'a>(
    spec: &ModelSpec,
    gpu: Option<&'a GpuShape>,
    gpu_layers: Option<u32>,
) -> Result<(usize, Option<&'a GpuShape>)> {
    let on_cpu = spec.layers_on_cpu(gpu.map_or(Some(0), |_| gpu_layers))?;
    Ok((on_cpu, gpu.filter(|_| on_cpu < spec.layers.len())))
}

#[cfg(test)]
mod tests {
    use headroom_gguf::TensorType;

    use super::*;
    use crate::plan::Fragment;
    use crate::standin::StandIn;

    #[test]
    fn an_outline_is_the_whole_plans_memory() {
        let mut random = fastrand::Rng::with_seed(4);
        let fragment = Fragment { size: 16, subgroup: 32, through_vectors: true };
        for _ in 0..60 {
            let types = [(); 5].map(|()| random.choice(TensorType::ALL).unwrap());
            let architecture = random.choice(ModelSpec::architectures()).unwrap();
            let stand_in = StandIn {
                layers: random.u32(4..14),
                width: 256 * random.u32(1..9),
                hidden: 512 * random.u32(1..17),
                vocabulary: random.u32(100..200_000),
                heads: 8,
                window: 512,
                ..StandIn::tiny(architecture, &types[..random.usize(1..=5)])
            };
            let spec = stand_in.spec().unwrap();
            let first = random.usize(..=spec.layers.len() - spec.least_gpu_layers());
            let tunings = [Tuning::safe(), Tuning::large(32, Some(fragment))];
            let (tuning, limits) = (random.choice(tunings).unwrap(), Limits::WEBGPU);
            let context = 1 << random.u32(5..15);
            let settings =
                Settings { sequences: random.u32(1..3), ..Settings::with_context(context) };
            assert_eq!(
                Plan::outline(&spec, first, &limits, &tuning, &settings).unwrap(),
                Plan::new(&spec, first, &limits, &tuning, &settings).unwrap().memory(),
                "{stand_in:?} from layer {first} with {settings:?}"
            );
        }
    }
}
