//! Loads and runs a model, to set what it really takes beside its plan.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use headroom_device::resident_bytes;
use headroom_engine::gpu::Usage;
use headroom_engine::{Backend, Sampling};
use headroom_text::Tokenizer;
use serde::Serialize;

use super::{FitOptions, Room};
use crate::job::Backends;
use crate::timing::random_tokens;
use crate::{Headroom, Monitor, Report, Result, Stage, Target, model};

const REPLY_TOKENS: u32 = 8;

/// What was not observed is `None`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Trial {
    pub report: Report,
    /// What the GPU's driver counted against this process after the reply, over the start.
    pub driver_growth_bytes: Option<u64>,
    /// The same, once the model was freed.
    pub driver_left_bytes: Option<u64>,
    /// How far the process's resident memory rose, mapped weights included.
    pub process_growth_bytes: Option<u64>,
}

impl Headroom {
    /// Loads the model as a chat would, reads one full chunk of a prompt and replies.
    pub async fn trial(
        &self,
        name: &str,
        options: FitOptions,
        target: Target,
        monitor: &Monitor,
    ) -> Result<Trial> {
        let (path, monitor) = (self.locate(name, monitor).await?, monitor.clone());
        let job = move |backends: &mut Backends| {
            let backend = backends.get(&target)?;
            let usage = || match &backend {
                Backend::Gpu(gpu) => gpu.usage(),
                Backend::Cpu => Usage::default(),
            };
            let before = usage().used_bytes;
            let growth = || Some(usage().used_bytes?.saturating_sub(before?));
            let (outcome, process_growth_bytes) = with_peak_growth(|| {
                let model = model::open(&path)?;
                let settings = Room::find(backends, &target)?.admit(&model, options, false)?;
                let _tokenizer = Tokenizer::from_metadata(&model.file().header().metadata);
                let mut session = model::load(&model, &backend, &settings, &monitor)?;
                monitor.report(Stage::Generation, "Running the model", 0.0);
                let rows = settings.max_rows().min(settings.context.saturating_sub(REPLY_TOKENS));
                let prompt = random_tokens(0, rows.max(1), model.spec().vocabulary());
                let go_on = &mut |_| ControlFlow::Continue(());
                session.generate(&prompt, REPLY_TOKENS, &Sampling::default(), go_on)?;
                Result::Ok((session.report(), growth()))
            });
            let (report, driver_growth_bytes) = outcome?;
            Ok(Trial {
                report,
                driver_growth_bytes,
                driver_left_bytes: growth(),
                process_growth_bytes,
            })
        };
        self.worker.run(job).await
    }
}

fn with_peak_growth<T>(work: impl FnOnce() -> T) -> (T, Option<u64>) {
    /// Stops the watcher even if the work panics.
    struct Done<'a>(&'a AtomicBool);
    impl Drop for Done<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }

    let (start, done) = (resident_bytes(), AtomicBool::new(false));
    std::thread::scope(|scope| {
        let watcher = scope.spawn(|| {
            let mut peak = start;
            while !done.load(Ordering::Relaxed) {
                peak = peak.max(resident_bytes());
                std::thread::sleep(Duration::from_millis(2));
            }
            Some(peak? - start?)
        });
        let outcome = (Done(&done), work()).1;
        (outcome, watcher.join().ok().flatten())
    })
}
