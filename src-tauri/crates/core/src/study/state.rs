//! A study as its watchers see it, and their hold on it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::Serialize;
use tokio::sync::watch;

use super::choice::{Choice, choices};
use super::{danger, record};
use crate::job::INTERVAL;
use crate::results::{RunSummary, Store};
use crate::{Headroom, Measurement, Monitor, Progress, Result};

#[derive(Clone, Debug, PartialEq, Serialize, specta::Type)]
pub struct StudyState {
    pub phase: StudyPhase,
    /// In the queue's order.
    pub runs: Vec<RunSummary>,
    pub choices: Vec<Choice>,
    /// The latest event of the running run.
    pub progress: Option<Progress>,
    /// The running run's tests so far.
    pub measurements: Vec<Measurement>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, specta::Type)]
#[serde(rename_all = "snake_case")]
pub enum StudyPhase {
    Running,
    Paused,
    /// Cancelled or killed, with runs left to resume.
    Stopped,
    Finished,
}

impl StudyState {
    /// As the store has it, and as if nothing ran.
    pub(super) fn read(store: &Store, study: &str) -> Result<Self> {
        let runs = store.runs(&record::of_study(study))?;
        let is_over = record::resumed(&runs).is_empty();
        Ok(Self {
            phase: if is_over { StudyPhase::Finished } else { StudyPhase::Stopped },
            runs: store.list(&record::of_study(study))?,
            choices: choices(&runs),
            progress: None,
            measurements: Vec::new(),
        })
    }

    fn hear(&mut self, progress: &Progress) {
        if let Some(latest) = progress.measurement.as_ref().filter(|test| !test.rates.is_empty()) {
            self.measurements.retain(|earlier| earlier.test != latest.test);
            self.measurements.push(latest.clone());
        }
        self.progress = Some(progress.clone());
    }
}

/// The reasons to pause. They are kept apart, so that a return to the app ends no pause of the user's.
#[derive(Clone, Copy, Default)]
pub(super) struct Holds {
    pub by_user: bool,
    pub in_background: bool,
}

impl Holds {
    pub fn any(self) -> bool {
        self.by_user || self.in_background
    }
}

/// Where this process runs its studies, one at a time.
#[derive(Default)]
pub(crate) struct Desk {
    pub(super) turn: tokio::sync::Mutex<()>,
    pub(super) paused: watch::Sender<bool>,
    holds: watch::Sender<Holds>,
    pub(super) state: watch::Sender<Option<StudyState>>,
    running: Mutex<Option<Monitor>>,
}

/// The running study's place at the desk.
pub(super) struct Seat {
    desk: Arc<Desk>,
    /// Keeps the desk's state up to date, besides telling the study's caller.
    pub monitor: Monitor,
}

impl Desk {
    pub(super) fn seat(self: &Arc<Self>, monitor: &Monitor) -> Seat {
        let state = self.state.clone();
        let monitor = monitor.overheard(move |progress| {
            state.send_modify(|state| state.iter_mut().for_each(|state| state.hear(progress)));
        });
        self.state.send_replace(None);
        *self.running() = Some(monitor.clone());
        Seat { desk: Arc::clone(self), monitor }
    }

    pub(super) fn running(&self) -> MutexGuard<'_, Option<Monitor>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn live_phase(&self) -> StudyPhase {
        if *self.paused.borrow() { StudyPhase::Paused } else { StudyPhase::Running }
    }

    fn show_phase(&self, phase: impl Fn(StudyPhase) -> StudyPhase) {
        let turn = |state: &mut StudyState| state.phase = phase(state.phase);
        self.state.send_modify(|state| state.iter_mut().for_each(turn));
    }
}

impl Seat {
    pub fn show(&self, state: StudyState) {
        let _running = self.desk.running();
        self.desk.state.send_replace(Some(StudyState { phase: self.desk.live_phase(), ..state }));
    }

    pub fn leave(self, state: StudyState) {
        *self.desk.running() = None;
        self.desk.state.send_replace(Some(state));
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        *self.desk.running() = None;
        self.monitor.set_paused(false);
        self.desk.paused.send_replace(false);
        self.desk.holds.send_modify(|holds| holds.by_user = false);
        self.desk.show_phase(|phase| match phase {
            StudyPhase::Finished => phase,
            _ => StudyPhase::Stopped,
        });
    }
}

impl Headroom {
    /// This launch's latest study, or else the newest that an earlier launch did not finish.
    pub async fn study_state(&self) -> Result<Option<StudyState>> {
        if let Some(state) = self.desk.state.borrow().clone() {
            return Ok(Some(state));
        }
        self.with_store(|store| {
            record::unfinished(store)?.map(|study| StudyState::read(store, &study)).transpose()
        })
        .await
    }

    /// Gives `listener` the state now and after changes, at most ten times a second. Ends only if
    /// the results can't be read.
    pub async fn follow_study(&self, mut listener: impl FnMut(Option<StudyState>)) -> Result<()> {
        let mut changes = self.desk.state.subscribe();
        changes.mark_changed();
        while changes.changed().await.is_ok() {
            listener(self.study_state().await?);
            tokio::time::sleep(INTERVAL).await;
        }
        Ok(())
    }

    /// As [`Store::delete`], and the study that is shown loses them too.
    pub async fn delete_runs(&self, ids: Vec<String>) -> Result<u32> {
        let desk = Arc::clone(&self.desk);
        self.with_store(move |store| {
            let deleted = store.delete(&ids)?;
            // A running study reads its queue again after each run.
            if let Ok(_turn) = desk.turn.try_lock() {
                let shown = desk.state.borrow().as_ref().and_then(|it| it.runs.first().cloned());
                let study = shown.and_then(|run| run.study);
                let state = study.map(|study| StudyState::read(store, &study)).transpose()?;
                desk.state.send_replace(state.filter(|state| !state.runs.is_empty()));
            }
            Ok(deleted)
        })
        .await
    }

    /// The model stays loaded, and a repetition that the pause falls in is run again.
    pub fn pause_study(&self, paused: bool) -> Result<()> {
        let is_running = self.desk.running().is_some();
        self.hold_study(|holds| holds.by_user = paused && is_running)
    }

    pub(super) fn hold_study(&self, change: impl FnOnce(&mut Holds)) -> Result<()> {
        let running = self.desk.running();
        self.desk.holds.send_modify(change);
        let Some(monitor) = running.as_ref() else { return Ok(()) };
        let paused = self.desk.holds.borrow().any();
        monitor.set_paused(paused);
        self.desk.paused.send_replace(paused);
        self.desk.show_phase(|_| self.desk.live_phase());
        danger::note_pause(self.home(), paused)
    }

    /// Returns once the running study, if any, has recorded that it was cancelled.
    pub async fn cancel_study(&self) {
        self.desk.running().iter().for_each(Monitor::cancel);
        drop(self.desk.turn.lock().await);
    }
}
