//! Keeps each processor's measured rates, and corrects its forecasts by the runs that follow.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use headroom_engine::footprint::GpuShape;
use headroom_engine::forecast::{Rates, Work};
use headroom_engine::{Backend, Model, Settings, cpu};
use serde::{Deserialize, Serialize};

use crate::device::Survey;
use crate::files::write_json;
use crate::job::Backends;
use crate::{
    AdapterInfo, ErrorCode, Headroom, Measurement, Monitor, Probe, Report, Result, Stage, Strategy,
    Viewpoint, model,
};

const KEPT_RUNS: usize = 15;
/// What measuring takes at most, with room to spare.
const MEASURING_MIB: u64 = 600;

/// Not a measurement: what `tg128` should reach.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, specta::Type)]
pub struct Forecast {
    pub tokens_per_second: f64,
    /// How many finished runs have corrected it.
    pub corrected_by: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Pace {
    pub rates: Rates,
    /// Of the latest runs, the time taken over the time forecast.
    pub ratios: Vec<f64>,
}

/// The GPU's pace and the CPU's.
#[derive(Clone, Debug, Default)]
pub(crate) struct Paces(pub [Option<Pace>; 2]);

impl Paces {
    /// `None` if an executor that has work was never measured.
    pub fn forecast(&self, shares: &[Option<Work>; 2]) -> Option<Forecast> {
        let (mut seconds, mut corrected_by) = (0.0, 0);
        for (work, pace) in shares.iter().zip(&self.0) {
            if let Some(work) = work {
                let Pace { rates, ratios } = pace.as_ref()?;
                seconds += rates.seconds(work) * median(ratios.clone()).unwrap_or(1.0);
                corrected_by += ratios.len() as u32;
            }
        }
        Some(Forecast { tokens_per_second: seconds.recip(), corrected_by })
    }
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

/// A cache: whatever can't be read is measured again, and a failure to write loses only time.
struct Store {
    path: PathBuf,
    paces: BTreeMap<String, Pace>,
}

impl Store {
    fn path(home: &Path) -> PathBuf {
        home.join("cache").join(concat!("rates-", env!("CARGO_PKG_VERSION"), ".json"))
    }

    fn open(home: &Path) -> Self {
        let path = Self::path(home);
        let paces = std::fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Self { path, paces: paces.unwrap_or_default() }
    }

    fn save(&self) {
        if let Err(error) = write_json(&self.path, &self.paces) {
            tracing::warn!(%error, "the measured rates can't be kept");
        }
    }
}

fn key(gpu: Option<(&AdapterInfo, &GpuShape)>) -> String {
    match gpu {
        Some((AdapterInfo { name, backend, driver, .. }, shape)) => {
            format!("{name}; {backend}; {driver}; {}", shape.limits.binding_bytes)
        }
        None => format!("CPU; {} threads", default_threads()),
    }
}

fn default_threads() -> u32 {
    cpu::threads(&Settings::with_context(1))
}

impl Headroom {
    /// Forgets the measured rates and their corrections, so that the next forecast measures again.
    pub fn forget_rates(&self) -> Result<()> {
        match std::fs::remove_file(Store::path(self.home())) {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// This device's speeds say nothing of another's, which therefore has none.
    pub(crate) async fn paces(
        &self,
        viewpoint: &Viewpoint,
        survey: &Survey,
        monitor: &Monitor,
    ) -> Result<Paces> {
        if viewpoint.handset.is_some() {
            return Ok(Paces::default());
        }
        let budget = &survey.capacity.budget;
        let is_unified = budget.strategy == Strategy::Unified;
        let gpu = survey.adapter.as_ref().zip(survey.gpu.as_ref());
        let keys =
            [gpu.map(|gpu| key(Some(gpu))), (gpu.is_none() || !is_unified).then(|| key(None))];
        let room = [budget.gpu_mib, if is_unified { budget.gpu_mib } else { budget.host_mib }];
        let mut paces = Paces::default();
        for (index, key) in keys.into_iter().enumerate() {
            let Some(key) = key else { continue };
            let stored = Store::open(self.home()).paces.remove(&key);
            if stored.is_some() || viewpoint.probe == Probe::Never || room[index] < MEASURING_MIB {
                paces.0[index] = stored;
                continue;
            }
            let (target, monitor) = (viewpoint.target.clone(), monitor.clone());
            let job = move |backends: &mut Backends| {
                let backend = if index == 0 { backends.get(&target)? } else { Backend::Cpu };
                measure(&backends.home, key, &backend, &monitor)
            };
            match self.worker.run(job).await {
                Ok(pace) => paces.0[index] = Some(pace),
                Err(error) if error.code == ErrorCode::Cancelled => return Err(error),
                Err(error) => tracing::warn!(%error, "there will be no forecast"),
            }
        }
        Ok(paces)
    }
}

fn measure(home: &Path, key: String, backend: &Backend, monitor: &Monitor) -> Result<Pace> {
    let _span = tracing::info_span!("measure rates").entered();
    let mut store = Store::open(home);
    // Another caller may have been ahead in the queue.
    if let Some(pace) = store.paces.get(&key) {
        return Ok(pace.clone());
    }
    let mut report = |done| monitor.report(Stage::WarmUp, "Measuring this device's speed", done);
    let pace =
        Pace { rates: Rates::measure(backend, monitor.flag(), &mut report)?, ratios: vec![] };
    store.paces.insert(key, pace.clone());
    store.save();
    Ok(pace)
}

/// Corrects later forecasts by a run of one sequence, if it timed what they forecast. Measures nothing.
pub(crate) fn learn(
    home: &Path,
    model: &Model,
    backend: &Backend,
    report: &Report,
    run: &Measurement,
) {
    let on_one = report.gpu_layers == report.layers
        || (report.gpu_layers == 0 && report.threads == Some(default_threads()));
    let is_decode =
        run.test.prompt == 0 && run.test.depth == 0 && report.cache == Default::default();
    if !(on_one
        && is_decode
        && (32..=256).contains(&run.test.generated)
        && report.fallback.is_none())
    {
        return;
    }
    let shape = match backend {
        Backend::Gpu(gpu) if report.gpu_layers > 0 => Some(GpuShape::of(gpu)),
        _ => None,
    };
    let mut store = Store::open(home);
    let pace = store.paces.get_mut(&key(model::adapter(backend).as_ref().zip(shape.as_ref())));
    let Some(pace) = pace else { return };
    let shares = Work::of(model.spec(), shape.as_ref(), None).unwrap_or_default();
    let forecast: f64 = shares.iter().flatten().map(|work| pace.rates.seconds(work)).sum();
    pace.ratios.insert(0, (run.tokens_per_second * forecast).recip());
    pace.ratios.truncate(KEPT_RUNS);
    store.save();
}
