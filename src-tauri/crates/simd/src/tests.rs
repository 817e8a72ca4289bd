//! Every kernel against plain f64 arithmetic, on each instruction set that this machine has.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use fastrand::Rng;
use fearless_simd::Level;
use half::f16;
use headroom_gguf::TensorType;

use crate::native::IntegerDot;
use crate::{Cpu, Gate, Heads, Staging, Visible, Weights};

fn cpus() -> impl Iterator<Item = Cpu> {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let levels = [
        best.as_avx512().map(Level::Avx512),
        best.as_avx2().map(Level::Avx2),
        best.as_sse4_2().map(Level::Sse4_2),
        best.as_sse2().map(Level::Sse2),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let levels = [Some(best)];
    let cpu =
        |level| Cpu { level, dot: IntegerDot::detect(level), ..Cpu::new(3, || false).unwrap() };
    levels.into_iter().flatten().map(cpu)
}

fn random_values(random: &mut Rng, len: usize, span: f32) -> Vec<f32> {
    (0..len).map(|_| span * (2.0 * random.f32() - 1.0)).collect()
}

/// Random bits, in the blocks whose weights all come out of moderate size, and those weights.
fn random_weights(random: &mut Rng, ty: TensorType, len: usize) -> (Vec<u8>, Vec<f32>) {
    let (mut bytes, mut values) = (vec![0; ty.bytes_for(len)], vec![0.0f32; len]);
    for (block, values) in bytes.chunks_mut(ty.block_bytes()).zip(values.chunks_mut(ty.block_len()))
    {
        while !(values.iter().all(|x| x.abs() < 4.0) && values.iter().any(|x| x.abs() > 0.25)) {
            random.fill(block);
            ty.dequantize(block, values);
        }
    }
    (bytes, values)
}

fn dot(a: &[f32], b: impl IntoIterator<Item = f32>) -> f64 {
    a.iter().zip(b).map(|(&a, b)| f64::from(a) * f64::from(b)).sum()
}

/// The largest error, over the root mean square of the truth.
fn error(found: &[f32], truth: &[f64]) -> f64 {
    assert_eq!(found.len(), truth.len());
    let errors = found.iter().zip(truth).map(|(&found, truth)| (f64::from(found) - truth).abs());
    let mean_square = truth.iter().map(|x| x * x).sum::<f64>() / truth.len() as f64;
    errors.max_by(f64::total_cmp).unwrap() / mean_square.sqrt()
}

#[test]
fn products_match_for_every_type_and_shape() {
    let (random, mut cpus) = (&mut Rng::with_seed(1), cpus().collect::<Vec<_>>());
    for ty in TensorType::ALL {
        for tokens in [1, 2, 6, 7, 16, 33, 90, 530] {
            let columns = ty.block_len().max(32) * random.usize(1..=800 / ty.block_len().max(32));
            let types = [ty, TensorType::F16, ty];
            let stored = types.map(|ty| {
                let rows = random.usize(1..60);
                random_weights(random, ty, rows * columns)
            });
            let matrices =
                [0, 1, 2].map(|at| Weights { ty: types[at], columns, bytes: &stored[at].0 });
            let input = random_values(random, tokens * columns, 3.0);
            let rows = || stored.iter().flat_map(|(_, values)| values.chunks(columns));
            let products = |x| rows().map(move |row| dot(x, row.iter().copied()));
            let truth: Vec<f64> = input.chunks(columns).flat_map(products).collect();

            for cpu in &mut cpus {
                for int8 in [false, true] {
                    let mut staging =
                        Staging::new(Staging::for_product(tokens, columns), int8).unwrap();
                    let mut out = vec![f32::NAN; truth.len()];
                    cpu.multiply(&matrices, &input, &mut staging, &mut out);
                    let rounded = tokens < 7 && cpu.rounds_to_int8(ty, &staging);
                    let allowed = if rounded { 1e-4..3e-2 } else { 0.0..1e-5 };
                    let (error, level) = (error(&out, &truth), cpu.level);
                    assert!(
                        allowed.contains(&error),
                        "{error:e}: {tokens}x{columns} {ty} {level:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_row_longer_than_one_batch_of_lookups_matches() {
    let (random, ty, columns) = (&mut Rng::with_seed(5), TensorType::IQ2_S, 35 * 256);
    let (bytes, values) = random_weights(random, ty, 9 * columns);
    let input = random_values(random, columns, 3.0);
    let truth: Vec<f64> = values.chunks(columns).map(|row| dot(row, input.clone())).collect();
    let mut staging = Staging::new(Staging::for_product(1, columns), false).unwrap();
    for mut cpu in cpus() {
        let mut out = [f32::NAN; 9];
        cpu.multiply(&[Weights { ty, columns, bytes: &bytes }], &input, &mut staging, &mut out);
        assert!(error(&out, &truth) < 1e-5, "{:?}", cpu.level);
    }
}

#[test]
fn rounding_keeps_zeros_and_passes_on_what_is_not_finite() {
    for ty in TensorType::ALL {
        let (bytes, _) = random_weights(&mut Rng::with_seed(2), ty, 256);
        let mut staging = Staging::new(Staging::for_product(1, 256), true).unwrap();
        for mut cpu in cpus() {
            let mut product = |value: f32| {
                let (mut input, mut out) = ([0.0; 256], [1.0]);
                input[77] = value;
                cpu.multiply(
                    &[Weights { ty, columns: 256, bytes: &bytes }],
                    &input,
                    &mut staging,
                    &mut out,
                );
                out[0]
            };
            assert_eq!(product(0.0), 0.0, "{ty}");
            assert!(product(1e-42).abs() < 1e-30, "{ty}");
            assert!(!product(f32::NAN).is_finite() && !product(f32::INFINITY).is_finite(), "{ty}");
        }
    }
}

#[test]
fn attention_matches_across_blocks_windows_and_the_end_of_a_ring() {
    let (random, mut cpus) = (&mut Rng::with_seed(3), cpus().collect::<Vec<_>>());
    for case in 0..24 {
        let (tokens, dim) = ([1, 5, 7, 70][case % 4], [16, 64, 80, 128, 272, 512][case / 4]);
        let (kv_count, group, window) =
            (random.usize(1..3), random.usize(1..10), if tokens < 7 { 1600 } else { 200 });
        let (window, first) = (random.usize(1..window), random.usize(..2500));
        let (count, slots) = (kv_count * group, window + tokens);
        let [keys, values] = [(); 2].map(|()| {
            let values = random_values(random, 2 * kv_count * slots * dim, 2.0);
            values.into_iter().map(f16::from_f32).collect::<Vec<_>>()
        });
        // Half of the cases have scores far beyond what `exp` could take unshifted.
        let scale = if random.bool() { 1.0 } else { 40.0 } / (dim as f32).sqrt();
        let halves = |halves| crate::Cached {
            ty: TensorType::F16,
            bytes: bytemuck::cast_slice::<f16, u8>(halves),
        };
        let heads = Heads {
            count,
            kv_count,
            dim,
            scale,
            slots,
            keys: halves(&keys),
            values: halves(&values),
        };
        let stride = count * dim + 32;
        let queries = random_values(random, tokens * stride, 2.0);
        let sees = |end: usize| Visible { sequence: 1, positions: end.saturating_sub(window)..end };
        let visible: Vec<_> = (first + 1..).take(tokens).map(sees).collect();

        let mut truth = Vec::new();
        for (token, queries) in visible.iter().zip(queries.chunks(stride)) {
            for (head, query) in queries.chunks(dim).take(count).enumerate() {
                let at = |position| ((kv_count + head / group) * slots + position % slots) * dim;
                let score = |p| dot(query, keys[at(p)..].iter().map(|key| key.to_f32_const()));
                let weigh = |p| (at(p), (score(p) * f64::from(scale)).exp());
                let weights: Vec<_> = token.positions.clone().map(weigh).collect();
                let total: f64 = weights.iter().map(|(_, weight)| weight).sum();
                truth.extend((0..dim).map(|i| {
                    weights
                        .iter()
                        .map(|(at, w)| w / total * values[at + i].to_f64_const())
                        .sum::<f64>()
                }));
            }
        }
        for cpu in &mut cpus {
            let mut out = vec![f32::NAN; truth.len()];
            let bytes = Staging::for_attention(tokens, count, kv_count, dim);
            cpu.attend(
                heads,
                &visible,
                &queries,
                &mut Staging::new(bytes, false).unwrap(),
                &mut out,
            );
            let error = error(&out, &truth);
            assert!(
                error < 2e-6 * f64::from(scale) * dim as f64,
                "{error:e}: case {case} {:?}",
                cpu.level
            );
        }
    }
}

#[test]
fn gates_match_from_far_below_zero_to_far_above() {
    let gates = (-2000..2000).map(|step| (step as f32 / 100.0).powi(3));
    let input: Vec<f32> = gates.chain([2.0; 4000]).collect();
    for mut cpu in cpus() {
        for gate in [Gate::Silu, Gate::Gelu, Gate::Sigmoid] {
            let mut out = [0.0; 4000];
            for (out, row) in out.chunks_mut(4000).zip(input.chunks(8000)) {
                out.copy_from_slice(&row[4000..]);
            }
            cpu.gate_by(gate, &input, 8000, &mut out, 4000);
            for (x, found) in input.iter().map(|&x| f64::from(x)).zip(out) {
                let inner = (2.0 / std::f64::consts::PI).sqrt() * (x + 0.044715 * x.powi(3));
                let truth = match gate {
                    Gate::Silu => 2.0 * x / (1.0 + (-x).exp()),
                    Gate::Sigmoid => 2.0 / (1.0 + (-x).exp()),
                    Gate::Gelu => x * (1.0 + inner.tanh()),
                };
                let error = (f64::from(found) - truth).abs();
                assert!(
                    error <= 1e-6 * truth.abs().max(0.1),
                    "{gate:?}({x}) is {found}, not {truth}"
                );
            }
        }
    }
}

#[test]
fn every_cell_is_written_once_by_more_threads_than_cores() {
    let (mut cpu, random) = (Cpu::new(24, || false).unwrap(), &mut Rng::with_seed(4));
    for job in 0..2000 {
        let (width, shape) = (random.usize(1..40), [random.usize(1..9), random.usize(1..9)]);
        let mut table = vec![0.0; width * random.usize(..20)];
        cpu.each_part(&mut table, width, shape, &|_, mut part| {
            part.rows().for_each(|row| part.row(row).iter_mut().for_each(|cell| *cell += 1.0));
        });
        assert!(table.iter().all(|&cell| cell == 1.0));
        if job % 500 == 0 {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
    }
}

#[test]
fn sleeping_threads_wake_to_share_a_job() {
    let (mut cpu, all_started) = (Cpu::new(4, || false).unwrap(), std::sync::Barrier::new(4));
    std::thread::sleep(std::time::Duration::from_millis(20));
    let mut leaders = [0.0; 4];
    cpu.each_part(&mut leaders, 1, [1, 1], &|_, mut part| {
        part.row(part.rows().start)[0] = f32::from(all_started.wait().is_leader());
    });
    assert_eq!(leaders.iter().sum::<f32>(), 1.0);
}

#[test]
fn a_stop_skips_the_remaining_tasks() {
    let started = Arc::new(AtomicUsize::new(0));
    let seen = started.clone();
    let mut cpu = Cpu::new(3, move || seen.load(SeqCst) >= 10).unwrap();
    cpu.each_part(&mut [0.0; 1000], 1, [1, 1], &|_, _| _ = started.fetch_add(1, SeqCst));
    assert!((10..13).contains(&started.load(SeqCst)));
}

#[test]
#[should_panic(expected = "a task panicked")]
fn a_panic_in_a_task_reaches_the_caller() {
    let mut cpu = Cpu::new(3, || false).unwrap();
    cpu.each_part(&mut [0.0; 100], 1, [1, 1], &|_, part| assert_ne!(part.rows().start, 50));
}
