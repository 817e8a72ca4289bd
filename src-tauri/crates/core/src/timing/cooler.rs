//! Heat slows a device as it works, so a test waits for it to cool.

use std::time::Duration;

use headroom_device::Thermal;

use crate::{Monitor, Result, Stage, Vitals};

const TICK: Duration = Duration::from_millis(100);
/// The most that one test waits in all. A device in the sun may never cool.
const PATIENCE: Duration = Duration::from_secs(300);

/// Holds one test back while the device says that it is slowing itself down.
pub(crate) struct Cooler {
    vitals: fn() -> Vitals,
    left: Duration,
}

impl Cooler {
    pub fn new(vitals: fn() -> Vitals) -> Self {
        Self { vitals, left: PATIENCE }
    }

    /// Says whether it had to wait.
    pub fn wait(&mut self, monitor: &Monitor) -> Result<bool> {
        let before = self.left;
        while !self.left.is_zero() && (self.vitals)().thermal >= Some(Thermal::Serious) {
            monitor.check()?;
            let waited = 1.0 - self.left.div_duration_f32(PATIENCE);
            monitor.report(Stage::CoolDown, "Waiting for the device to cool", waited);
            std::thread::sleep(TICK);
            self.left = self.left.saturating_sub(TICK);
        }
        Ok(self.left != before)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_that_stays_hot_is_waited_for_only_so_long() {
        let vitals = || Vitals { thermal: Some(Thermal::Critical), ..Vitals::default() };
        let (mut cooler, monitor) = (Cooler { vitals, left: TICK }, Monitor::new(|_| {}));
        assert_eq!([cooler.wait(&monitor), cooler.wait(&monitor)], [Ok(true), Ok(false)]);
        assert_eq!(Cooler::new(Vitals::default).wait(&monitor), Ok(false));
    }
}
