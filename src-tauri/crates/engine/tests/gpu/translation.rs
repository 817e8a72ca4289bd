//! Every kernel variant is valid, within its device's limits, and translates for each back end
//! that offers its features. This needs no adapter.

use std::collections::HashSet;

use headroom_engine::gpu::shaders;
use headroom_engine::plan::kernel::Kernel;
use headroom_engine::plan::{Fragment, Limits, Plan, Tuning};
use headroom_engine::standin::StandIn;
use headroom_engine::{CacheTypes, Settings};
use headroom_gguf::TensorType::{self, *};
use naga::back::{hlsl, msl, spv};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use rayon::prelude::*;

const DESKTOP: Limits = Limits {
    binding_bytes: 1 << 31,
    buffer_bytes: 1 << 32,
    workgroup_bytes: 48 << 10,
    workgroup_threads: 1024,
};
const STORAGE_BUFFERS: usize = 8;

fn kernels(limits: &Limits, tuning: &Tuning) -> HashSet<Kernel> {
    let wide = StandIn {
        layers: 1,
        width: 1024,
        heads: 8,
        head_dim: 128,
        hidden: 14336,
        ..StandIn::tiny("qwen3", &[Q4_K])
    };
    let models = [
        (StandIn { head_dim: 256, window: 512, ..StandIn::tiny("gemma3", &[Q5_0]) }, 2),
        (StandIn { layers: 4, ..StandIn::tiny("llama", &TensorType::ALL) }, 1),
        (wide, 1),
        (StandIn::tiny("qwen2", &[Q8_0]), 1),
        (StandIn::tiny("mistral3", &[Q8_0]), 1),
        (StandIn::tiny("lfm2", &[Q8_0]), 2),
        (StandIn { head_dim: 512, ..StandIn::tiny("gemma4", &[Q8_0]) }, 1),
        (StandIn { head_dim: 256, ..StandIn::tiny("qwen35", &[Q8_0]) }, 2),
        (StandIn { width: 1536, head_dim: 128, ..StandIn::tiny("granitehybrid", &[Q8_0]) }, 1),
    ];
    let plan = |(shape, sequences): (StandIn, u32)| {
        let settings = Settings {
            sequences,
            ..Settings::with_context(if shape.layers == 1 { 8192 } else { 32 })
        };
        Plan::new(&shape.spec().unwrap(), 0, limits, tuning, &settings).unwrap().kernels
    };
    models.into_iter().flat_map(plan).collect()
}

fn check(kernel: &Kernel, limits: &Limits) {
    let source = shaders::source(kernel);
    let module = naga::front::wgsl::parse_str(&source)
        .unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source)));
    let has_fragments = source.contains("coop_mat");
    let mut capabilities = Capabilities::default();
    capabilities.set(Capabilities::SUBGROUP, kernel.subgroup > 1);
    capabilities
        .set(Capabilities::COOPERATIVE_MATRIX | Capabilities::SHADER_FLOAT16, has_fragments);
    let validated = Validator::new(ValidationFlags::all(), capabilities).validate(&module);
    let info = validated.unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source)));

    let globals = module
        .global_variables
        .iter()
        .filter(|(handle, _)| !info.get_entry_point(0)[*handle].is_empty());
    let (bound, own): (Vec<_>, Vec<_>) =
        globals.map(|(_, global)| global).partition(|global| global.binding.is_some());
    let shared = own.iter().filter(|global| global.space == naga::AddressSpace::WorkGroup);
    let bytes: u32 = shared
        .map(|global| module.types[global.ty].inner.size(module.to_ctx()).next_multiple_of(16))
        .sum();
    assert!(bytes <= limits.workgroup_bytes, "{bytes} bytes of workgroup memory in {kernel:?}");
    assert!(kernel.threads <= limits.workgroup_threads, "{kernel:?}");
    assert!(bound.len() == kernel.bindings.len() && bound.len() <= STORAGE_BUFFERS, "{kernel:?}");

    let options = spv::Options { lang_version: (1, 3), ..Default::default() };
    spv::write_vec(&module, &info, &options, None).unwrap();
    if !source.contains("alias Halves = vec2h") {
        let options = msl::Options { lang_version: (2, 3), ..Default::default() };
        msl::write_string(&module, &info, &options, &Default::default()).unwrap();
    }
    if !has_fragments {
        let options = hlsl::Options { shader_model: hlsl::ShaderModel::V6_0, ..Default::default() };
        hlsl::Writer::new(&mut String::new(), &options, &Default::default())
            .write(&module, &info, None)
            .unwrap();
    }
}

/// Shapes that no tuning was made for, each on one of several kinds of device.
#[test]
fn kernels_for_any_shape_stay_within_the_limits() {
    (0..48).into_par_iter().for_each(|seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let subgroup = random.choice([1, 4, 16, 32, 64]).unwrap();
        let fragment = Fragment {
            size: 8 << random.u32(0..2),
            subgroup: subgroup.max(32),
            through_vectors: true,
        };
        let size = [Tuning::small, Tuning::apple, Tuning::large][random.usize(..3)];
        let tuning = size(subgroup, Some(fragment).filter(|_| subgroup > 1 && random.bool()));
        let limits = Limits {
            workgroup_bytes: random.u32(1..4) << 14,
            workgroup_threads: 256 << random.u32(0..3),
            ..DESKTOP
        };
        let kv_heads = 2 * random.u32(1..4);
        let shape = StandIn {
            layers: 1,
            width: 32 * random.u32(1..100),
            heads: kv_heads * random.u32(1..9),
            kv_heads,
            head_dim: random.choice([16, 48, 64, 80, 96, 128, 256, 512]).unwrap(),
            hidden: 32 * random.u32(1..300),
            ..StandIn::tiny("gemma3", &[random.choice([Q4_0, Q8_0, F16]).unwrap()])
        };
        let shape = StandIn { window: 1 << random.u32(4..14), ..shape };
        let cache = CacheTypes::both(
            CacheTypes::CHOICES
                [if shape.head_dim.is_multiple_of(32) { random.usize(..3) } else { 0 }],
        );
        let settings = Settings { sequences: 2, cache, ..Settings::with_context(8192) };
        let plan = Plan::new(&shape.spec().unwrap(), 0, &limits, &tuning, &settings).unwrap();
        plan.kernels.iter().for_each(|kernel| check(kernel, &limits));
    });
}

fn check_all(limits: Limits, tuning: Tuning) {
    kernels(&limits, &tuning).par_iter().for_each(|kernel| check(kernel, &limits));
}

#[test]
fn safe_kernels_translate() {
    check_all(Limits::WEBGPU, Tuning::safe());
}

#[test]
fn a_phones_kernels_translate() {
    check_all(Limits::WEBGPU, Tuning::small(4, None));
}

#[test]
fn an_apple_gpus_kernels_translate() {
    let fragment = Fragment { size: 8, subgroup: 64, through_vectors: false };
    check_all(Limits { workgroup_bytes: 32 << 10, ..DESKTOP }, Tuning::apple(4, Some(fragment)));
}

#[test]
fn a_desktops_kernels_translate() {
    check_all(
        DESKTOP,
        Tuning::large(32, Some(Fragment { size: 16, subgroup: 32, through_vectors: true })),
    );
}
