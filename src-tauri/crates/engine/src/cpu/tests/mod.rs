mod reference;

use std::ops::ControlFlow;

use headroom_gguf::TensorType::{self, *};

use super::CpuExecutor;
use crate::executor::{Executor, Output, Relay, Row, Step};
use crate::standin::StandIn;
use crate::{Backend, Cancel, EngineError, Kernels, Model, Sampling, Session, Settings};

/// Room for f32 rounding, and for the cached values that it tips to the neighbouring f16.
const EXACT: f64 = 1e-6;

fn safe(context: u32) -> Settings {
    Settings { threads: Some(3), kernels: Kernels::Safe, ..Settings::with_context(context) }
}

fn load(model: &Model, settings: &Settings) -> Session {
    Session::load(model, &Backend::Cpu, settings, &Cancel::default(), &mut |_| ()).unwrap()
}

fn tiny(architecture: &'static str) -> Model {
    StandIn::tiny(architecture, &[F16, Q8_0, Q4_K]).build().unwrap()
}

fn random_tokens(seed: u64, count: usize) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| random.u32(..301)).collect()
}

fn logits(session: &mut Session, tokens: &[u32]) -> Vec<f32> {
    let mut all = Vec::new();
    session.logits(tokens, &mut |row| all.extend_from_slice(row)).unwrap();
    all
}

/// The normalised mean squared error.
fn error(found: &[f32], truth: &[f32]) -> f64 {
    assert_eq!(found.len(), truth.len());
    let wrong: f64 = found.iter().zip(truth).map(|(a, b)| f64::from(a - b).powi(2)).sum();
    wrong / truth.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>()
}

fn assert_matches_reference(stand_in: &StandIn, tokens: usize, chunks: &[u32]) {
    let (model, tokens) = (stand_in.build().unwrap(), random_tokens(1, tokens));
    let truth = reference::logits(&model, &tokens);
    for &chunk in chunks {
        let settings = Settings { chunk: Some(chunk), all_logits: true, ..safe(200) };
        let error = error(&logits(&mut load(&model, &settings), &tokens), &truth);
        assert!(error < EXACT, "error {error:e} in chunks of {chunk} for {stand_in:?}");
    }
}

#[test]
fn dense_architectures_match_the_reference_in_any_chunks() {
    for architecture in ["llama", "qwen3", "gemma3"] {
        assert_matches_reference(&StandIn::tiny(architecture, &[F16]), 150, &[512, 67, 19, 3, 1]);
    }
}

#[test]
fn every_tensor_type_matches_the_reference() {
    for types in TensorType::ALL.chunks(1).chain([&TensorType::ALL[..]]) {
        assert_matches_reference(&StandIn::tiny("llama", types), 20, &[512, 1]);
    }
}

#[test]
fn fast_kernels_stay_close_and_say_when_they_round() {
    let tokens = random_tokens(7, 20);
    for ty in TensorType::ALL {
        let model = StandIn::tiny("llama", &[ty]).build().unwrap();
        let settings = Settings { chunk: Some(1), kernels: Kernels::Fast, ..safe(20) };
        let mut session = load(&model, &settings);
        let rounds = session.report().kernels[0].contains("int8");
        let error = error(&logits(&mut session, &tokens), &reference::logits(&model, &tokens));
        assert!(
            if rounds { EXACT..5e-4 } else { 0.0..EXACT }.contains(&error),
            "{error:e} for {ty}"
        );
    }
}

#[test]
fn awkward_shapes_match_the_reference() {
    for (heads, kv_heads, head_dim) in [(6, 2, 48), (10, 1, 16), (1, 1, 512), (2, 2, 272)] {
        let tiny = StandIn::tiny("gemma3", &[Q5_0, Q8_0, BF16, Q4_0]);
        let odd = StandIn { width: 96, hidden: 352, heads, kv_heads, head_dim, ..tiny };
        assert_matches_reference(&odd, 70, &[512, 9, 1]);
    }
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let (model, tokens) = (tiny("qwen3"), random_tokens(2, 90));
    let run = |threads| {
        let mut session = load(&model, &Settings { threads: Some(threads), ..safe(90) });
        [logits(&mut session, &tokens[..87]), logits(&mut session, &tokens[87..])]
    };
    assert_eq!(run(1), run(2));
    assert_eq!(run(1), run(17));
}

