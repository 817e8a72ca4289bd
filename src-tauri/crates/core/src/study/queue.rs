//! Works through a study's runs. One failure never stops the queue.

use std::path::PathBuf;

use super::plan::refusal;
use super::presence::unspoiled;
use super::record::on_hub;
use super::state::{Seat, StudyState};
use super::watchdog::watched;
use super::{STARTER_MODEL, StudyOptions, StudyPlan, StudyResult, job, record};
use crate::library::{Catalogue, ModelRef, outside};
use crate::results::{FailureKind, Run, RunModel, RunStatus, Store};
use crate::{Choice, Error, ErrorCode, Headroom, Monitor, Probe, Result, Viewpoint};

/// A study that has no run left.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Studied {
    pub runs: Vec<Run>,
    pub choices: Vec<Choice>,
}

impl Headroom {
    /// `on_run` gets each run as it ends. Only a cancellation, results that can't be saved, or a
    /// download that must be asked for is an error.
    pub async fn study(
        &self,
        plan: &StudyPlan,
        monitor: &Monitor,
        on_run: impl FnMut(&Run, Result<StudyResult>),
    ) -> Result<Studied> {
        let mut queue = record::queue(plan);
        self.ask_if_metered(&queue)?;
        self.work(move |store| store.add_study(&mut queue), monitor, on_run).await
    }

    /// Goes on with the newest study that was cancelled or killed.
    pub async fn resume_study(
        &self,
        monitor: &Monitor,
        on_run: impl FnMut(&Run, Result<StudyResult>),
    ) -> Result<Studied> {
        let this = self.clone();
        let requeue = move |store: &Store| {
            let study = record::unfinished(store)?
                .ok_or_else(|| Error::invalid("no study is unfinished. Start a new one"))?;
            let left = record::resumed(&store.runs(&record::of_study(&study))?);
            this.ask_if_metered(&left)?;
            left.iter().try_for_each(|run| store.save(run))?;
            Ok(study)
        };
        self.work(requeue, monitor, on_run).await
    }

    async fn work(
        &self,
        enqueue: impl FnOnce(&Store) -> Result<String> + Send + 'static,
        monitor: &Monitor,
        mut on_run: impl FnMut(&Run, Result<StudyResult>),
    ) -> Result<Studied> {
        monitor.check()?;
        let _turn = self.desk.turn.try_lock().map_err(|_| {
            let fault = "a study is already running. Wait for it, or cancel it";
            Error::invalid(fault)
        })?;
        let this = self.clone();
        let open = move |store: &Store| {
            let claim = store.claim()?;
            this.learn_from_kills()?;
            this.hold_study(|_| {})?;
            Ok((claim, enqueue(store)?))
        };
        let seat = self.desk.seat(monitor);
        let (_claim, study) = self.with_store(open).await?;
        let mut question = None;
        loop {
            let (runs, state) = self.read(&study).await?;
            let next = record::next(&runs);
            let ask_again =
                |question| self.ask_if_metered(&record::resumed(&runs)).and(Err(question));
            let go_on = monitor.check().and_then(|()| question.take().map_or(Ok(()), ask_again));
            if go_on.is_ok()
                && let Err(error) = self.library.end_loans(next.and_then(on_hub).as_ref()).await
            {
                tracing::warn!(%error, "a study's download was not removed");
            }
            let Some(next) = next.filter(|_| go_on.is_ok()) else {
                let choices = state.choices.clone();
                seat.leave(state);
                return go_on.map(|()| Studied { runs, choices });
            };
            match self.attempt(next.clone(), &runs, &seat).await? {
                (_, Err(error)) if error.code == ErrorCode::Metered => question = Some(error),
                (run, _) if run.status == RunStatus::Cancelled => {}
                (run, outcome) => on_run(&run, outcome),
            }
        }
    }

    async fn read(&self, study: &str) -> Result<(Vec<Run>, StudyState)> {
        let study = study.to_owned();
        self.with_store(move |store| {
            Ok((store.runs(&record::of_study(&study))?, StudyState::read(store, &study)?))
        })
        .await
    }

