//! The speeds that another device measured, which are all that can be said of its speed here.

use std::collections::HashMap;

use super::ImportedSpeed;
use crate::results::{Filter, Run, RunModel, RunStatus, word};
use crate::{Handset, Headroom, Viewpoint};

/// By `name:variant` in lower case.
#[derive(Default)]
pub(super) struct ImportedSpeeds(HashMap<String, ImportedSpeed>);

impl ImportedSpeeds {
    fn new(newest_first: Vec<Run>, handset: Handset) -> Self {
        let mut speeds = HashMap::new();
        // A study that also timed the CPU has two runs, and the device would use its GPU.
        let (on_gpu, on_cpu): (Vec<_>, Vec<_>) =
            newest_first.into_iter().partition(|run| run.device.gpu.is_some());
        for run in on_gpu.iter().chain(&on_cpu) {
            if let Some(speed) = speed_of(run, handset) {
                speeds.entry(key(&run.model)).or_insert(speed);
            }
        }
        Self(speeds)
    }

    pub fn of(&self, model: &str) -> Option<ImportedSpeed> {
        self.0.get(&key(&RunModel::named(model))).cloned()
    }
}

fn key(model: &RunModel) -> String {
    model.library_name().to_lowercase()
}

fn speed_of(run: &Run, handset: Handset) -> Option<ImportedSpeed> {
    let device = &run.device;
    let size = Handset { ram_bytes: device.ram_bytes, ..handset }.nominal_gb();
    let is_such = device.family == Some(word(handset.family))
        && handset.nominal_gb().is_none_or(|wanted| size == Some(wanted));
    let decode = run.tests.iter().find(|test| test.prompt == 0 && test.depth == 0)?;
    let name = device.model.as_deref().or(device.family.as_deref())?;
    (is_such && run.valid == Some(true)).then(|| ImportedSpeed {
        tokens_per_second: decode.tokens_per_second,
        device: format!("{name} ({})", device.backend.as_deref().unwrap_or("unknown")),
        run: run.id.clone(),
    })
}

impl Headroom {
    /// None for this device, and none if the results can't be read: a verdict does without them.
    pub(super) async fn imported_speeds(&self, viewpoint: &Viewpoint) -> ImportedSpeeds {
        let Some(handset) = viewpoint.handset else { return ImportedSpeeds::default() };
        let filter = Filter {
            imported: Some(true),
            status: Some(RunStatus::Done),
            device: Some(word(handset.family)),
            ..Filter::default()
        };
        let runs = self.with_store(move |store| store.runs(&filter)).await;
        let runs = runs.inspect_err(|error| tracing::warn!(%error, "no imported speeds"));
        ImportedSpeeds::new(runs.unwrap_or_default(), handset)
    }
}
