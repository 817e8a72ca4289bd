//! From a header to a plan, with no weights and no GPU.

use std::fmt::Write;

use headroom_engine::plan::format::Format;
use headroom_engine::plan::{Fragment, Limits, Plan, Program, Region, Tuning};
use headroom_engine::spec::ModelSpec;
use headroom_engine::standin::StandIn;
use headroom_engine::{EngineError, Settings};
use headroom_gguf::TensorType::{self, *};
use headroom_gguf::{Header, Metadata, TensorInfo, Value, Writer};

fn one_billion() -> StandIn {
    let shape = StandIn::tiny("llama", &[Q4_K]);
    StandIn {
        layers: 16,
        width: 2048,
        heads: 32,
        kv_heads: 8,
        hidden: 8192,
        vocabulary: 128_256,
        ..shape
    }
}

fn plan(shape: &StandIn, limits: &Limits, settings: &Settings) -> Result<Plan, EngineError> {
    Plan::new(&shape.spec().unwrap(), 0, limits, &Tuning::safe(), settings)
}

#[test]
fn one_layer_on_a_large_gpu() {
    let limits = Limits {
        binding_bytes: 1 << 30,
        buffer_bytes: 1 << 30,
        workgroup_bytes: 48 << 10,
        workgroup_threads: 1024,
    };
    let tuning =
        Tuning::large(32, Some(Fragment { size: 16, subgroup: 32, through_vectors: true }));
    let spec = StandIn { layers: 1, ..one_billion() }.spec().unwrap();
    let plan = Plan::new(&spec, 0, &limits, &tuning, &Settings::with_context(4096)).unwrap();
    let mut text = format!("{:?}\n", plan.memory());
    let prefill = Program::Prefill { rows: 512, one_sequence: true };
    for (program, rows) in [
        (Program::Decode { depth: 128 }, 1),
        (Program::Decode { depth: 2048 }, 1),
        (prefill, 512),
        (Program::HeadOfOneRow, 1),
        (Program::Draw, 1),
    ] {
        writeln!(text, "{program:?}").unwrap();
        for dispatch in &plan.programs[&program] {
            let threads = plan.kernels[dispatch.kernel].threads;
            writeln!(text, "    {}: {:?} of {threads}", dispatch.name, dispatch.grid.size(rows))
                .unwrap();
        }
    }
    insta::assert_snapshot!(text);
}

#[test]
fn weights_take_what_they_take_in_the_file_and_the_cache_what_its_shape_says() {
    let memory =
        plan(&one_billion(), &Limits::WEBGPU, &Settings::with_context(4096)).unwrap().memory();
    let matrices: u64 = 128_256 * 2048 + 16 * 2048 * (2 * 2048 + 2 * 512 + 3 * 8192);
    let in_file = matrices / 256 * 144 + 33 * 2048 * 4;
    assert!((in_file..in_file + 4096).contains(&memory.model), "{memory:?}");
    assert_eq!(memory.cache, 16 * 4096 * 2 * 512 * 2);
}

#[test]
fn no_binding_passes_its_limit_or_overlaps_another() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..12 {
        let limits = Limits { binding_bytes: random.u64(1 << 20..1 << 27), ..Limits::WEBGPU };
        let types =
            (0..5).map(|_| random.choice([F16, Q8_0, Q5_0, Q3_K, Q4_K, Q6_K]).unwrap()).collect();
        let shape = StandIn { layers: 2, types, ..one_billion() };
        let plan = plan(&shape, &limits, &Settings::with_context(random.u32(1..8000))).unwrap();
        let mut slices = std::collections::BTreeSet::new();
        for region in plan.programs.values().flatten().flat_map(|dispatch| &dispatch.regions) {
            let bytes = match region {
                Region::Scratch(scratch) => plan.scratch[scratch],
                Region::Within { bytes, .. } => *bytes,
                Region::Slice(slice) => {
                    slices.insert((slice.arena, slice.offset, slice.offset + slice.bytes));
                    assert!(
                        slice.offset + slice.bytes
                            <= plan.arenas[slice.arena].bytes.min(limits.buffer_bytes)
                    );
                    slice.bytes
                }
            };
            assert!((1..=limits.binding_bytes).contains(&bytes), "{region:?} under {limits:?}");
        }
        assert!(slices.iter().zip(slices.iter().skip(1)).all(|(a, b)| a.0 != b.0 || a.2 <= b.1));
    }
}

#[test]
fn what_cannot_be_split_is_refused_with_the_figures() {
    let limits = Limits { binding_bytes: 1 << 20, ..Limits::WEBGPU };
    let refusal = |settings| plan(&one_billion(), &limits, &settings).unwrap_err().to_string();
    assert_eq!(
        refusal(Settings::with_context(16384)),
        "the cache of one KV head needs 2097152 bytes in one piece, and this GPU allows 1048576"
    );
    assert!(
        refusal(Settings { chunk: Some(512), ..Settings::with_context(512) })
            .contains("a step of 512 rows needs 8388608 bytes")
    );
}

/// The message for a tiny model whose header has been changed.
fn refusal(change: impl FnOnce(&mut Metadata, &mut Vec<TensorInfo>)) -> String {
    let file = StandIn::tiny("llama", &[Q4_0]).write(Metadata::default()).unwrap();
    let header = Header::parse(&file, file.len() as u64).unwrap();
    let (mut metadata, mut tensors, mut changed) =
        (header.metadata.clone(), header.tensors().to_vec(), Vec::new());
    change(&mut metadata, &mut tensors);
    Writer::new(&mut changed, &metadata, &tensors).unwrap();
    ModelSpec::read(&Header::parse(&changed, u64::MAX).unwrap()).unwrap_err().to_string()
}

#[test]
fn a_model_that_would_run_wrongly_is_refused() {
    let keys: [(_, Value, _); 8] = [
        (
            "feed_forward_length",
            1024u32.into(),
            "is [256, 512] where its metadata says [256, 1024]",
        ),
        ("attention.head_count", 0u32.into(), "head_count is 0, outside 1 to 1024"),
        ("attention.head_count_kv", 3u32.into(), "4 heads can't share 3 KV heads"),
        ("rope.scaling.type", "longrope".into(), "RoPE scaling of type \"longrope\""),
        ("rope.dimension_count", 30u32.into(), "RoPE over 30 of a head's 64 values"),
        ("logit_scale", 8f32.into(), "llama.logit_scale = 8"),
        ("expert_count", 8u32.into(), "llama.expert_count = 8"),
        ("rope.freq_base", f32::NAN.into(), "llama.rope.freq_base is NaN"),
    ];
    for (key, value, expected) in keys {
        let message = refusal(|metadata, _| drop(metadata.insert(format!("llama.{key}"), value)));
        assert!(message.contains(expected), "{message}");
    }
    let bias = TensorInfo::new("blk.0.ffn_up.bias".into(), vec![256], F32).unwrap();
    assert!(
        refusal(|_, tensors| tensors.push(bias)).contains("uses the tensor \"blk.0.ffn_up.bias\"")
    );
    assert!(
        refusal(|_, tensors| drop(tensors.pop()))
            .contains("lacks the tensor \"blk.1.ffn_norm.weight\"")
    );
}

/// People choose the small types in order to fit.
#[test]
fn every_type_takes_about_its_files_size_on_the_gpu() {
    for ty in TensorType::ALL {
        let units = 2048 * 2048 / 32;
        let growth = Format::of(ty).bytes(units) as f64 / ty.bytes_for(2048 * 2048) as f64;
        assert!((1.0..1.07).contains(&growth), "{ty} takes {growth} times its size");
    }
}
