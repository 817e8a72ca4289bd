use headroom_engine::standin::StandIn;
use headroom_engine::{Backend, CacheTypes, Kernels, Model, Settings};
use headroom_gguf::{Gguf, Metadata, TensorType};

use super::check::observe;
use crate::timing::Track;
use crate::{Check, Monitor, Phase, Test, model};

const TESTS: [Test; 3] = [
    Test { prompt: 40, generated: 0, depth: 0 },
    Test { prompt: 0, generated: 9, depth: 0 },
    Test { prompt: 33, generated: 9, depth: 100 },
];

fn track(file: &[u8], sequences: u32) -> (Track, Model) {
    track_with(file, Settings { sequences, ..Settings::with_context(0) })
}

fn track_with(file: &[u8], settings: Settings) -> (Track, Model) {
    let model = Model::new(Gguf::from_bytes(file).unwrap()).unwrap();
    let settings = Settings { context: 142, chunk: Some(16), ..settings };
    let monitor = Monitor::new(|_| {});
    let session = model::load(&model, &Backend::Cpu, &settings, &monitor).unwrap();
    (Track::new(session, &model, &settings, &monitor), model)
}

fn check((timed, model): (Track, Model), reference: &[u8]) -> Vec<Check> {
    let load = |cache| {
        let settings = Settings { cache, kernels: Kernels::Safe, ..Settings::with_context(0) };
        Ok((track_with(reference, settings).0, false))
    };
    let cache = timed.session.report().cache.into();
    observe(timed, &model, &TESTS).unwrap().judge(cache, load).unwrap()
}

fn file(architecture: &'static str, ty: TensorType) -> Vec<u8> {
    StandIn::tiny(architecture, &[ty]).write(Metadata::default()).unwrap()
}

fn without_an_eighth(sound: &[u8], tensor: &str) -> Vec<u8> {
    let mut broken = sound.to_vec();
    let info = Gguf::from_bytes(sound).unwrap().header().tensor(tensor).cloned().unwrap();
    broken[info.offset as usize..][..info.bytes as usize / 8].fill(0);
    broken
}

#[test]
fn a_deep_models_rounding_of_its_cache_passes_and_a_fault_beside_it_does_not() {
    let deep =
        StandIn { layers: 24, sharpness: 1.5, ..StandIn::tiny("qwen3", &[TensorType::Q8_0]) };
    let sound = deep.write(Metadata::default()).unwrap();
    let cache = CacheTypes { keys: TensorType::F16, values: TensorType::Q4_0 };
    let timed = |file: &[u8]| track_with(file, Settings { cache, ..Settings::with_context(0) });

    let (track, model) = timed(&sound);
    let mut loads = 0;
    let checks = observe(track, &model, &TESTS).unwrap().judge(cache, |cache| {
        loads += 1;
        let settings = Settings { cache, kernels: Kernels::Safe, ..Settings::with_context(0) };
        Ok((track_with(&sound, settings).0, false))
    });
    let checks = checks.unwrap();
    assert!(checks.iter().all(Check::passed), "{checks:#?}");
    assert_eq!(loads, 2, "rounding alone should have passed the limit");

    let checks = check(timed(&without_an_eighth(&sound, "blk.0.attn_v.weight")), &sound);
    assert!(!checks.iter().any(Check::passed), "{checks:#?}");
    let mut lost_block = timed(&sound);
    lost_block.0.tokens[64..80].fill(0);
    for check in check(lost_block, &sound) {
        assert_eq!(check.passed(), check.test.depth == 0, "{check:?}");
    }
}

#[test]
fn the_laxest_limit_passes_rounding_and_fails_four_wrong_rows_of_a_hundred() {
    let file = file("llama", TensorType::Q4_0);
    let cache = CacheTypes { keys: TensorType::Q4_0, values: TensorType::Q4_0 };
    let mut timed = track_with(&file, Settings { cache, ..Settings::with_context(0) });
    timed.0.tokens[64..68].fill(0);
    for check in check(timed, &file) {
        assert_eq!(check.passed(), check.test.depth == 0, "{check:?}");
    }
}

#[test]
fn sound_kernels_pass_in_every_phase() {
    for architecture in ["llama", "gemma3"] {
        let file = file(architecture, TensorType::Q4_K);
        let checks = check(track(&file, 3), &file);
        assert!(checks.iter().all(Check::passed), "{checks:#?}");
        let phases: Vec<_> = checks.iter().map(|check| check.phase).collect();
        use Phase::*;
        assert_eq!(phases, [Prefill, Decode, Batch, Prefill, Decode, Batch]);
    }
}

#[test]
fn a_product_that_drops_a_few_rows_fails_every_check() {
    let sound = file("llama", TensorType::Q8_0);
    let checks = check(track(&without_an_eighth(&sound, "blk.1.ffn_down.weight"), 3), &sound);
    assert!(!checks.iter().any(Check::passed), "{checks:#?}");
}

#[test]
fn a_wrong_block_of_the_cache_fails_only_beyond_it() {
    let file = file("llama", TensorType::F16);
    let mut timed = track(&file, 1);
    timed.0.tokens[64..80].fill(0);
    for check in check(timed, &file) {
        assert_eq!(check.passed(), check.test.depth == 0, "{check:?}");
    }
}
