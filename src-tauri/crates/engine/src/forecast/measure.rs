//! Measures a device's rates with the real kernels. Each rate is the difference between two small
//! stand-ins that differ in one thing, so that all other costs cancel.

use std::time::{Duration, Instant};

use headroom_gguf::TensorType::{self, *};

use super::{Arithmetic, Rates, Work, bits_of};
use crate::footprint::GpuShape;
use crate::gpu::{AdapterKind, expected_tuning};
use crate::standin::StandIn;
use crate::{Backend, Cancel, Result, Sampling, Session, Settings, cpu};

const CONTEXT: u32 = 128;
/// A GPU that has rested takes half of this to reach its full clock.
const TIME: Duration = Duration::from_millis(1400);
const TURN: Duration = Duration::from_millis(8);
const LEAST_ROUNDS: usize = 4;
const HEAD_WIDTH: u32 = 1024;
/// In F16, several times any cache. A CPU's kernels read more slowly than a bare loop does.
const STREAMED_VOCABULARY: u32 = 96 << 10;
const LEAST_VOCABULARY: u32 = 256;
/// On a GPU each type's kernels must be compiled, so the others take the nearest one's rate.
const GPU_TYPES: [TensorType; 5] = [Q2_K, Q4_K, Q8_0, IQ2_XS, IQ4_XS];
const CPU_TYPES: [TensorType; 13] =
    [Q1_0, Q2_K, Q3_K, Q4_0, Q4_K, Q5_0, Q5_K, Q6_K, Q8_0, F16, IQ2_XS, IQ3_S, IQ4_XS];

impl Rates {
    /// Takes about two seconds, and on a GPU the time to compile its kernels.
    pub fn measure(
        backend: &Backend,
        cancel: &Cancel,
        progress: &mut dyn FnMut(f32),
    ) -> Result<Self> {
        let (gpu, types) = match backend {
            Backend::Gpu(gpu) => (Some(gpu), &GPU_TYPES[..]),
            Backend::Cpu => (None, &CPU_TYPES[..]),
        };
        let threads = cpu::threads(&Settings::with_context(1));
        let (vocabulary, width, layers) = match gpu.map(|gpu| gpu.info().kind) {
            // A large GPU needs more work for a difference to show, and to get past its cache.
            Some(AdapterKind::Discrete) => (1 << 17, 1024, 17),
            Some(_) => (1 << 14, 256, 9),
            // A megabyte or two for each thread stays in a CPU's cache.
            None => (2048 * threads.clamp(2, 12), 256, 9),
        };
        let (stacks, bare) =
            ([stack(width, 1), stack(width, layers)], head(Q4_K, LEAST_VOCABULARY));
        let heads = types.iter().map(|&ty| head(ty, vocabulary));
        let heads = heads.chain(gpu.is_none().then(|| head(F16, STREAMED_VOCABULARY)));
        let stand_ins: Vec<_> = stacks.iter().chain([&bare]).cloned().chain(heads).collect();

        // One ordinary load tunes and tests the kernels, which the others then take on trust.
        load(&bare, backend, cancel)?;
        let tuned =
            gpu.map_or(Backend::Cpu, |gpu| Backend::Gpu(gpu.with_tuning(expected_tuning(gpu))));
        let mut sessions = Vec::new();
        for stand_in in &stand_ins {
            progress(sessions.len() as f32 / (stand_ins.len() + 2) as f32);
            sessions.push(load(stand_in, &tuned, cancel)?);
        }
        let seconds = step_seconds(sessions, cancel)?;
        let streamed = f64::from(2 * HEAD_WIDTH * STREAMED_VOCABULARY) / seconds[seconds.len() - 1];
        let bandwidth = gpu.map_or(Ok(streamed), |gpu| gpu.bandwidth())?;
        progress(1.0);

        let weights = f64::from(HEAD_WIDTH) * f64::from(vocabulary - LEAST_VOCABULARY);
        let rate = |(&ty, with_head): (&TensorType, &f64)| Arithmetic {
            tensor_type: ty.to_string(),
            bits_per_weight: bits_of(ty),
            // Noise can hide a difference, and then memory is the bound.
            weights_per_second: weights / (with_head - seconds[2]).max(1e-7),
        };
        let arithmetic = types.iter().zip(&seconds[3..]).map(rate).collect();
        let rates = Self {
            bandwidth,
            step_seconds: 0.0,
            dispatch_seconds: 0.0,
            arithmetic,
            from_cache: gpu.is_none(),
        };
        // Weights that stay in the cache take no time to read.
        let small = Self {
            bandwidth: if rates.from_cache { f64::INFINITY } else { bandwidth },
            ..rates.clone()
        };
        let shape = gpu.map(GpuShape::of);
        let overhead = |index: usize| {
            let shares = Work::of(&stacks[index].spec()?, shape.as_ref(), None)?;
            let work = shares.into_iter().flatten().next().expect("an executor");
            Result::Ok((work.dispatches as f64, seconds[index] - small.streaming(&work)))
        };
        let ((few, short), (many, long)) = (overhead(0)?, overhead(1)?);
        let dispatch_seconds = ((long - short) / (many - few)).max(0.0);
        let step_seconds = (short - few * dispatch_seconds).max(0.0);
        Ok(Self { step_seconds, dispatch_seconds, ..rates })
    }
}

/// An output head of one type, behind as small a layer as there can be.
fn head(ty: TensorType, vocabulary: u32) -> StandIn {
    let types = [&[ty][..], &[Q4_K; 7]].concat();
    let tiny = StandIn::tiny("llama", &types);
    StandIn { layers: 1, width: HEAD_WIDTH, hidden: 256, vocabulary, ..tiny }
}

fn stack(width: u32, layers: u32) -> StandIn {
    let (heads, kv_heads, tiny) = (width / 64, width / 256, StandIn::tiny("llama", &[Q4_K]));
    StandIn { layers, width, heads, kv_heads, hidden: 3 * width, ..tiny }
}

/// With its kernels compiled.
fn load(stand_in: &StandIn, backend: &Backend, cancel: &Cancel) -> Result<Session> {
    let settings = Settings { chunk: Some(1), ..Settings::with_context(CONTEXT) };
    let mut session = Session::load(&stand_in.build()?, backend, &settings, cancel, &mut |_| {})?;
    step(&mut session)?;
    Ok(session)
}

/// The sessions take turns, so that a change of clock or of load touches them all alike. Each
/// one's figure is its lower quartile, since other programs only ever add time.
fn step_seconds(mut sessions: Vec<Session>, cancel: &Cancel) -> Result<Vec<f64>> {
    let (start, mut steps, mut rounds) = (Instant::now(), vec![Vec::new(); sessions.len()], 0);
    while rounds < LEAST_ROUNDS || start.elapsed() < TIME {
        for (session, steps) in sessions.iter_mut().zip(&mut steps) {
            cancel.check()?;
            let turn = Instant::now();
            steps.push(step(session)?);
            while turn.elapsed() < TURN {
                steps.push(step(session)?);
            }
        }
        rounds += 1;
    }
    let quartile = |mut steps: Vec<Duration>| {
        steps.sort_unstable();
        steps[steps.len() / 4].as_secs_f64()
    };
    Ok(steps.into_iter().map(quartile).collect())
}

fn step(session: &mut Session) -> Result<Duration> {
    if session.position(0) == CONTEXT {
        session.rewind(0, 0);
    }
    let start = Instant::now();
    session.feed(0, &[0], &Sampling::GREEDY).map(|_| start.elapsed())
}
