use headroom_engine::gpu::{Gpu, GpuOptions};
use headroom_engine::plan::kernel::{Kernel, Shader};
use headroom_engine::plan::{Fragment, Limits, Plan, Program, Tile, Tuning};
use headroom_engine::spec::ModelSpec;
use headroom_engine::standin::StandIn;
use headroom_engine::{CacheTypes, Cancel, Sampling, Session, Settings};
use headroom_gguf::TensorType::{self, *};

use crate::support::*;

fn exact(tuning: &mut Tuning) {
    tuning.int8 = false;
}

#[test]
fn architectures_agree_through_prefill_and_decode() {
    for backend in both(exact) {
        for architecture in ModelSpec::architectures() {
            println!("{architecture}");
            let model = StandIn::tiny(architecture, &[F16]).build().unwrap();
            assert_agrees(
                &model,
                &backend,
                &all_logits(100, 40),
                &[1, 1, 70, 1, 19, 1, 1],
                HALF_ERROR,
            );
        }
    }
}

/// Each type serves as an embedding and head in turn, and the gate and up of a layer differ.
#[test]
fn every_type_agrees_with_and_without_int8() {
    let [plain, webgpu] = both(exact);
    let int8 = open(GpuOptions::default(), |tuning| tuning.int8 = true);
    let mixes = TensorType::ALL
        .map(|ty| vec![ty])
        .into_iter()
        .chain([vec![Q4_K, Q4_K, Q6_K, F16, Q5_0, Q8_0, Q2_K]]);
    for (index, types) in mixes.enumerate() {
        println!("{types:?}");
        let model = StandIn { layers: 1, ..StandIn::tiny("llama", &types) }.build().unwrap();
        assert_agrees(
            &model,
            [&plain, &webgpu][index % 2],
            &all_logits(16, 8),
            &[5, 1],
            HALF_ERROR,
        );
        assert_agrees(&model, &int8, &all_logits(16, 8), &[1, 1, 5], INT8_ERROR);
    }
}

#[test]
fn awkward_shapes_agree() {
    let base = StandIn { layers: 1, ..StandIn::tiny("qwen3", &[Q5_0, Q8_0, Q4_0]) };
    let shapes = [
        StandIn { width: 576, heads: 9, kv_heads: 3, hidden: 160, vocabulary: 77, ..base.clone() },
        StandIn { width: 96, heads: 2, kv_heads: 2, head_dim: 48, hidden: 5152, ..base.clone() },
        StandIn { width: 4128, heads: 2, kv_heads: 1, head_dim: 256, hidden: 32, ..base.clone() },
        StandIn {
            width: 32,
            heads: 14,
            kv_heads: 2,
            head_dim: 16,
            hidden: 96,
            vocabulary: 9001,
            ..base
        },
    ];
    for backend in both(exact) {
        for shape in &shapes {
            println!("{shape:?}");
            assert_agrees(
                &shape.build().unwrap(),
                &backend,
                &all_logits(40, 33),
                &[35, 1, 1],
                HALF_ERROR,
            );
        }
    }
}

/// A tuning for a far larger GPU takes the paths that tiny models otherwise miss.
#[test]
fn split_attention_and_cut_products_agree() {
    let model =
        StandIn { window: 300, hidden: 1024, ..StandIn::tiny("gemma3", &[F16]) }.build().unwrap();
    let spread = |tuning: &mut Tuning| {
        exact(tuning);
        tuning.workgroups = 256;
        tuning.matvec.busy_threads = 1 << 17;
        tuning.attend.split_bytes = 16 << 10;
    };
    for backend in both(spread) {
        assert_agrees(
            &model,
            &backend,
            &all_logits(530, 64),
            &[1, 130, 1, 200, 1, 190, 1, 1],
            HALF_ERROR,
        );
    }
}

