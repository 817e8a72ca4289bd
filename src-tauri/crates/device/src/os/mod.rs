//! One file for each OS, with the same three functions, and what only phones tell. None decides anything.

use sysinfo::{Product, System};

use crate::Apple;

#[cfg_attr(target_os = "android", path = "android.rs")]
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_vendor = "apple", path = "apple.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod this;

#[cfg(target_os = "ios")]
mod ios_network;

#[cfg(target_os = "ios")]
pub use ios_network::is_metered;
pub use this::{allowances, machine, vitals};
#[cfg(target_os = "android")]
pub use this::{death, is_metered};

#[cfg(not(any(target_os = "android", target_os = "ios")))]
pub fn is_metered() -> Option<bool> {
    None
}

#[cfg(not(target_os = "android"))]
pub fn death(_process: u32) -> Option<crate::Death> {
    None
}

pub struct Machine {
    pub model: Option<String>,
    pub architecture: String,
    pub apple: Option<Apple>,
}

impl Machine {
    fn portable() -> Self {
        Self { model: Product::name().ok(), architecture: System::cpu_arch(), apple: None }
    }
}
