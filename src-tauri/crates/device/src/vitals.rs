//! What changes from minute to minute, and changes speeds with it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, specta::Type)]
pub struct Vitals {
    pub thermal: Option<Thermal>,
    /// Whether the OS is saving power.
    pub low_power: Option<bool>,
    pub on_battery: Option<bool>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, specta::Type,
)]
#[serde(rename_all = "snake_case")]
pub enum Thermal {
    Nominal,
    Fair,
    /// The device is slowing itself down.
    Serious,
    Critical,
}

impl Vitals {
    pub fn read() -> Self {
        crate::os::vitals()
    }
}

/// Whether a phone or tablet is on mobile data, a hotspot or a network marked to save data.
/// A desktop is not asked.
pub fn is_metered() -> Option<bool> {
    crate::os::is_metered()
}

impl Thermal {
    /// From `NSProcessInfo.thermalState`.
    pub fn of_apple(state: isize) -> Option<Self> {
        let states = [Self::Nominal, Self::Fair, Self::Serious, Self::Critical];
        states.get(usize::try_from(state).ok()?).copied()
    }

    /// From `PowerManager.getCurrentThermalStatus`.
    pub fn of_android(status: i32) -> Option<Self> {
        match status {
            0 => Some(Self::Nominal),
            1 | 2 => Some(Self::Fair),
            3 => Some(Self::Serious),
            4..=6 => Some(Self::Critical),
            _ => None,
        }
    }

    /// From a Linux thermal zone's temperature and one of its trip points, in thousandths of a degree.
    pub fn of_linux(temperature: i64, trip_type: &str, trip: i64) -> Option<Self> {
        // Firmware gives a trip point that is off as zero or less.
        let margin = (trip > 0).then_some(trip - temperature)?;
        match (trip_type, margin) {
            ("hot" | "critical", ..=5_000) => Some(Self::Critical),
            ("passive", ..=0) => Some(Self::Serious),
            ("passive", ..=10_000) | ("hot" | "critical", ..=15_000) => Some(Self::Fair),
            ("passive" | "hot" | "critical", _) => Some(Self::Nominal),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Thermal::{self, *};

    #[test]
    fn each_scale_maps_onto_one() {
        let apple = [None, Some(Nominal), Some(Fair), Some(Serious), Some(Critical), None];
        assert_eq!([-1, 0, 1, 2, 3, 4].map(Thermal::of_apple), apple);
        assert_eq!([-1, 0, 2, 3, 6, 7].map(Thermal::of_android), apple);
        let linux = [("passive", 0), ("passive", 95), ("passive", 85), ("passive", 80)];
        let linux = linux.into_iter().chain([("critical", 85), ("active", 50)]);
        assert!(linux.map(|(kind, at)| Thermal::of_linux(80_000, kind, at * 1000)).eq(apple));
    }
}
