//! How long a decode step should take, from a model's header and a few rates of the device.

mod measure;

use std::collections::BTreeMap;

use headroom_gguf::TensorType;
use serde::{Deserialize, Serialize};

use crate::footprint::{GpuShape, split};
use crate::plan::format::Format;
use crate::plan::{Plan, Program};
use crate::spec::{Layer, ModelSpec};
use crate::{Result, Settings};

/// The forecast is for `tg128`, whose steps attend to this many positions on average.
const DEPTH: u32 = 64;
/// How often the CPU's threads meet in a layer.
const CPU_DISPATCHES: usize = 5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, specta::Type)]
pub struct Rates {
    /// Bytes a second.
    pub bandwidth: f64,
    /// To start a step and get its token back.
    pub step_seconds: f64,
    /// What a dispatch takes beyond its reading and its arithmetic.
    pub dispatch_seconds: f64,
    pub arithmetic: Vec<Arithmetic>,
    /// Whether the arithmetic was timed on weights in the cache, and so leaves out their reading.
    pub from_cache: bool,
}

/// How fast the decode kernels get through weights of one type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, specta::Type)]
pub struct Arithmetic {
    pub tensor_type: String,
    pub bits_per_weight: f64,
    pub weights_per_second: f64,
}

/// One executor's share of a decode step.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Work {
    dispatches: usize,
    weights: BTreeMap<TensorType, f64>,
    /// The multiply-adds of attention and of recurrences, each with a value from memory.
    attended: f64,
}

impl Work {
    /// The GPU's share and the CPU's, where they have one.
    pub fn of(
        spec: &ModelSpec,
        gpu: Option<&GpuShape>,
        gpu_layers: Option<u32>,
    ) -> Result<[Option<Self>; 2]> {
        let (on_cpu, gpu) = split(spec, gpu, gpu_layers)?;
        let share = |layers: &[Layer], has_head: bool, dispatches| {
            let mut work = Self { dispatches, ..Self::default() };
            for matrix in spec.products(layers, has_head) {
                *work.weights.entry(matrix.ty).or_default() += matrix.weights() as f64;
            }
            let mixing = Layer::branches_of(layers).map(|branch| branch.mixing(DEPTH - 1));
            Self { attended: mixing.sum::<u64>() as f64, ..work }
        };
        let of_gpu = |gpu: &GpuShape| {
            let settings = Settings { chunk: Some(1), ..Settings::with_context(DEPTH) };
            let plan = Plan::new(spec, on_cpu, &gpu.limits, &gpu.tuning, &settings)?;
            let programs =
                [plan.layers_program(1, 0, true), Program::HeadAfterDecode, Program::PickBest];
            let dispatches = programs.iter().map(|program| plan.programs[program].len()).sum();
            Result::Ok(share(&spec.layers[on_cpu..], true, dispatches))
        };
        let of_cpu = || share(&spec.layers[..on_cpu], gpu.is_none(), on_cpu * CPU_DISPATCHES);
        Ok([gpu.map(of_gpu).transpose()?, (on_cpu > 0).then(of_cpu)])
    }

    /// The same work with every weight of `bits`, in the two types nearest to that. Under four
    /// bits, those are types with a codebook if `coded`.
    pub fn with_bits(&self, bits: f64, coded: bool) -> Self {
        let mut types = TensorType::ALL.to_vec();
        types.retain(|&ty| {
            !ty.has_levels() && (ty.codebook().is_some() == coded || bits_of(ty) > 4.0)
        });
        types.sort_by(|a, b| bits_of(*a).total_cmp(&bits_of(*b)));
        let above = types.partition_point(|&ty| bits_of(ty) <= bits).clamp(1, types.len() - 1);
        let (low, high, total) =
            (types[above - 1], types[above], self.weights.values().sum::<f64>());
        let share = ((bits - bits_of(low)) / (bits_of(high) - bits_of(low))).clamp(0.0, 1.0);
        Self { weights: [(low, total * (1.0 - share)), (high, total * share)].into(), ..*self }
    }
}

impl Rates {
    pub fn seconds(&self, work: &Work) -> f64 {
        self.step_seconds + work.dispatches as f64 * self.dispatch_seconds + self.streaming(work)
    }

