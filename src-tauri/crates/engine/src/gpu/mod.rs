//! The GPU executor: runs a plan on wgpu.

mod adapter;
mod bandwidth;
mod choice;
mod device;
mod driver;
mod executor;
mod faults;
mod ledger;
mod lookup;
mod offer;
mod pace;
mod repack;
mod resources;
mod runner;
mod self_test;
pub mod shaders;
mod timer;
mod tuner;
mod upload;
#[cfg(not(target_vendor = "apple"))]
mod vulkan;

pub use adapter::{AdapterInfo, AdapterKind, adapters};
use choice::Choice;
pub(crate) use choice::expected_tuning;
pub use device::{Gpu, GpuOptions};
pub use driver::Usage;
use executor::GpuExecutor;
pub use offer::Offer;
pub use tuner::best_guess;

use crate::executor::Executor;
use crate::{Cancel, Model, Result, Settings};

/// Loads the layers from `first_layer` on, and the output head. `progress` gets the share of the
/// weights that is uploaded, from when the kernels are chosen.
pub(crate) fn load(
    gpu: &Gpu,
    model: &Model,
    first_layer: usize,
    settings: &Settings,
    cancel: &Cancel,
    progress: &mut dyn FnMut(f32),
) -> Result<Box<dyn Executor>> {
    let Choice { tuning, fallback } = choice::choose(gpu, model, first_layer, settings, cancel)?;
    progress(0.0);
    let mut executor =
        GpuExecutor::load(gpu, model, first_layer, &tuning, settings, cancel, progress)?;
    executor.fallback = fallback;
    Ok(Box::new(executor))
}
