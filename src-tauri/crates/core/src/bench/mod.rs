//! Benchmarks: many tests on one loaded model.

mod check;
#[cfg(test)]
mod check_tests;
mod judge;

use std::time::{Duration, Instant, SystemTime};

pub use check::{Check, Phase};
use headroom_engine::{Backend, Model, Settings};

use crate::device::forecast;
use crate::fit::layers_without_gpu;
use crate::job::Backends;
use crate::timing::Reference;
use crate::timing::Track;
use crate::{
    AdapterInfo, Cache, Device, Headroom, Measurement, Method, ModelInfo, Monitor, Profile, Report,
    Result, Stage, Target, Test, model,
};

#[derive(Clone, Debug)]
pub struct BenchRequest {
    pub model: String,
    pub target: Target,
    pub tests: Vec<Test>,
    pub method: Method,
    /// The most prompt tokens handed to the engine at once.
    pub batch: u32,
    /// The rows of a prefill step. `None` lets the engine choose.
    pub chunk: Option<u32>,
    /// `None` is all of them.
    pub gpu_layers: Option<u32>,
    /// `None` is one for each core.
    pub threads: Option<u32>,
    pub cache: Cache,
    /// How many sequences run each test side by side.
    pub sequences: u32,
    /// A rest before each test.
    pub delay: Duration,
    /// Runs each test once more, with every kernel timed.
    pub profile: bool,
    /// Ends by comparing each test's output with the reference.
    pub check: bool,
}

/// One finished test.
#[derive(Clone, Debug)]
pub struct BenchRow {
    pub model: ModelInfo,
    /// `None` is the CPU.
    pub adapter: Option<AdapterInfo>,
    pub report: Report,
    pub started: SystemTime,
    pub measurement: Measurement,
    pub profile: Option<Profile>,
}

impl Headroom {
    /// Passes on each test as it ends, and returns the checks if they were asked for.
    pub async fn bench(
        &self,
        request: BenchRequest,
        monitor: &Monitor,
        mut on_row: impl FnMut(BenchRow) + Send + 'static,
    ) -> Result<Vec<Check>> {
        let (path, monitor) = (self.locate(&request.model, monitor).await?, monitor.clone());
        let job = move |backends: &mut Backends| {
            let model = model::open(&path)?;
            let on_cpu = request.gpu_layers == Some(0);
            let backend = if on_cpu { Backend::Cpu } else { backends.get(&request.target)? };
            let offloads = request.gpu_layers > Some(0) && request.target.device == Device::Auto;
            if offloads && matches!(backend, Backend::Cpu) {
                return Err(layers_without_gpu());
            }
            let learn_from = |row: BenchRow| {
                if request.sequences == 1 {
                    forecast::learn(
                        &backends.home,
                        &model,
                        &backend,
                        &row.report,
                        &row.measurement,
                    );
                }
                on_row(row);
            };
            run(&request, &model, &backend, &monitor, learn_from)
        };
        self.worker.run(job).await
    }
}

fn run(
    request: &BenchRequest,
    model: &Model,
    backend: &Backend,
    monitor: &Monitor,
    mut on_row: impl FnMut(BenchRow),
) -> Result<Vec<Check>> {
    let context = request.tests.iter().map(Test::end).max().unwrap_or(1);
    let batch = request.batch.max(1);
    let mut settings = Settings {
        sequences: request.sequences,
        chunk: request.chunk,
        gpu_layers: request.gpu_layers,
        threads: request.threads,
        cache: request.cache.into(),
        ..Settings::with_context(context)
    };
    if settings.max_rows() > batch {
        settings.chunk = Some(settings.chunk.map_or(batch, |chunk| chunk.min(batch)));
    }
    let session = model::load(model, backend, &settings, monitor)?;
    let mut track = Track { batch, ..Track::new(session, model, &settings, monitor) };
    for &test in &request.tests {
        rest(request.delay, monitor)?;
        let started = SystemTime::now();
        let measurement = track.measure(test, request.method)?;
        let report = track.session.report();
        let profile = if request.profile { profile(&mut track, test)? } else { None };
        let (model, adapter) = (ModelInfo::new(&request.model, model), model::adapter(backend));
        on_row(BenchRow { model, adapter, report, started, measurement, profile });
    }
    if !request.check {
        return Ok(Vec::new());
    }
    let observed = check::observe(track, model, &request.tests)?;
    let (rows, alone) = (observed.rows(), Settings::with_context(context));
    observed.judge(settings.cache, |cache| {
        let settings = Settings { cache, ..settings.clone() };
        let reference = Reference::load(model, backend, &settings, rows, monitor)?;
        Ok((Track::new(reference.session, model, &alone, monitor), reference.on_gpu))
    })
}

fn profile(track: &mut Track, test: Test) -> Result<Option<Profile>> {
    track.seek(test.depth, Stage::WarmUp, &format!("Profiling {test}"))?;
    track.session.start_profile()?;
    track.run(test, |_, _| {})?;
    Ok(track.session.finish_profile())
}

fn rest(delay: Duration, monitor: &Monitor) -> Result<()> {
    let start = Instant::now();
    while let Some(left) = delay.checked_sub(start.elapsed()) {
        monitor.check()?;
        std::thread::sleep(left.min(Duration::from_millis(50)));
    }
    Ok(())
}
