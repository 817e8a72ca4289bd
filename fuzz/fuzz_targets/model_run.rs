//! A small model of any shape, planned for a GPU and run on the CPU with any token ids. Edits to a
//! header's bytes would seldom leave its tensors and its metadata in agreement.
#![no_main]

use headroom_engine::plan::{Limits, Plan, Tuning};
use headroom_engine::spec::ModelSpec;
use headroom_engine::standin::StandIn;
use headroom_engine::{Backend, Cancel, EngineError, Sampling, Session, Settings};
use headroom_gguf::TensorType;

fn pick<T: Copy>(choices: &[T], byte: u8) -> T {
    choices[usize::from(byte) % choices.len()]
}

// The architecture, the sizes, the matrices' types and the token ids.
libfuzzer_sys::fuzz_target!(|input: (u8, [u8; 11], [u8; 2], Vec<u8>)| {
    let (architecture, sizes, types, ids) = input;
    let size = |at: usize, most: u32| 1 + u32::from(sizes[at]) % most;
    let (layers, vocabulary) = (size(0, 6), size(1, 256));
    let shape = StandIn {
        layers,
        vocabulary,
        width: 16 * size(2, 16),
        hidden: 16 * size(3, 16),
        heads: size(4, 8),
        kv_heads: size(5, 8),
        head_dim: 8 * size(6, 16),
        window: size(7, 8) - 1,
        global_layers: size(8, layers),
        shared_layers: size(9, 8) - 1,
        tied: size(10, 2) == 1,
        ..StandIn::tiny(
            pick(&ModelSpec::architectures(), architecture),
            &types.map(|ty| pick(&TensorType::ALL, ty)),
        )
    };
    let Ok(model) = shape.build() else { return };
    let settings = Settings { threads: Some(1), chunk: Some(3), ..Settings::with_context(8) };
    for tuning in [Tuning::safe(), Tuning::large(32, None)] {
        Plan::new(model.spec(), 0, &Limits::WEBGPU, &tuning, &settings).unwrap();
    }
    let mut session =
        Session::load(&model, &Backend::Cpu, &settings, &Cancel::default(), &mut |_| {}).unwrap();
    let ids: Vec<_> = ids.into_iter().map(u32::from).collect();
    let is_sound = (1..=8).contains(&ids.len()) && ids.iter().all(|&id| id < vocabulary);
    let outcome = session.feed(0, &ids, &Sampling::GREEDY);
    assert_eq!(matches!(outcome, Ok(_) | Err(EngineError::NonFinite)), is_sound, "{outcome:?}");
});
