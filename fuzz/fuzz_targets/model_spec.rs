//! Any header, as `headroom fit` reads and plans one before its file is downloaded.
#![no_main]

use headroom_engine::Settings;
use headroom_engine::footprint::{Footprint, GpuShape};
use headroom_engine::spec::ModelSpec;
use headroom_gguf::Header;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(header) = Header::parse(bytes, 1 << 44) else { return };
    let Ok(spec) = ModelSpec::read(&header) else { return };
    let settings = Settings::with_context(spec.trained_context.min(4096));
    for gpu in [None, Some(&GpuShape::webgpu())] {
        _ = Footprint::of(&spec, gpu, &settings);
    }
});
