use std::collections::VecDeque;
use std::time::{Duration, Instant};

use serde::Serialize;

use crate::Transfer;

/// The rate is the mean over this long.
const WINDOW: Duration = Duration::from_secs(5);
/// Samples lie at least this far apart, and a rate needs two.
const STEP: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, specta::Type)]
#[serde(rename_all = "snake_case")]
pub enum PullStage {
    /// Another pull of the same repository has the lock.
    Waiting,
    Listing,
    Downloading,
    Converting,
}

/// Where a pull stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PullProgress {
    pub stage: PullStage,
    /// Absent in a stage that has no measure.
    pub transfer: Option<Transfer>,
}

/// Works out a rate from counts. The first count is its baseline, so resumed bytes are no speed.
#[derive(Default)]
pub(super) struct Meter(VecDeque<(Instant, u64)>);

impl Meter {
    pub fn read(&mut self, now: Instant, done_bytes: u64, total_bytes: u64) -> Transfer {
        let samples = &mut self.0;
        if samples.back().is_some_and(|&(_, before)| done_bytes < before) {
            samples.clear();
        }
        if samples.back().is_none_or(|&(at, _)| now - at >= STEP) {
            samples.push_back((now, done_bytes));
        }
        while samples.get(1).is_some_and(|&(at, _)| now - at >= WINDOW) {
            samples.pop_front();
        }
        let (since, before) = samples[0];
        let rate = (done_bytes - before) as f64 / (now - since).as_secs_f64();
        let bytes_per_second = (now - since >= STEP).then_some(rate as u64);
        let left = total_bytes.saturating_sub(done_bytes);
        let seconds_left =
            bytes_per_second.filter(|&rate| rate > 0).map(|rate| left.div_ceil(rate));
        Transfer { done_bytes, total_bytes, bytes_per_second, seconds_left }
    }
}

/// Turns a pull's counts into its progress.
pub(super) struct Reporter<F> {
    listener: F,
    meter: Meter,
    last: Option<(PullStage, u64, u64)>,
}

impl<F: FnMut(PullProgress)> Reporter<F> {
    pub fn new(listener: F) -> Self {
        Self { listener, meter: Meter::default(), last: None }
    }

    /// `total` is 0 in a stage that has no measure.
    pub fn report(&mut self, stage: PullStage, done: u64, total: u64) {
        if self.last.replace((stage, done, total)).is_some_and(|(before, ..)| before != stage) {
            self.meter = Meter::default();
        }
        let transfer = (total > 0).then(|| self.meter.read(Instant::now(), done, total));
        (self.listener)(PullProgress { stage, transfer });
    }

    /// Lets the rate fall when nothing arrives.
    pub fn repeat(&mut self) {
        if let Some((stage, done, total)) = self.last.filter(|(_, done, total)| done < total) {
            self.report(stage, done, total);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_ignores_resumed_bytes_falls_in_a_stall_and_starts_over_on_a_restart() {
        let (mut meter, start) = (Meter::default(), Instant::now());
        let mut read = |second, done| {
            let transfer = meter.read(start + Duration::from_secs(second), done, 10_000);
            (transfer.bytes_per_second, transfer.seconds_left)
        };
        assert_eq!(read(0, 5000), (None, None));
        assert_eq!(read(1, 5100), (Some(100), Some(49)));
        assert_eq!(read(2, 6000), (Some(500), Some(8)));
        assert_eq!(read(7, 6000), (Some(0), None));
        assert_eq!(read(8, 0), (None, None));
        assert_eq!(read(10, 2000), (Some(1000), Some(8)));
    }
}
