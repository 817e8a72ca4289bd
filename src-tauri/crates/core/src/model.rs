//! Finds, opens and loads a model.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use headroom_engine::{Backend, Model, Session, Settings};

use crate::library::{PullProgress, PullStage};
use crate::{AdapterInfo, Error, Headroom, Monitor, Report, Result, Stage};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModelInfo {
    /// As the user gave it: a path, or `owner/repo:QUANT`.
    pub name: String,
    pub architecture: String,
    /// The tensor type that holds most weights.
    pub tensor_type: String,
    pub weight_bytes: u64,
    pub parameters: u64,
}

impl ModelInfo {
    pub(crate) fn new(name: &str, model: &Model) -> Self {
        let tensors = model.file().header().tensors();
        let mut by_type = BTreeMap::<_, u64>::new();
        for tensor in tensors {
            *by_type.entry(tensor.ty).or_default() += tensor.weights();
        }
        let commonest = by_type.iter().max_by_key(|(_, weights)| **weights);
        Self {
            name: name.to_owned(),
            architecture: model.spec().architecture.clone(),
            tensor_type: commonest.map(|(ty, _)| ty.to_string()).unwrap_or_default(),
            weight_bytes: tensors.iter().map(|tensor| tensor.bytes).sum(),
            parameters: by_type.values().sum(),
        }
    }
}

impl Headroom {
    /// The file that `name` stands for: a path, or `owner/repo[:QUANT]`, which is pulled if need be.
    pub async fn locate(&self, name: &str, monitor: &Monitor) -> Result<PathBuf> {
        let report = |pull: PullProgress| {
            let (stage, doing) = match pull.stage {
                PullStage::Waiting => (Stage::Download, "Waiting for another download of"),
                PullStage::Listing => (Stage::Download, "Looking up"),
                PullStage::Downloading => (Stage::Download, "Downloading"),
                PullStage::Converting => (Stage::Convert, "Converting"),
            };
            let size =
                match pull.transfer.map_or(0, |transfer| transfer.total_bytes.div_ceil(1 << 20)) {
                    0 => String::new(),
                    mebibytes => format!(" ({mebibytes} MiB)"),
                };
            monitor.transfer(stage, &format!("{doing} {name}{size}"), pull.transfer);
        };
        Ok(self.library.pull(&name.into(), monitor.flag(), report).await?)
    }
}

pub(crate) fn open(path: &Path) -> Result<Model> {
    Model::open(path).map_err(|error| Error::from(error).about(path.display()))
}

pub(crate) fn adapter(backend: &Backend) -> Option<AdapterInfo> {
    match backend {
        Backend::Cpu => None,
        Backend::Gpu(gpu) => Some(gpu.info().clone()),
    }
}

pub(crate) fn load(
    model: &Model,
    backend: &Backend,
    settings: &Settings,
    monitor: &Monitor,
) -> Result<Session> {
    let mut report = |load| monitor.load(load);
    let _span = tracing::info_span!("load").entered();
    let session = Session::load(model, backend, settings, monitor.flag(), &mut report)?;
    let Report { gpu_layers, gpu_memory, host_memory, .. } = session.report();
    let (gpu_bytes, host_bytes) = (gpu_memory.total(), host_memory.total());
    tracing::info!(settings.context, gpu_layers, gpu_bytes, host_bytes, "loaded");
    Ok(session)
}

#[cfg(test)]
mod tests {
    use headroom_engine::gpu::Gpu;
    use headroom_engine::standin::StandIn;

    use super::*;
    use crate::LoadStage::{Kernels, Weights};
    use crate::LoadState::{Loading, Ready};

    #[test]
    fn a_load_announces_each_stage_and_is_ready_once_at_its_end() {
        let model = StandIn::tiny("llama", &[headroom_gguf::TensorType::Q8_0]).build().unwrap();
        let gpu = Gpu::open(&Default::default()).unwrap();
        let gpu = Backend::Gpu(gpu.with_tuning(headroom_engine::plan::Tuning::safe()));
        for (backend, stages) in [(gpu, &[Kernels, Weights][..]), (Backend::Cpu, &[Weights])] {
            let (sender, events) = std::sync::mpsc::channel();
            let monitor = Monitor::new(move |event| sender.send(event.load.unwrap()).unwrap());
            load(&model, &backend, &Settings::with_context(8), &monitor).unwrap();
            let mut events: Vec<_> = events.try_iter().collect();
            let last = events.pop().unwrap();
            assert_eq!((last.state, last.value), (Ready, 1.0));
            assert!(events.iter().all(|event| event.state == Loading && event.stages == stages));
            let starts = events.iter().filter(|event| event.value == 0.0);
            assert_eq!(starts.map(|event| event.current).collect::<Vec<_>>(), stages);
        }
    }
}
