//! What this device is, and how much memory it can give.
//!
//! The files in `os` only gather facts. Every rule is a pure function of them, so that it can be
//! tested with the facts of any device. A fact that can't be read is `None`, never a default.

mod apple;
mod budget;
#[cfg(target_os = "linux")]
mod cgroup;
mod identity;
mod kills;
mod memory;
mod mobile;
mod os;
// The probe's own allocation gets a phone's app killed, so it is not compiled for one.
#[cfg(not(any(target_os = "ios", target_os = "android")))]
pub mod probe;
mod tier;
mod vitals;

pub use apple::{Apple, Chip, Series, Variant};
pub use budget::{Budget, Budgets, GpuFinding, Probed, Stop, Strategy};
pub use identity::{Family, Identity, free_storage};
pub use kills::{Death, MemoryKills};
pub use memory::{Allowance, Bound, resident_bytes};
pub use mobile::Handset;
pub use tier::{Advice, Tier};
pub use vitals::{Thermal, Vitals, is_metered};

pub const MIB: u64 = 1 << 20;
