//! Keeps the work in flight short, for the driver's watchdog and for a prompt cancel.

use std::time::Duration;

use crate::plan::Cost;

/// The most work that is submitted before a wait. A wrong guess by four times still meets 250 ms.
const BURST: Duration = Duration::from_millis(60);
/// Until it has been timed, a device is taken to be as slow as a software one.
const ASSUMED_FLOPS: f64 = 5e9;
/// Prefill's smallest tile computes this many rows, however few it is given.
const LEAST_TILE_ROWS: u32 = 32;

/// What a dispatch with no product in it counts as, so that no speed is ever seen as zero.
const LEAST_WORK: u64 = 100_000;

/// A device's speed at one kind of step, as last seen.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pace {
    flops: f64,
    is_timed: bool,
}

impl Default for Pace {
    fn default() -> Self {
        Self { flops: ASSUMED_FLOPS, is_timed: false }
    }
}

impl Pace {
    /// The operations that fit in one burst.
    pub fn allowance(self) -> u64 {
        (self.flops * BURST.as_secs_f64()) as u64
    }

    /// The rows of the next prefill step: `first` until a step has been timed, and then the most
    /// whose `longest` dispatch fits a burst.
    pub fn chunk(self, first: u32, most: u32, longest: impl Fn(u32) -> u64) -> u32 {
        let mut rows = if self.is_timed { most } else { most.min(first) };
        while self.is_timed && rows / 2 >= LEAST_TILE_ROWS && longest(rows) > self.allowance() {
            rows /= 2;
        }
        rows
    }

    pub fn forecast(self, work: u64) -> Duration {
        Duration::from_secs_f64(work as f64 / self.flops)
    }

    /// A short burst is mostly overhead, which says that the device is at least so fast, no more.
    pub fn observe(&mut self, work: u64, took: Duration) {
        let seen = work as f64 / took.as_secs_f64();
        self.flops = if took < BURST / 2 { self.flops.max(seen) } else { seen };
        self.is_timed = true;
    }
}

pub(super) fn work(cost: &Cost, rows: u32, depth: u32) -> u64 {
    cost.at(if rows > 1 { rows.max(LEAST_TILE_ROWS) } else { rows }, depth).1.max(LEAST_WORK)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_burst_of_light_dispatches_leaves_a_finite_forecast() {
        let mut pace = Pace::default();
        pace.observe(work(&Cost::default(), 1, 1), Duration::from_secs(1));
        assert_eq!(pace.forecast(LEAST_WORK), Duration::from_secs(1));
    }

    #[test]
    fn chunks_start_at_the_first_size_and_then_follow_the_speed() {
        let chunk = |pace: Pace| pace.chunk(128, 512, |rows| u64::from(rows) * 100_000_000);
        let after = |milliseconds| {
            let mut pace = Pace::default();
            pace.observe(12_800_000_000, Duration::from_millis(milliseconds));
            chunk(pace)
        };
        assert_eq!(chunk(Pace::default()), 128);
        assert_eq!([1, 25, 50, 100, 5000].map(after), [512, 256, 128, 64, 32]);
        assert_eq!(Pace::default().chunk(128, 40, |_| 0), 40);
    }

    #[test]
    fn the_allowance_follows_the_device_up_and_down() {
        let mut pace = Pace::default();
        pace.observe(1_000_000_000, Duration::from_millis(1));
        assert_eq!(pace.allowance(), 60_000_000_000);
        pace.observe(1_000, Duration::from_millis(1));
        assert_eq!(pace.allowance(), 60_000_000_000, "overhead alone must not shrink bursts");
        pace.observe(60_000_000_000, Duration::from_millis(240));
        assert_eq!(pace.allowance(), 15_000_000_000);
    }
}
