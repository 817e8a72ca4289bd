//! The budgets of phones and tablets, which come from a table and never from a probe.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Budget, Budgets, Family, MIB, Strategy};

const GIB: u64 = 1 << 30;
/// The sizes that devices are sold with. The OS reports somewhat less.
const NOMINAL_GB: [u64; 8] = [1, 2, 3, 4, 6, 8, 12, 16];
const MOST_PERCENT_OF_RAM: u64 = 40;

/// A phone or tablet to plan for, written `iphone`, `ipad` or `android`, with an optional `:RAM_GB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, specta::Type)]
pub struct Handset {
    pub family: Family,
    pub ram_bytes: Option<u64>,
}

impl Handset {
    /// `available` is what the OS reports without any allocation, and can only lower a row.
    pub fn budgets(&self, available: Option<u64>) -> Budgets {
        // The host's MiB, and the GPU's from each nominal size on.
        let (host, rows) = match self.family {
            Family::Ipad => (1500, [(0, 1500), (6, 2000), (8, 3000), (12, 5000)]),
            Family::Android => (800, [(0, 1500), (8, 2200), (12, 3500), (16, 5000)]),
            Family::Iphone | Family::Desktop => (450, [(0, 700), (6, 2000), (8, 2800), (12, 4200)]),
        };
        let row = rows.iter().rposition(|row| row.0 <= self.nominal_gb().unwrap_or(0)).unwrap_or(0);
        let budget = |mib: u64| {
            let source = format!("The fixed figure for {self}");
            let most = self.ram_bytes.map_or(mib, |ram| ram / MIB * MOST_PERCENT_OF_RAM / 100);
            Budget { mib, source }.at_most(most, "40% of RAM")
        };
        let mut budgets = Budgets::new(budget(rows[row].1), budget(host), Strategy::Unified);
        budgets.charges_file_size = row == 0;
        budgets.share(available)
    }

    /// The RAM that it was sold with.
    pub fn nominal_gb(&self) -> Option<u64> {
        let reported = self.ram_bytes?.div_ceil(GIB);
        Some(NOMINAL_GB.into_iter().find(|&size| size >= reported).unwrap_or(reported))
    }
}

impl fmt::Display for Handset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.family {
            Family::Ipad => "an iPad",
            Family::Android => "an Android device",
            Family::Iphone | Family::Desktop => "an iPhone",
        })?;
        match self.nominal_gb() {
            Some(size) => write!(f, " with {size} GB"),
            None => f.write_str(" of unknown RAM"),
        }
    }
}

impl FromStr for Handset {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, ram) = text.split_once(':').map_or((text, None), |(name, gb)| (name, Some(gb)));
        let family = match &*name.to_lowercase() {
            "iphone" => Family::Iphone,
            "ipad" => Family::Ipad,
            "android" => Family::Android,
            _ => return Err("use iphone, ipad or android, with an optional :RAM_GB"),
        };
        let bytes = |gb: &str| match gb.parse::<f64>() {
            Ok(gb @ 0.5..=128.0) => Ok((gb * GIB as f64) as u64),
            _ => Err("give the RAM as a number of GB from 0.5 to 128, as in iphone:6"),
        };
        Ok(Self { family, ram_bytes: ram.map(bytes).transpose()? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(name: &str, available_mib: Option<u64>) -> (u64, u64, bool) {
        let budgets = name.parse::<Handset>().unwrap().budgets(available_mib.map(|mib| mib * MIB));
        (budgets.gpu_mib, budgets.host_mib, budgets.charges_file_size)
    }

    #[test]
    fn every_row_and_boundary() {
        let cases = [
            ("iphone", 700, 450, true),
            ("iphone:1", 409, 409, true),
            ("iphone:3.7", 700, 450, true),
            ("iphone:4", 700, 450, true),
            ("iphone:4.1", 1679, 450, false),
            ("iphone:5.5", 2000, 450, false),
            ("iphone:6", 2000, 450, false),
            ("iphone:7.4", 2800, 450, false),
            ("iphone:8", 2800, 450, false),
            ("iphone:11.2", 4200, 450, false),
            ("iphone:32", 4200, 450, false),
            ("ipad", 1500, 1500, true),
            ("ipad:3", 1228, 1228, true),
            ("ipad:4", 1500, 1500, true),
            ("ipad:6", 2000, 1500, false),
            ("ipad:8", 3000, 1500, false),
            ("ipad:12", 4915, 1500, false),
            ("ipad:16", 5000, 1500, false),
            ("android", 1500, 800, true),
            ("android:2", 819, 800, true),
            ("android:6", 1500, 800, true),
            ("android:6.9", 2200, 800, false),
            ("android:8", 2200, 800, false),
            ("android:10.8", 3500, 800, false),
            ("android:12", 3500, 800, false),
            ("android:14.8", 5000, 800, false),
            ("android:24", 5000, 800, false),
        ];
        for (name, gpu, host, charged) in cases {
            assert_eq!(row(name, None), (gpu, host, charged), "{name}");
        }
    }

    #[test]
    fn the_os_can_only_lower_a_row() {
        assert_eq!(row("iphone:6", Some(9000)), (2000, 450, false));
        assert_eq!(row("iphone:6", Some(2450)), (2000, 450, false));
        assert_eq!(row("iphone:6", Some(2449)), (1999, 450, false));
        assert_eq!(row("ipad:6", Some(3000)), (2000, 1000, false));
        assert_eq!(row("ipad:6", Some(2000)), (1488, 512, false));
        assert_eq!(row("android:8", Some(300)), (0, 300, false));
    }

    #[test]
    fn nonsense_is_refused() {
        for name in ["", "desktop", "iphone:", "ipad:0", "ipad:NaN", "android:8GB", "ipad:1e9"] {
            assert!(name.parse::<Handset>().is_err(), "{name}");
        }
    }
}