    async fn attempt(
        &self,
        mut run: Run,
        queue: &[Run],
        seat: &Seat,
    ) -> Result<(Run, Result<StudyResult>)> {
        run.start();
        let (saved, study) = (run.clone(), run.study.clone().unwrap_or_default());
        let start =
            move |store: &Store| store.save(&saved).and_then(|()| StudyState::read(store, &study));
        seat.show(self.with_store(start).await?);

        let was_wrong =
            |it: &&Run| it.place == run.place && it.failure == Some(FailureKind::WrongOutput);
        let fault = queue.iter().find(was_wrong).and_then(|wrong| wrong.reason.clone());
        let measure = || self.measure(run.clone(), fault.clone(), &seat.monitor);
        let outcome = unspoiled(&seat.monitor, measure).await;
        self.with_store(move |store| {
            // The job has saved what it learned on the way.
            let mut run = record::find(store, &run.id)?.unwrap_or(run);
            match &outcome {
                Ok(result) => record::observe(&mut run, result),
                Err(error) => record::fail(&mut run, error),
            }
            store.save(&run)?;
            if run.valid == Some(false) && run.settings.safe_kernels != Some(true) {
                let mut retry = record::again(&run);
                retry.settings.safe_kernels = Some(true);
                store.save(&retry)?;
            }
            Ok((run, outcome))
        })
        .await
    }

    /// `fault` is what the fast kernels got wrong, if this is the second try.
    async fn measure(
        &self,
        mut run: Run,
        fault: Option<String>,
        monitor: &Monitor,
    ) -> Result<StudyResult> {
        let request = run.request.clone().unwrap_or_default();
        let options = record::options(&request)?;
        let fetch = || self.fetch(&request.model, &options, monitor);
        let path = monitor.unless_cancelled(outside(&self.desk.paused, fetch)).await??;
        // A name with no variant stands for whichever the library has, or has just fetched.
        if on_hub(&run).is_some() {
            let mut stored = self.library.storage().entries.into_iter();
            if let Some(entry) = stored.find(|entry| entry.path.as_ref() == Some(&path)) {
                run.model = RunModel::named(&entry.name);
            }
        }
        let patience = self.patience * options.scale();
        let job = job::Job { run, path, options, fault };
        let _quiet = self.library.hold_downloads();
        watched(&self.worker, monitor, patience, |backends, monitor| job.run(backends, monitor))
            .await
    }

    /// Downloads nothing that could not run. A phone has no room for a whole study's files, so it
    /// only borrows them, but for the starter, which the next quick study needs.
    async fn fetch(
        &self,
        model: &str,
        options: &StudyOptions,
        monitor: &Monitor,
    ) -> Result<PathBuf> {
        if model != STARTER_MODEL && !self.is_stored(model) {
            let target = options.target.clone();
            let viewpoint = Viewpoint { handset: None, target, probe: Probe::Never };
            let found = self.fit(model, options.least_fit(), &viewpoint, monitor);
            refusal(&found.await?.fit).map_or(Ok(()), Err)?;
            if let (ModelRef::Hub(model), true) = (ModelRef::from(model), self.is_mobile().await?) {
                self.library.lend(&model)?;
            }
        }
        self.locate(model, monitor).await
    }

    /// Asks once for all that `runs` would download.
    fn ask_if_metered(&self, runs: &[Run]) -> Result<()> {
        let mut missing = Vec::new();
        for model in runs.iter().filter(|run| run.status == RunStatus::Queued).filter_map(on_hub) {
            if !missing.contains(&model) && !self.is_stored(&model.to_string()) {
                missing.push(model);
            }
        }
        let listed = |model| Catalogue::get().download_bytes(model);
        let bytes = missing.iter().map(listed).sum::<Option<u64>>().unwrap_or(0);
        Ok(self.library.ask_if_metered(missing, bytes)?)
    }
}
