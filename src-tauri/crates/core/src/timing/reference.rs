//! The session that timed kernels are judged against.

use std::time::{Duration, Instant};

use headroom_engine::spec::{Layer, Matrix, ModelSpec};
use headroom_engine::{Backend, Kernels, Model, Sampling, Session, Settings};

use crate::{AdapterKind, Monitor, Result};

const CPU_PATIENCE: Duration = Duration::from_secs(60);
const PROBE_TIME: Duration = Duration::from_millis(500);
/// Keeps the room for logits small, whatever the vocabulary.
const CHUNK: u32 = 128;

pub(crate) struct Reference {
    pub session: Session,
    /// The CPU would have needed over a minute, so the GPU's safe kernels stand in.
    pub on_gpu: bool,
}

impl Reference {
    /// A reference for the session that `backend` and `timed` make. It will fill its context once,
    /// and give logits for `logit_rows` rows.
    pub fn load(
        model: &Model,
        backend: &Backend,
        timed: &Settings,
        logit_rows: usize,
        monitor: &Monitor,
    ) -> Result<Self> {
        let settings = Settings {
            chunk: Some(CHUNK),
            all_logits: true,
            gpu_layers: timed.gpu_layers,
            kernels: Kernels::Safe,
            cache: timed.cache,
            ..Settings::with_context(timed.context)
        };
        let load = |backend| Session::load(model, backend, &settings, monitor.flag(), &mut |_| {});
        let mut cpu = load(&Backend::Cpu)?;
        let has_stand_in = timed.gpu_layers != Some(0)
            && matches!(backend, Backend::Gpu(gpu) if gpu.info().kind != AdapterKind::Software);
        if !has_stand_in
            || forecast(&mut cpu, model.spec(), timed.context, logit_rows)? <= CPU_PATIENCE
        {
            return Ok(Self { session: cpu, on_gpu: false });
        }
        drop(cpu);
        Ok(Self { session: load(backend)?, on_gpu: true })
    }
}

/// Times a few rows, after one that pages the weights in, and scales that up to the whole job.
fn forecast(
    session: &mut Session,
    spec: &ModelSpec,
    context: u32,
    logit_rows: usize,
) -> Result<Duration> {
    let mut rate = 0.0;
    for rows in [1, 16, CHUNK].map(|rows| rows.min(context)) {
        let start = Instant::now();
        session.feed(0, &vec![0; rows as usize], &Sampling::GREEDY)?;
        let taken = start.elapsed();
        rate = multiply_adds(spec, rows, 1) / taken.as_secs_f64();
        session.rewind(0, 0);
        if rows > 1 && taken > PROBE_TIME {
            break;
        }
    }
    Ok(Duration::from_secs_f64(multiply_adds(spec, context, logit_rows) / rate))
}

/// The arithmetic in filling a cache to `rows`, with logits for `logit_rows` of them.
pub(crate) fn multiply_adds(spec: &ModelSpec, rows: u32, logit_rows: usize) -> f64 {
    let products: u64 = spec.products(&spec.layers, false).iter().map(Matrix::weights).sum();
    let mixing: u64 = Layer::branches_of(&spec.layers).map(|branch| branch.mixing(rows / 2)).sum();
    f64::from(rows) * (products + mixing) as f64 + logit_rows as f64 * spec.output.weights() as f64
}