/// The vocabulary ends within a round, and a row of five units leaves threads to spare.
#[test]
fn products_in_rounds_of_rows_agree() {
    let shape = StandIn { layers: 1, width: 160, ..StandIn::tiny("llama", &[Q8_0, F16, Q4_0]) };
    let (model, settings) = (shape.build().unwrap(), all_logits(16, 8));
    let crowd = |tuning: &mut Tuning| {
        exact(tuning);
        tuning.matvec.busy_threads = 352;
    };
    let mut tuning = Tuning::safe();
    crowd(&mut tuning);
    let plan = Plan::new(model.spec(), 0, &Limits::WEBGPU, &tuning, &settings).unwrap();
    let in_rounds = |kernel: &&Kernel| matches!(kernel.shader, Shader::Matvec { teams, .. } if teams.row_rounds > 1);
    assert!(plan.kernels.iter().filter(in_rounds).count() >= 4);
    for backend in both(crowd) {
        assert_agrees(&model, &backend, &settings, &[1, 1], HALF_ERROR);
    }
}

#[test]
fn weights_embedding_and_cache_split_across_small_bindings() {
    let shape = StandIn {
        kv_heads: 4,
        vocabulary: 700,
        ..StandIn::tiny("qwen3", &[Q6_K, Q4_K, Q4_K, Q8_0, F16])
    };
    let (model, limit) = (shape.build().unwrap(), 48 << 10);
    let settings = Settings { all_logits: true, ..Settings::with_context(200) };

    let limits = Limits { binding_bytes: limit, ..Limits::WEBGPU };
    let plan = Plan::new(model.spec(), 0, &limits, &Tuning::safe(), &settings).unwrap();
    let count = |program, name| {
        plan.programs[&program].iter().filter(|dispatch| dispatch.name == name).count()
    };
    for name in ["embed", "q, k, v", "attention", "down"] {
        assert!(
            count(Program::Decode { depth: 128 }, name) > shape.layers as usize,
            "{name} is not split"
        );
    }
    assert!(count(Program::HeadAfterDecode, "output head") > 1);

    for options in [GpuOptions::default(), webgpu()] {
        let backend = open(GpuOptions { binding_limit: Some(limit), ..options }, exact);
        assert_agrees(&model, &backend, &settings, &[1, 45, 1], HALF_ERROR);
    }
}

/// The embedding takes two bindings, of several uploads each, and a row of Q1_0 is an odd number of blocks.
#[test]
fn low_bit_matrices_agree_when_they_are_cut() {
    let backend = open(GpuOptions { binding_limit: Some(640 << 10), ..webgpu() }, exact);
    let types = [IQ2_XS, IQ1_S, IQ3_S, IQ4_XS, IQ2_XXS, IQ1_M, IQ1_M, Q1_0];
    let shape =
        StandIn { layers: 1, hidden: 384, vocabulary: 12_001, ..StandIn::tiny("llama", &types) };
    assert_agrees(&shape.build().unwrap(), &backend, &all_logits(16, 8), &[8, 1], HALF_ERROR);
}

#[test]
fn quantised_caches_agree() {
    let caches = [CacheTypes { keys: Q8_0, values: Q4_0 }, CacheTypes { keys: Q4_0, values: Q8_0 }];
    // One architecture for each way of pairing a head's values.
    for architecture in ["llama", "qwen3"] {
        let model = StandIn { layers: 1, ..StandIn::tiny(architecture, &[F16]) }.build().unwrap();
        for (backend, cache) in both(exact).iter().zip(caches) {
            // The cache's own rounding is worth about 1e-2, so this limit shows that both round alike.
            let settings = Settings { cache, ..all_logits(64, 32) };
            assert_agrees(&model, backend, &settings, &[1, 40, 1, 1], 2e-3);
        }
    }
}

#[test]
fn an_untied_embedding_stays_on_the_host() {
    let tied = StandIn { layers: 1, ..StandIn::tiny("llama", &[F16]) };
    let [tied, untied] =
        [true, false].map(|is_tied| StandIn { tied: is_tied, ..tied.clone() }.build().unwrap());
    let (backend, settings) = (open(GpuOptions::default(), exact), all_logits(100, 40));
    let gpu_memory = |model| session(model, &backend, &settings).report().gpu_memory;
    assert_eq!(gpu_memory(&untied), gpu_memory(&tied));
    assert_agrees(&untied, &backend, &settings, &[1, 19, 1], HALF_ERROR);
}

