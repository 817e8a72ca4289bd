//! An open GPU, and the few calls that everything else makes on it.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use wgpu::BufferUsages;

use super::adapter::{self, AdapterInfo};
use super::faults::Faults;
use super::ledger::Entries;
use super::offer::Offer;
use super::shaders;
use crate::plan::Tuning;
use crate::plan::kernel::Kernel;
use crate::{EngineError, Result};

pub(super) const SHORT_WAIT: Duration = Duration::from_millis(10);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GpuOptions {
    /// An index into [`super::adapters`].
    pub adapter: usize,
    /// Holds the device to WebGPU's default limits, with no optional feature.
    pub webgpu_limits: bool,
    /// Lowers the size of a binding.
    pub binding_limit: Option<u64>,
    /// Where tuning and self-test verdicts are kept between launches.
    pub cache: Option<PathBuf>,
}

/// An open device. Clones share it.
#[derive(Clone, Debug)]
pub struct Gpu {
    shared: Arc<Shared>,
    forced: Option<Arc<Tuning>>,
    first_chunk: u32,
}

#[derive(Debug)]
struct Shared {
    device: wgpu::Device,
    queue: wgpu::Queue,
    options: GpuOptions,
    info: AdapterInfo,
    offer: Offer,
    faults: Arc<Faults>,
    ledger: Mutex<Entries>,
    bandwidth: OnceLock<f64>,
}

