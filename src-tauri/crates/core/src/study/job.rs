//! One run on the engine thread, saved as it goes.

use std::io::Read;
use std::path::{Path, PathBuf};

use headroom_engine::Kernels;
use headroom_gguf::Gguf;
use ring::digest::{Context, SHA256};

use super::cache::{References, hex};
use super::danger::Danger;
use super::run::Study;
use super::{StudyOptions, StudyResult};
use crate::device::forecast;
use crate::job::Backends;
use crate::results::{Run, RunDevice, Store};
use crate::{Identity, MemoryPlan, ModelInfo, Monitor, Result, Stage, model};

pub(super) struct Job {
    pub run: Run,
    pub path: PathBuf,
    pub options: StudyOptions,
    /// What the fast kernels got wrong, if this is the second try.
    pub fault: Option<String>,
}

impl Job {
    pub fn run(self, backends: &mut Backends, monitor: Monitor) -> Result<StudyResult> {
        let Self { mut run, path, options, fault } = self;
        let (home, name) = (backends.home.clone(), run.request.clone().unwrap_or_default().model);
        let (store, backend) = (Store::new(&home), backends.get(&options.target)?);
        run.device = RunDevice::new(&Identity::read(&home), model::adapter(&backend).as_ref());
        // A job that timed out must not write over the record of that.
        let save = |run: &Run| monitor.check().and_then(|()| store.save(run));
        save(&run)?;

        let at_rest = headroom_device::resident_bytes();
        let model = model::open(&path)?;
        run.model.observe(&ModelInfo::new(&name, &model));
        let safe = run.settings.safe_kernels == Some(true);
        let kernels = if safe { Kernels::Safe } else { Kernels::Fast };
        let study = Study::new(&name, &model, &backend, &options, &monitor)?;
        let layout = study.lay_out(backends, kernels)?;
        let hash = hash(&path, model.file().size(), &monitor)?;
        let references = References::new(&home, &hash);
        run.model.sha256 = Some(hash);
        let MemoryPlan { weights_bytes, cache_bytes, scratch_bytes, .. } = layout.plan;
        run.planned_bytes = Some(weights_bytes + cache_bytes + scratch_bytes);
        run.planned_total_bytes = Some(layout.plan.total_bytes);
        run.settings.context = Some(layout.settings.context);
        run.settings.sequences = Some(layout.settings.sequences);
        run.settings.safe_kernels = Some(safe);
        run.settings.webgpu_limits = Some(options.target.webgpu_limits);
        save(&run)?;

        let is_mobile = backends.device.family.is_mobile();
        let _noted = Danger::new(&layout.plan, &layout.budgets, is_mobile).note(&home, &run.id)?;
        let timed = &model;
        #[cfg(test)]
        let timed = &super::tests::as_the_kernels_see_it(timed, &path, kernels);
        let mut result = study.run(timed, layout, at_rest, backends, &references)?;
        if let Some(fault) = fault {
            result.report.fallback = Some(format!("the fast kernels gave wrong output: {fault}"));
        }
        for test in result.measurements.iter().filter(|_| result.valid) {
            forecast::learn(&home, &model, &backend, &result.report, test);
        }
        Ok(result)
    }
}

/// Of the file, or of its shards end to end. It is read and not mapped, to stay out of the peak.
fn hash(path: &Path, bytes: u64, monitor: &Monitor) -> Result<String> {
    let (mut hash, mut piece, mut done) = (Context::new(&SHA256), vec![0; 1 << 20], 0);
    for shard in Gguf::paths(path) {
        let mut file = std::fs::File::open(shard)?;
        while let count @ 1.. = file.read(&mut piece)? {
            monitor.check()?;
            monitor.report(Stage::Load, "Hashing the model's file", done as f32 / bytes as f32);
            hash.update(&piece[..count]);
            done += count;
        }
    }
    Ok(hex(hash))
}
