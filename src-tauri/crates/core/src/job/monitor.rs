//! How a job reaches its caller, and how the caller pauses or stops it.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use headroom_engine::Cancel;

use crate::{Error, ErrorCode, Load, LoadStage, Measurement, Progress, Result, Stage, Transfer};

pub(crate) const INTERVAL: Duration = Duration::from_millis(100);

/// One job's link to its caller. Clones share it.
#[derive(Clone)]
pub struct Monitor {
    cancel: Cancel,
    /// Counts each pause and each end of one, and so is odd during a pause.
    pauses: Arc<AtomicU32>,
    /// The count of the pause that the job is to give up its model in.
    evicted_in: Arc<AtomicU32>,
    listener: Arc<dyn Fn(Progress) + Send + Sync>,
    last: Arc<Mutex<Option<(String, Instant)>>>,
}

impl Monitor {
    /// `listener` gets each label's first and last event and each repetition, and between those
    /// at most ten events a second. It is called on the job's thread, never inside a timer.
    pub fn new(listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        let (cancel, pauses, evicted_in, last) = Default::default();
        Self { cancel, pauses, evicted_in, listener: Arc::new(listener), last }
    }

    /// The same job, with `listener` hearing of it first.
    pub(crate) fn overheard(&self, listener: impl Fn(&Progress) + Send + Sync + 'static) -> Self {
        let next = Arc::clone(&self.listener);
        let both = move |progress| {
            listener(&progress);
            next(progress);
        };
        Self { listener: Arc::new(both), ..self.clone() }
    }

    /// For a part of the job that can be cancelled alone.
    pub(crate) fn part(&self) -> Self {
        Self { cancel: self.cancel.part(), ..self.clone() }
    }

    pub(crate) fn is_paused(&self) -> bool {
        self.pauses() % 2 == 1
    }

    pub(crate) fn set_paused(&self, paused: bool) {
        let turn = |count| ((count % 2 == 1) != paused).then_some(count + 1);
        self.pauses.fetch_update(Ordering::Relaxed, Ordering::Relaxed, turn).ok();
    }

    /// Changes with each pause, so that a timer can tell whether one fell inside it.
    pub(crate) fn pauses(&self) -> u32 {
        self.pauses.load(Ordering::Relaxed)
    }

    /// Makes a job that is paused now fail, and so free its model.
    pub(crate) fn evict(&self) {
        self.evicted_in.store(self.pauses(), Ordering::Relaxed);
    }

    /// Blocks for as long as the job is paused, and returns [`Self::pauses`].
    pub(crate) fn sit_out_pause(&self) -> Result<u32> {
        loop {
            match self.pauses() {
                count if count % 2 == 0 => return Ok(count),
                count if count == self.evicted_in.load(Ordering::Relaxed) => {
                    let fault = "the system asked for its memory back during a pause";
                    return Err(Error::new(ErrorCode::OutOfMemory, fault));
                }
                _ => self.check()?,
            }
            std::thread::sleep(INTERVAL);
        }
    }

    /// Does timed `work` again if a pause fell inside it.
    pub(crate) fn unbroken<T>(&self, mut work: impl FnMut() -> Result<T>) -> Result<T> {
        loop {
            let pauses = self.sit_out_pause()?;
            let done = work()?;
            if self.pauses() == pauses {
                return Ok(done);
            }
        }
    }

    /// The job ends soon after, with [`crate::ErrorCode::Cancelled`].
    pub fn cancel(&self) {
        self.cancel.cancel();
    }

    pub fn check(&self) -> Result<()> {
        Ok(self.cancel.check()?)
    }

    /// Drops `work` if the job is cancelled first.
    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let mut work = std::pin::pin!(work);
        loop {
            self.check()?;
            if let Ok(done) = tokio::time::timeout(INTERVAL, &mut work).await {
                return Ok(done);
            }
        }
    }

    pub(crate) fn flag(&self) -> &Cancel {
        &self.cancel
    }

    pub(crate) fn report(&self, stage: Stage, label: &str, fraction: f32) {
        self.send(Progress::new(stage, label, fraction));
    }

    pub(crate) fn transfer(&self, stage: Stage, label: &str, transfer: Option<Transfer>) {
        let fraction = transfer.map_or(0.0, |transfer| transfer.fraction());
        self.send(Progress { transfer, ..Progress::new(stage, label, fraction) });
    }

    pub(crate) fn load(&self, load: Load) {
        let label = match load.current {
            LoadStage::Kernels => "Choosing and testing kernels",
            LoadStage::Weights => "Loading the model",
        };
        let plain = Progress::new(Stage::Load, label, load.value);
        self.send(Progress { load: Some(load), ..plain });
    }

    fn send(&self, progress: Progress) {
        let (label, fraction) = (&progress.label, progress.fraction);
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        let recent = |(shown, at): &(String, Instant)| shown == label && at.elapsed() < INTERVAL;
        if fraction < 1.0 && last.as_ref().is_some_and(recent) {
            return;
        }
        if last.as_ref().is_none_or(|(shown, _)| shown != label) {
            tracing::info!("{label}");
        }
        *last = Some((label.to_owned(), Instant::now()));
        (self.listener)(progress);
    }

    pub(crate) fn repetition(&self, so_far: &Measurement, fraction: f32) {
        let plain = Progress::new(Stage::Repetition, &format!("Timing {}", so_far.name), fraction);
        (self.listener)(Progress { measurement: Some(so_far.clone()), ..plain });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_thinned_but_keeps_its_start_and_end() {
        let (sender, events) = std::sync::mpsc::channel();
        let monitor =
            Monitor::new(move |event| sender.send((event.label, event.fraction)).unwrap());
        (0..=10_000).for_each(|step| monitor.report(Stage::Load, "a", step as f32 / 1e4));
        monitor.report(Stage::Load, "b", f32::NAN);
        let events: Vec<_> = events.try_iter().collect();
        assert!(events.len() < 1000, "{} events", events.len());
        assert_eq!(events[0], ("a".into(), 0.0));
        assert_eq!(events[events.len() - 2..], [("a".into(), 1.0), ("b".into(), 0.0)]);
    }
}
