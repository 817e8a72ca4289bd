//! Recurrent state can't be unwound, so going back rests on a mark.

use std::ops::ControlFlow;

use headroom_engine::gpu::GpuOptions;
use headroom_engine::standin::StandIn;
use headroom_engine::{Backend, Sampling, Session, Settings};
use headroom_gguf::TensorType::F16;

use crate::support::*;

fn logits(session: &mut Session, tokens: &[u32]) -> Vec<f32> {
    let mut all = Vec::new();
    session.logits(tokens, &mut |row| all.extend_from_slice(row)).unwrap();
    all
}

/// On the CPU, on the GPU, and with a recurrent layer on each.
fn sessions(architecture: &'static str) -> impl Iterator<Item = (Session, Vec<u32>)> {
    let shape = StandIn { layers: 3, global_layers: 1, ..StandIn::tiny(architecture, &[F16]) };
    let (model, gpu) = (shape.build().unwrap(), open(GpuOptions::default(), |_| {}));
    [(Backend::Cpu, None), (gpu.clone(), None), (gpu, Some(2))].into_iter().map(
        move |(backend, gpu_layers)| {
            (
                session(&model, &backend, &Settings { gpu_layers, ..all_logits(64, 16) }),
                tokens(&model, 20, 1),
            )
        },
    )
}

#[test]
fn a_rewind_goes_back_to_the_mark_or_else_to_the_start() {
    for (mut session, tokens) in ["lfm2", "granitehybrid"].into_iter().flat_map(sessions) {
        let start = logits(&mut session, &tokens[..9]);
        session.mark().unwrap();
        let rest = logits(&mut session, &tokens[9..]);
        assert_eq!(session.rewind(0, 20), 20, "nothing needs undoing");
        for asked in [15, 9] {
            assert_eq!(session.rewind(0, asked), 9);
            assert_eq!(logits(&mut session, &tokens[9..]), rest);
        }
        assert_eq!(session.rewind(0, 8), 0);
        assert_eq!(logits(&mut session, &tokens[..9]), start, "the old state is not carried over");
        logits(&mut session, &tokens[9..]);
        assert_eq!(session.rewind(0, 15), 0, "the mark was of the sequence before");
    }
}

#[test]
fn a_stopped_reply_leaves_no_unseen_token_in_the_state() {
    for (mut session, mut tokens) in sessions("qwen35") {
        let prompt = tokens.clone();
        let mut keep = |token| {
            tokens.push(token);
            if tokens.len() < 23 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        session.generate(&prompt, 30, &Sampling::GREEDY, &mut keep).unwrap();
        tokens.push(7);
        let held = session.position(0) as usize;
        let found = logits(&mut session, &tokens[held..]);
        session.rewind(0, 0);
        let truth = logits(&mut session, &tokens);
        let last = found.iter().rev().zip(truth.iter().rev()).take(301);
        assert!(last.into_iter().all(|(found, truth)| (found - truth).abs() < 0.02));
    }
}