#[test]
fn sequences_in_one_step_get_the_tokens_they_would_alone() {
    let sampling = Sampling { repetition_penalty: 1.5, ..Sampling::default() };
    let cases = [
        ("gemma3", 3),
        ("gemma3", 35),
        ("gemma4", 3),
        ("lfm2", 3),
        ("granitehybrid", 3),
        ("qwen35", 3),
    ];
    for (architecture, sequences) in cases {
        let model = tiny(architecture);
        let prompt = |sequence: u32| random_tokens(sequence.into(), 1 + sequence as usize);
        let mut batch = load(&model, &Settings { sequences, ..safe(64) });
        let mut made: Vec<Vec<u32>> =
            (0..sequences).map(|s| vec![batch.feed(s, &prompt(s), &sampling).unwrap()]).collect();
        for step in 0..4 {
            let last: Vec<_> = (0..sequences).rev().map(|s| (s, made[s as usize][step])).collect();
            let next = batch.feed_each(&last, &sampling).unwrap();
            made.iter_mut().rev().zip(next).for_each(|(made, token)| made.push(token));
        }
        for (sequence, made) in (0..).zip(made) {
            let mut alone = Vec::new();
            let mut keep = |token| {
                alone.push(token);
                ControlFlow::Continue(())
            };
            load(&model, &safe(64)).generate(&prompt(sequence), 5, &sampling, &mut keep).unwrap();
            assert_eq!(made, alone, "{architecture}: sequence {sequence} of {sequences}");
        }
    }
}

#[test]
fn the_sampler_sees_the_whole_history() {
    let (model, tokens) = (tiny("llama"), random_tokens(3, 40));
    let sampling = Sampling { repetition_penalty: 50.0, ..Sampling::default() };
    let mut truth = reference::logits(&model, &tokens);
    let mut session = load(&model, &safe(40));
    for (position, truth) in truth.chunks_mut(301).enumerate() {
        let expected = sampling.sample(truth, &tokens[..=position]).unwrap();
        assert_eq!(session.feed(0, &[tokens[position]], &sampling).unwrap(), expected);
    }
}

#[test]
fn a_rewound_sequence_forgets_what_followed() {
    let (model, tokens) = (tiny("gemma3"), random_tokens(4, 80));
    let mut session = load(&model, &Settings { chunk: Some(8), ..safe(80) });
    logits(&mut session, &[&tokens[..60], &random_tokens(5, 7)].concat());
    assert_eq!(session.rewind(0, 60), 60);
    let truth = reference::logits(&model, &tokens);
    assert!(error(&logits(&mut session, &tokens[60..]), &truth[60 * 301..]) < EXACT);
}

#[test]
fn residuals_carry_a_step_to_the_remaining_layers() {
    let (model, tokens) = (tiny("gemma3"), random_tokens(6, 30));
    let part = |layers| CpuExecutor::load(&model, layers, &safe(30), &Cancel::default()).unwrap();
    let (first, rest) = (Box::new(part(0..2)), Box::new(part(2..6)));
    assert_eq!(first.memory.output, 0);
    let rows: Vec<_> =
        (0..).zip(&tokens).map(|(position, &token)| Row { sequence: 0, position, token }).collect();
    let mut found = Vec::new();
    let output = Output::Logits(&mut |row| found.extend_from_slice(row));
    let step = Step { rows: &rows, residuals: None, output };
    Relay { first, rest, residuals: Vec::new() }.step(step).unwrap();
    assert_eq!(found, logits(&mut load(&model, &safe(30)), &tokens));
}

#[test]
fn a_cancel_stops_a_step_between_rows() {
    let (model, cancel) = (tiny("llama"), Cancel::default());
    let mut session = Session::load(&model, &Backend::Cpu, &safe(9), &cancel, &mut |_| ()).unwrap();
    let mut delivered = 0;
    let result = session.logits(&[1, 2, 3], &mut |_| {
        delivered += 1;
        cancel.cancel();
    });
    assert!(matches!(result, Err(EngineError::Cancelled)));
    assert_eq!((delivered, session.position(0)), (1, 0));
    assert!(matches!(session.feed(0, &[1], &Sampling::GREEDY), Err(EngineError::Cancelled)));
}

#[test]
fn a_cache_beyond_any_machine_is_refused() {
    let tiny = StandIn::tiny("llama", &[Q4_0]);
    let wide = StandIn { width: 32, heads: 1024, kv_heads: 1024, head_dim: 512, ..tiny };
    let settings = Settings { sequences: 256, ..safe(1 << 20) };
    let result = CpuExecutor::load(&wide.build().unwrap(), 0..2, &settings, &Cancel::default());
    assert!(matches!(result, Err(EngineError::OutOfMemory { needed }) if needed > 1 << 50));
}

#[test]
fn the_report_counts_the_weights_and_each_layers_slots() {
    let model = tiny("gemma3");
    let report = load(&model, &Settings { sequences: 2, chunk: Some(8), ..safe(100) }).report();
    let in_file: u64 = model.file().header().tensors().iter().map(|tensor| tensor.bytes).sum();
    assert_eq!((report.threads, report.chunk), (Some(3), 8));
    assert_eq!(report.host_memory.model, in_file);
    // Five layers keep a window of 24 and a chunk; each slot is 128 keys and 128 values in f16.
    assert_eq!(report.host_memory.cache, 2 * (5 * (24 + 8) + 100) * 512);
}

#[test]
fn a_ceiling_needs_a_thread() {
    assert!(matches!(super::read_bandwidth(0), Err(EngineError::InvalidRequest(_))));
}
