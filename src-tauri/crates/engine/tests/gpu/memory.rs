//! The footprint, which needs no GPU, against what loading really takes.

use headroom_engine::footprint::{Footprint, GpuShape};
use headroom_engine::spec::ModelSpec;
use headroom_engine::standin::StandIn;
use headroom_engine::{Backend, CacheTypes, Settings};
use headroom_gguf::TensorType::{F16, Q4_0, Q4_K, Q6_K, Q8_0};

use crate::support::{both, session};

/// A few dozen buffers, each rounded up to the device's alignment.
const ALIGNMENT_BYTES: u64 = 32 * 256;

#[test]
fn planned_bytes_are_what_the_allocator_hands_out() {
    for backend in both(|_| {}) {
        let Backend::Gpu(gpu) = &backend else { unreachable!() };
        let idle = gpu.usage().allocated_bytes;
        for architecture in ModelSpec::architectures() {
            let model = StandIn::tiny(architecture, &[Q6_K, Q4_K, Q8_0, F16]).build().unwrap();
            let fewest = model.spec().least_gpu_layers() as u32;
            let sizes = [(1, None), (512, None), (4099, None), (20_000, Some(fewest))];
            let caches = [(F16, F16), (Q8_0, Q8_0), (Q4_0, Q4_0), (Q8_0, F16)];
            let cases = sizes.into_iter().flat_map(|size| caches.map(|cache| (size, cache)));
            for ((context, gpu_layers), (keys, values)) in cases {
                let cache = CacheTypes { keys, values };
                let settings = Settings { gpu_layers, cache, ..Settings::with_context(context) };
                let planned = Footprint::of(model.spec(), Some(&GpuShape::of(gpu)), &settings);
                let (planned, report) =
                    (planned.unwrap(), session(&model, &backend, &settings).report());
                assert_eq!(planned.gpu, report.gpu_memory);
                // Only the plan counts the rows that lookups will touch.
                if model.spec().tables().next().is_none() {
                    assert_eq!(planned.cpu, report.host_memory);
                }
                // Metal has no allocator to ask.
                let allocated = report.allocated_bytes.unwrap_or(planned.gpu.total());
                let extra = allocated.checked_sub(planned.gpu.total());
                assert!(
                    extra.is_some_and(|extra| extra <= ALIGNMENT_BYTES),
                    "{architecture} at {context}: {allocated} for {planned:?}"
                );
                assert!(gpu.usage().allocated_bytes <= idle, "{architecture} at {context}");
            }
        }
    }
}