#[test]
fn partial_offload_agrees() {
    let model = StandIn::tiny("gemma3", &[F16]).build().unwrap();
    let settings = Settings { gpu_layers: Some(2), ..all_logits(64, 16) };
    let backend = open(GpuOptions::default(), exact);
    assert_eq!(session(&model, &backend, &settings).report().gpu_layers, 2);
    assert_agrees(&model, &backend, &settings, &[40, 1, 1], HALF_ERROR);
}

#[test]
fn layers_that_share_a_cache_are_offloaded_together() {
    let model = StandIn::tiny("gemma4", &[F16]).build().unwrap();
    let settings = |layers| Settings { gpu_layers: Some(layers), ..all_logits(64, 16) };
    let backend = open(GpuOptions::default(), exact);
    assert_agrees(&model, &backend, &settings(4), &[20, 1, 1], HALF_ERROR);
    let refused = Session::load(&model, &backend, &settings(3), &Cancel::default(), &mut |_| {});
    assert!(refused.err().unwrap().to_string().contains("none or at least 4, not 3"));
}

#[test]
fn sequences_in_one_step_give_what_each_gives_alone() {
    let settings = Settings { sequences: 3, ..Settings::with_context(64) };
    let architectures = ["gemma3", "gemma4", "lfm2", "granitehybrid", "qwen35", "mistral3"];
    for (architecture, backend) in architectures.into_iter().zip(both(exact).into_iter().cycle()) {
        let model = StandIn::tiny(architecture, &[F16]).build().unwrap();
        let replies = [session(&model, &backend, &settings), reference(&model, &settings)].map(
            |mut session| {
                let feed = |sequence: u32| {
                    let prompt = tokens(&model, [30, 1, 7][sequence as usize], sequence.into());
                    (sequence, session.feed(sequence, &prompt, &Sampling::GREEDY).unwrap())
                };
                let mut sampled = [2, 0, 1].map(feed).map(|(_, token)| token).to_vec();
                for step in 0..6 {
                    let next: Vec<_> = [2, 0, 1].into_iter().zip(tokens(&model, 3, step)).collect();
                    sampled.extend(session.feed_each(&next, &Sampling::GREEDY).unwrap());
                }
                sampled
            },
        );
        assert_eq!(replies[0], replies[1], "{architecture}");
    }
}

/// Tiles of a few fragments a subgroup are all that a software driver compiles in good time.
#[test]
fn cooperative_matrices_agree_where_they_are_offered() {
    let offer = *Gpu::open(&GpuOptions::default()).expect("an adapter").offer();
    let backend = open(GpuOptions::default(), |tuning| {
        exact(tuning);
        tuning.fragment = offer.fragment;
        if let Some(Fragment { size, .. }) = offer.fragment {
            tuning.tiles = vec![
                Tile::new(4 * size, 4 * size, 32, (2, 2)),
                Tile::new(2 * size, 2 * size, 32, (2, 2)),
            ];
            tuning.attend.flash_block = size;
        }
    });
    let shape = StandIn {
        layers: 1,
        heads: 4,
        head_dim: 16,
        hidden: 256,
        window: 20,
        ..StandIn::tiny("gemma3", &[Q4_K, Q8_0, Q8_0, Q8_0, F16])
    };
    let gated = StandIn { architecture: "qwen35", global_layers: 1, head_dim: 32, ..shape.clone() };
    assert_agrees(&gated.build().unwrap(), &backend, &all_logits(64, 32), &[29], HALF_ERROR);
    let wide = StandIn { heads: 2, kv_heads: 1, head_dim: 288, ..shape.clone() };
    assert_agrees(&wide.build().unwrap(), &backend, &all_logits(64, 32), &[11], HALF_ERROR);
    let low_bit = StandIn::tiny("llama", &[IQ2_S, Q1_0, IQ4_NL, IQ1_M, Q5_1]);
    let low_bit = StandIn { layers: 1, ..low_bit }.build().unwrap();
    assert_agrees(&low_bit, &backend, &all_logits(64, 32), &[11], HALF_ERROR);
    // Steep scores make the flash kernel move its anchors.
    for sharpness in [1.0, 12.0] {
        let model = StandIn { sharpness, ..shape.clone() }.build().unwrap();
        assert_agrees(
            &model,
            &backend,
            &all_logits(64, 32),
            &[29, 32],
            HALF_ERROR * f64::from(sharpness * sharpness),
        );
    }
}