impl Gpu {
    pub fn open(options: &GpuOptions) -> Result<Self> {
        let adapters = adapter::enumerate();
        let adapter = adapters.get(options.adapter).ok_or_else(|| {
            EngineError::NoAdapter(match adapters.len() {
                0 => "no GPU was found. Install a graphics driver, or run on the CPU".to_owned(),
                count => {
                    format!("there is no GPU number {}; the last is {}", options.adapter, count - 1)
                }
            })
        })?;
        let (required_features, required_limits) = if options.webgpu_limits {
            Default::default()
        } else {
            (adapter::usable_features(adapter), adapter.limits())
        };
        let descriptor = wgpu::DeviceDescriptor {
            required_features,
            required_limits,
            // SAFETY: cooperative matrices are the only such feature, and are self-tested before use.
            experimental_features: unsafe { wgpu::ExperimentalFeatures::enabled() },
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let (device, queue) = request(adapter, &descriptor)
            .map_err(|error| EngineError::NoAdapter(format!("the GPU can't be opened: {error}")))?;

        let shared = Arc::new(Shared {
            offer: Offer::of(adapter, &device, options.binding_limit),
            faults: Faults::watch(&device),
            info: adapter::describe(adapter),
            options: options.clone(),
            ledger: Mutex::default(),
            bandwidth: OnceLock::new(),
            device,
            queue,
        });
        Ok(Self { shared, forced: None, first_chunk: 32 })
    }

    /// The same device held to one tuning, with no measurement and no self-test: for tests and
    /// for exploring.
    pub fn with_tuning(&self, tuning: Tuning) -> Self {
        Self { forced: Some(Arc::new(tuning)), ..self.clone() }
    }

    /// The same device, with this many rows in a session's first prefill step.
    pub fn with_first_chunk(self, rows: u32) -> Self {
        Self { first_chunk: rows.max(1), ..self }
    }

    pub(super) fn first_chunk(&self) -> u32 {
        self.first_chunk
    }

    pub(super) fn forced_tuning(&self) -> Option<&Tuning> {
        self.forced.as_deref()
    }

    pub fn info(&self) -> &AdapterInfo {
        &self.shared.info
    }

    pub fn offer(&self) -> &Offer {
        &self.shared.offer
    }

    /// Whether the device is gone, so that the next job must open another.
    pub fn is_lost(&self) -> bool {
        self.shared.faults.is_lost()
    }

    /// How many bytes a second the device reads, measured once.
    pub fn bandwidth(&self) -> Result<f64> {
        match self.shared.bandwidth.get() {
            Some(&known) => Ok(known),
            None => super::bandwidth::measure(self)
                .map(|measured| *self.shared.bandwidth.get_or_init(|| measured)),
        }
    }

    pub(super) fn options(&self) -> &GpuOptions {
        &self.shared.options
    }

    pub(super) fn device(&self) -> &wgpu::Device {
        &self.shared.device
    }

    pub(super) fn queue(&self) -> &wgpu::Queue {
        &self.shared.queue
    }

    pub(super) fn ledger_entries(&self) -> MutexGuard<'_, Entries> {
        self.shared.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Reports the first fault since the last check.
    pub(super) fn check(&self) -> Result<()> {
        self.shared.faults.check()
    }

    pub(super) fn encoder(&self) -> wgpu::CommandEncoder {
        self.device().create_command_encoder(&Default::default())
    }

    pub(super) fn submit(&self, commands: wgpu::CommandBuffer) -> Result<wgpu::SubmissionIndex> {
        let refused =
            || self.check().and(Err(EngineError::DeviceLost("a submission failed".into())));
        self.queue().submit([commands]).map_or_else(refused, Ok)
    }

    pub(super) fn wait(&self, submission: wgpu::SubmissionIndex) -> Result<()> {
        self.check()?;
        let waited = self
            .device()
            .poll(wgpu::PollType::Wait { submission_index: Some(submission), timeout: None });
        self.check()?;
        waited.map(drop).map_err(|error| EngineError::DeviceLost(error.to_string()))
    }

    /// As [`Self::wait`], for work that should end within `SHORT_WAIT`. Waking a sleeping thread
    /// takes a tenth of a millisecond, which is a fifth of a token on a fast GPU.
    pub(super) fn wait_briefly(&self, submission: wgpu::SubmissionIndex) -> Result<()> {
        let start = Instant::now();
        while start.elapsed() < SHORT_WAIT {
            let glance = wgpu::PollType::Wait {
                submission_index: Some(submission.clone()),
                timeout: Some(Duration::ZERO),
            };
            if self.device().poll(glance).is_ok() {
                return self.check();
            }
        }
        self.wait(submission)
    }

    pub(super) fn buffer(&self, size: u64, usage: BufferUsages) -> wgpu::Buffer {
        let mapped_at_creation = usage.contains(BufferUsages::MAP_WRITE);
        self.device().create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation,
        })
    }

    pub(super) fn storage_buffer(&self, size: u64) -> wgpu::Buffer {
        self.buffer(size, BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST)
    }

    /// Starts out mapped.
    pub(super) fn upload_buffer(&self, size: u64) -> wgpu::Buffer {
        self.buffer(size, BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC)
    }

    pub(super) fn download_buffer(&self, size: u64) -> wgpu::Buffer {
        self.buffer(size, BufferUsages::MAP_READ | BufferUsages::COPY_DST)
    }

    /// Submits `encoder`, waits, and reads the first `bytes` of `source` through the buffer `via`.
    pub(super) fn download<T>(
        &self,
        mut encoder: wgpu::CommandEncoder,
        source: &wgpu::Buffer,
        via: &wgpu::Buffer,
        bytes: u64,
        read: impl FnOnce(&[u8]) -> T,
    ) -> Result<T> {
        encoder.copy_buffer_to_buffer(source, 0, via, 0, bytes);
        let submission = self.submit(encoder.finish())?;
        via.map_async(wgpu::MapMode::Read, ..bytes, drop);
        self.wait(submission)?;
        let result = read(&self.mapped(via.get_mapped_range(..bytes))?);
        via.unmap();
        Ok(result)
    }

    /// `None` on a back end whose allocator doesn't say.
    pub(super) fn allocated_bytes(&self) -> Option<u64> {
        self.device().generate_allocator_report().map(|report| report.total_allocated_bytes)
    }

    /// A mapping fails only after another fault, which is the one to report.
    pub(super) fn mapped<View>(
        &self,
        view: std::result::Result<View, wgpu::MapRangeError>,
    ) -> Result<View> {
        view.or_else(|error| {
            // wgpu tells of a loss only once the device is polled.
            self.device().poll(wgpu::PollType::wait_indefinitely()).ok();
            self.check().and(Err(EngineError::DeviceLost(error.to_string())))
        })
    }

    pub(super) fn pipeline(&self, kernel: &Kernel) -> wgpu::ComputePipeline {
        let source = wgpu::ShaderSource::Wgsl(shaders::source(kernel).into());
        // SAFETY: every index is bounded by shapes and tokens that were checked on the host, and
        // every loop by a constant or by a position within the context.
        let module = unsafe {
            let descriptor = wgpu::ShaderModuleDescriptor { label: None, source };
            self.device()
                .create_shader_module_trusted(descriptor, wgpu::ShaderRuntimeChecks::unchecked())
        };
        self.device().create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &module,
            entry_point: None,
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &[],
                zero_initialize_workgroup_memory: false,
            },
            cache: None,
        })
    }

    pub(super) fn bind_group<'a>(
        &self,
        pipeline: &wgpu::ComputePipeline,
        resources: impl Iterator<Item = wgpu::BindingResource<'a>>,
    ) -> wgpu::BindGroup {
        let entries: Vec<_> = (0..)
            .zip(resources)
            .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
            .collect();
        let layout = &pipeline.get_bind_group_layout(0);
        self.device().create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout,
            entries: &entries,
        })
    }
}

fn request(
    adapter: &wgpu::Adapter,
    descriptor: &wgpu::DeviceDescriptor,
) -> std::result::Result<(wgpu::Device, wgpu::Queue), wgpu::RequestDeviceError> {
    #[cfg(not(target_vendor = "apple"))]
    if let Some(opened) = super::vulkan::open_for_compute(adapter, descriptor) {
        return Ok(opened);
    }
    pollster::block_on(adapter.request_device(descriptor))
}