    /// Each product is bound by memory or by arithmetic, whichever is slower. The two overlap only
    /// in part, which a rate that was timed from the cache does not show.
    fn streaming(&self, work: &Work) -> f64 {
        let weights = work.weights.iter().map(|(&ty, &count)| (ty, count));
        let seconds = weights.chain([(TensorType::F16, work.attended)]).map(|(ty, count)| {
            let reading = count * bits_of(ty) / 8.0 / self.bandwidth;
            let computing = self.nearest(ty).map_or(0.0, |rate| count / rate.weights_per_second);
            if self.from_cache {
                (reading.powi(3) + computing.powi(3)).cbrt()
            } else {
                reading.max(computing)
            }
        });
        seconds.sum()
    }

    /// Lookups cost more than bits do, so a type goes by the nearest that makes as many of them.
    fn nearest(&self, ty: TensorType) -> Option<&Arithmetic> {
        let distance = |rate: &Arithmetic| {
            let timed = TensorType::ALL.into_iter().find(|ty| ty.to_string() == rate.tensor_type);
            let lookups_apart = lookups(ty).abs_diff(timed.map_or(0, lookups));
            let bits_apart = (rate.bits_per_weight / bits_of(ty)).ln().abs();
            f64::from(lookups_apart) + bits_apart + f64::from(timed != Some(ty))
        };
        self.arithmetic.iter().min_by(|a, b| distance(a).total_cmp(&distance(b)))
    }
}

/// How often a GPU reads a table for a unit of weights.
fn lookups(ty: TensorType) -> u32 {
    Format::of(ty).lookups()
}

fn bits_of(ty: TensorType) -> f64 {
    8.0 * ty.block_bytes() as f64 / ty.block_len() as f64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::standin::StandIn;

    #[test]
    fn a_step_is_its_dispatches_and_the_slower_of_reading_and_arithmetic() {
        let spec = StandIn::tiny("llama", &[TensorType::F16]).spec().unwrap();
        let [None, Some(work)] = Work::of(&spec, None, None).unwrap() else { panic!("on the CPU") };
        let weights = f64::from(2 * 256 * (2 * 256 + 2 * 128 + 3 * 512) + 301 * 256 + 4 * 64 * 256);
        let seconds = |work: &Work, weights_per_second| {
            let rate =
                Arithmetic { tensor_type: "Q8_0".into(), bits_per_weight: 8.5, weights_per_second };
            let (step_seconds, dispatch_seconds) = (100.0, 1.0);
            Rates {
                bandwidth: 2.0,
                step_seconds,
                dispatch_seconds,
                arithmetic: vec![rate],
                from_cache: false,
            }
            .seconds(work)
        };
        assert_eq!(seconds(&work, 1e9), 110.0 + weights);
        assert_eq!(seconds(&work, 0.25), 110.0 + 4.0 * weights);
        assert_eq!(seconds(&work.with_bits(5.0, false), 0.25), 110.0 + 4.0 * weights);
        let cache = 4.0 * 64.0 * 256.0;
        assert_eq!(
            seconds(&work.with_bits(5.0, false), 1e9),
            110.0 + cache + (weights - cache) * 5.0 / 16.0
        );
    }

    #[test]
    fn a_type_that_was_not_timed_goes_by_one_that_is_decoded_alike() {
        use TensorType::*;
        let rate = |ty: TensorType| Arithmetic {
            tensor_type: ty.to_string(),
            bits_per_weight: bits_of(ty),
            weights_per_second: 1.0,
        };
        let rates = Rates {
            bandwidth: 1.0,
            step_seconds: 0.0,
            dispatch_seconds: 0.0,
            arithmetic: [Q2_K, Q4_0, Q4_K, IQ2_XS, IQ4_XS].map(rate).to_vec(),
            from_cache: false,
        };
        let cases =
            [(Q1_0, Q2_K), (Q4_K, Q4_K), (IQ2_S, IQ2_XS), (IQ3_S, IQ2_XS), (IQ4_NL, IQ4_XS)];
        for (ty, timed) in cases {
            assert_eq!(rates.nearest(ty), Some(&rate(timed)), "{ty}");
        }
    }
}
