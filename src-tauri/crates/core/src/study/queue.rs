//! Works through a study's runs. One failure never stops the queue.

use std::path::PathBuf;

use super::plan::refusal;
use super::presence::unspoiled;
use super::state::{Seat, StudyState};
use super::{STARTER_MODEL, StudyOptions, StudyPlan, StudyResult, job, record};
use crate::library::{ModelRef, outside};
use crate::results::{FailureKind, Run, RunStatus, Store};
use crate::{Choice, Error, ErrorCode, Headroom, Monitor, Probe, Result, Viewpoint};

/// A study that has no run left.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Studied {
    pub runs: Vec<Run>,
    pub choices: Vec<Choice>,
}

impl Headroom {
    /// `on_run` gets each run as it ends. Only a cancellation, or results that can't be saved, is
    /// an error.
    pub async fn study(
        &self,
        plan: &StudyPlan,
        monitor: &Monitor,
        on_run: impl FnMut(&Run, Result<StudyResult>),
    ) -> Result<Studied> {
        let mut queue = record::queue(plan);
        self.work(move |store| store.add_study(&mut queue), monitor, on_run).await
    }

    /// Goes on with the newest study that was cancelled or killed.
    pub async fn resume_study(
        &self,
        monitor: &Monitor,
        on_run: impl FnMut(&Run, Result<StudyResult>),
    ) -> Result<Studied> {
        let requeue = |store: &Store| {
            let study = record::unfinished(store)?.ok_or_else(|| {
                Error::new(ErrorCode::InvalidRequest, "no study is unfinished. Start a new one")
            })?;
            let left = record::resumed(&store.runs(&record::of_study(&study))?);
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
            Error::new(ErrorCode::InvalidRequest, fault)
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
        let mut fetched = Vec::new();
        loop {
            let (runs, state) = self.read(&study).await?;
            let next = record::next(&runs);
            if monitor.check().is_ok() {
                self.remove_fetched(&mut fetched, next).await;
            }
            let Some(next) = next.filter(|_| monitor.check().is_ok()) else {
                let choices = state.choices.clone();
                seat.leave(state);
                return monitor.check().map(|()| Studied { runs, choices });
            };
            let model = next.request.clone().unwrap_or_default().model;
            fetched.extend((!self.is_stored(&model)).then_some(model));
            let (run, outcome) = self.attempt(next.clone(), &runs, &seat).await?;
            if run.status != RunStatus::Cancelled {
                on_run(&run, outcome);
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
        run: Run,
        fault: Option<String>,
        monitor: &Monitor,
    ) -> Result<StudyResult> {
        let request = run.request.clone().unwrap_or_default();
        let options = record::options(&request)?;
        let fetch = || self.fetch(&request.model, &options, monitor);
        let path = monitor.unless_cancelled(outside(&self.desk.paused, fetch)).await??;
        let job = job::Job { run, path, options, fault, monitor: monitor.clone() };
        let _quiet = self.library.hold_downloads();
        self.worker.run(move |backends| job.run(backends)).await
    }

    /// Downloads nothing that could not run.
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
        }
        self.locate(model, monitor).await
    }

    /// A phone has no room for a whole study's files. The starter stays, for the next quick study.
    async fn remove_fetched(&self, fetched: &mut Vec<String>, next: Option<&Run>) {
        let wanted = next.and_then(|run| run.request.as_ref()).map(|request| &request.model);
        let spent: Vec<_> = fetched.extract_if(.., |model| Some(&*model) != wanted).collect();
        for model in spent.iter().filter(|model| *model != STARTER_MODEL) {
            if let (ModelRef::Hub(name), Ok(true)) =
                (ModelRef::from(&**model), self.is_mobile().await)
                && let Err(error) = self.library.remove(&ModelRef::Hub(name)).await
            {
                tracing::info!(%error, "a study's download was not removed");
            }
        }
    }
}
