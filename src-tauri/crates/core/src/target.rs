//! Where a model runs.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{AdapterInfo, AdapterKind, Error, ErrorCode, Result};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, specta::Type)]
pub struct Target {
    pub device: Device,
    /// Holds a GPU to WebGPU's default limits, with no optional feature.
    pub webgpu_limits: bool,
    /// Lowers the size of a GPU binding, in bytes, so that tensors split.
    pub binding_limit: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, specta::Type)]
#[serde(tag = "kind", content = "index", rename_all = "snake_case")]
pub enum Device {
    /// The best real GPU, or else the CPU.
    #[default]
    Auto,
    Cpu,
    /// An index into [`crate::DeviceCard::adapters`], where the best is first.
    Gpu(u32),
}

impl Device {
    /// The adapter to use, or `None` for the CPU, which needs no GPU driver to be started.
    pub(crate) fn adapter(self, list: impl FnOnce() -> Vec<AdapterInfo>) -> Result<Option<usize>> {
        let index = match self {
            Self::Cpu => return Ok(None),
            Self::Auto => {
                return Ok(list().iter().position(|gpu| gpu.kind != AdapterKind::Software));
            }
            Self::Gpu(index) => index as usize,
        };
        let fault = match list().len() {
            count if index < count => return Ok(Some(index)),
            0 => "no GPU was found. Install a GPU driver, or run on the CPU".to_owned(),
            count => format!("there is no {self}: the last GPU is gpu{}", count - 1),
        };
        Err(Error::new(ErrorCode::NoGpu, fault))
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let device = match name {
            "auto" => Some(Self::Auto),
            "cpu" => Some(Self::Cpu),
            "gpu" => Some(Self::Gpu(0)),
            _ => name.strip_prefix("gpu").and_then(|index| index.parse().ok()).map(Self::Gpu),
        };
        device.ok_or_else(|| Error::invalid("use auto, cpu, gpu or gpuN"))
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Cpu => f.write_str("cpu"),
            Self::Gpu(index) => write!(f, "gpu{index}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use AdapterKind::*;

    use super::*;

    fn choose(name: &str, kinds: &[AdapterKind]) -> Result<Option<usize>> {
        let adapter = |&kind| AdapterInfo {
            name: String::new(),
            kind,
            backend: String::new(),
            driver: String::new(),
            max_buffer_bytes: 0,
            max_binding_bytes: 0,
            features: Vec::new(),
        };
        name.parse::<Device>()?.adapter(|| kinds.iter().map(adapter).collect())
    }

    #[test]
    fn a_software_adapter_runs_only_when_asked_for() {
        assert_eq!(choose("auto", &[Software]), Ok(None));
        assert_eq!(choose("auto", &[]), Ok(None));
        assert_eq!(choose("auto", &[Integrated, Software]), Ok(Some(0)));
        assert_eq!(choose("gpu", &[Software]), Ok(Some(0)));
        assert_eq!(choose("gpu1", &[Discrete, Software]), Ok(Some(1)));
        assert_eq!(choose("cpu", &[Discrete]), Ok(None));
    }

    #[test]
    fn a_missing_gpu_is_an_error() {
        assert_eq!(choose("gpu", &[]).unwrap_err().code, ErrorCode::NoGpu);
        assert_eq!(choose("gpu1", &[Discrete]).unwrap_err().code, ErrorCode::NoGpu);
    }
}
