//! What the user chose for this device, kept between launches.

use std::io::ErrorKind;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::files::write_json;
use crate::{AdapterInfo, Device, Error, ErrorCode, Headroom, Result};

const FILE: &str = "device.json";
const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, specta::Type)]
pub struct Preferences {
    /// What [`Device::Auto`] stands for, as long as it is there.
    pub processor: Option<Processor>,
    /// Stands in for the GPU's budget.
    pub gpu_mib: Option<u32>,
    /// Stands in for the host's budget.
    pub host_mib: Option<u32>,
    /// The budgets that fell after a kill.
    #[serde(default)]
    pub lowered: Vec<Lowered>,
}

/// A budget that fell after a kill.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, specta::Type)]
pub struct Lowered {
    pub limit: Limit,
    pub mib: u32,
    pub reason: String,
}

/// What a model's plan can run into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, specta::Type)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    GpuBudget,
    HostBudget,
    /// The largest piece that the GPU can bind.
    Binding,
    Storage,
}

/// A GPU goes by its name, since its number changes when another is plugged in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, specta::Type)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Processor {
    Cpu,
    Gpu { name: String, backend: String },
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    #[serde(flatten)]
    preferences: Preferences,
}

impl Processor {
    /// `None` for [`Device::Auto`].
    pub fn of(device: Device, adapters: &[AdapterInfo]) -> Result<Option<Self>> {
        let gpu = |index: usize| {
            let AdapterInfo { name, backend, .. } = adapters[index].clone();
            Self::Gpu { name, backend }
        };
        let chosen = device.adapter(|| adapters.to_vec())?.map_or(Self::Cpu, gpu);
        Ok((device != Device::Auto).then_some(chosen))
    }
}

impl Preferences {
    pub(crate) fn read(home: &Path) -> Result<Self> {
        let path = home.join(FILE);
        let unreadable = |cause: &dyn std::fmt::Display| {
            let fault = format!("{cause}. Reset the memory budgets to start afresh");
            Error::new(ErrorCode::DamagedPreferences, fault).about(path.display())
        };
        match std::fs::read_to_string(&path) {
            Ok(text) => serde_json::from_str(text.trim_start_matches('\u{feff}'))
                .map(|stored: Stored| stored.preferences)
                .map_err(|cause| unreadable(&cause)),
            Err(cause)
                if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                Ok(Self::default())
            }
            Err(cause) => Err(unreadable(&cause)),
        }
    }

    /// The adapter that `device` stands for, or `None` for the CPU.
    pub(crate) fn adapter(
        &self,
        device: Device,
        list: impl Fn() -> Vec<AdapterInfo>,
    ) -> Result<Option<usize>> {
        let remembered = match self.processor.as_ref().filter(|_| device == Device::Auto) {
            Some(Processor::Cpu) => return Ok(None),
            Some(Processor::Gpu { name, backend }) => {
                list().iter().position(|gpu| (&gpu.name, &gpu.backend) == (name, backend))
            }
            None => None,
        };
        remembered.map_or_else(|| device.adapter(list), |index| Ok(Some(index)))
    }
}

impl Headroom {
    pub fn preferences(&self) -> Result<Preferences> {
        Preferences::read(self.home())
    }

    pub fn set_preferences(&self, preferences: Preferences) -> Result<()> {
        write_json(&self.home().join(FILE), &Stored { version: VERSION, preferences })
            .map_err(|cause| Error::in_data_folder(self.home(), cause))
    }
}
