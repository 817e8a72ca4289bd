//! The CPU executor's speed on stand-in models, as shares of what the machine can do.
//!
//! `cargo bench -p headroom-engine --bench cpu -- [FILTER]` runs the cases whose names contain
//! FILTER, and fails if the fast kernels are under half of a ceiling or a cancel is slow.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use headroom_engine::spec::{Layer, Matrix, ModelSpec};
use headroom_engine::standin::StandIn;
use headroom_engine::{Backend, Cancel, Kernels, Report, Result, Sampling, Session, Settings, cpu};
use headroom_gguf::TensorType::{self, Q4_K, Q5_0, Q6_K, Q8_0};

const PROMPT: u32 = 512;
const DECODED: u32 = 8;
const DEPTHS: [u32; 2] = [0, 2048];
const ROUNDS: usize = 3;
const LEAST_SHARE: f64 = 0.5;
const LONGEST_CANCEL: Duration = Duration::from_millis(250);

fn main() -> Result<ExitCode> {
    let filter = std::env::args().skip(1).find(|arg| arg != "--bench").unwrap_or_default();
    let settings = Settings::with_context(DEPTHS[1] + PROMPT);
    let threads = cpu::threads(&settings);
    let (mut bandwidth, mut flops, mut passed) = (0.0f64, 0.0f64, true);
    println!("{threads} threads\n{:18} depth  prefill t/s  of GFLOP/s  decode t/s   of GB/s", "");

    for (name, stand_in, kernels) in cases().into_iter().filter(|case| case.0.contains(&filter)) {
        let (model, settings) = (stand_in.build()?, Settings { kernels, ..settings.clone() });
        let cancel = Cancel::default();
        let mut session = Session::load(&model, &Backend::Cpu, &settings, &cancel, &mut |_| ())?;
        let Report { host_memory: memory, kernels: in_use, .. } = session.report();
        for depth in DEPTHS {
            let prefill = best_rate(&mut session, depth, PROMPT, 1, ROUNDS)?;
            let decode = best_rate(&mut session, depth, 1, DECODED, 4 * ROUNDS)?;
            // The highest ceilings so far, since one measured at a busy moment would flatter.
            bandwidth = bandwidth.max(cpu::read_bandwidth(threads)?);
            flops = flops.max(cpu::multiply_add_rate(threads)?);

            let cached = memory.cache * u64::from(depth) / u64::from(settings.context);
            let of_flops = prefill * operations(model.spec(), depth + PROMPT / 2) / flops;
            let of_bandwidth = decode * (memory.model + cached) as f64 / bandwidth;
            println!(
                "{name:18} {depth:5} {prefill:12.1} {:3.0}% of {:3.0} {decode:11.1} {:3.0}% of {:2.0}",
                100.0 * of_flops,
                flops / 1e9,
                100.0 * of_bandwidth,
                bandwidth / 1e9,
            );
            passed &= kernels == Kernels::Safe || of_flops.min(of_bandwidth) >= LEAST_SHARE;
        }
        let delay = cancel_delay(&mut session, &cancel);
        println!("{:18} {}; a cancel takes {delay:.1?}", "", in_use[0]);
        passed &= delay <= LONGEST_CANCEL;
    }
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn cases() -> [(&'static str, StandIn, Kernels); 5] {
    let large = |types| llama([16, 2048, 32, 8, 8192, 128_256], types);
    let small = |types| llama([30, 576, 9, 3, 1536, 49_152], types);
    // Q4_K_M gives the embedding more bits, and V and down in every other layer.
    let medium =
        |low, high| [high, low, low, high, low, low, low, high, low, low, low, low, low, low];
    let (wide, narrow) = (medium(Q4_K, Q6_K), medium(Q5_0, Q8_0));
    [
        ("1B Q8_0", large(&[Q8_0]), Kernels::Fast),
        ("1B Q4_K+Q6_K", large(&wide), Kernels::Fast),
        ("1B Q4_K+Q6_K safe", large(&wide), Kernels::Safe),
        ("135M Q8_0", small(&[Q8_0]), Kernels::Fast),
        ("135M Q5_0+Q8_0", small(&narrow), Kernels::Fast),
    ]
}

fn llama(shape: [u32; 6], types: &[TensorType]) -> StandIn {
    let [layers, width, heads, kv_heads, hidden, vocabulary] = shape;
    StandIn { layers, width, heads, kv_heads, hidden, vocabulary, ..StandIn::tiny("llama", types) }
}

/// Tokens a second over `steps` steps of `tokens` each, after `depth` tokens.
fn best_rate(
    session: &mut Session,
    depth: u32,
    tokens: u32,
    steps: u32,
    rounds: usize,
) -> Result<f64> {
    let ids: Vec<u32> = (0..depth.max(tokens)).collect();
    if let missing @ 1.. = depth - session.rewind(0, depth) {
        session.feed(0, &ids[..missing as usize], &Sampling::GREEDY)?;
    }
    let mut best = 0.0f64;
    for _ in 0..rounds {
        session.rewind(0, depth);
        let start = Instant::now();
        for _ in 0..steps {
            session.feed(0, &ids[..tokens as usize], &Sampling::GREEDY)?;
        }
        best = best.max(f64::from(tokens * steps) / start.elapsed().as_secs_f64());
    }
    Ok(best)
}

/// From a cancel in the middle of a prefill until the prefill returns.
fn cancel_delay(session: &mut Session, cancel: &Cancel) -> Duration {
    session.rewind(0, 0);
    std::thread::scope(|scope| {
        let prefill = scope.spawn(|| session.feed(0, &[0; DEPTHS[1] as usize], &Sampling::GREEDY));
        std::thread::sleep(Duration::from_millis(50));
        let start = Instant::now();
        cancel.cancel();
        assert!(matches!(prefill.join(), Ok(Err(_))), "the prefill ended before the cancel");
        start.elapsed()
    })
}

/// What the layers' products and attention take for a token at `position`.
fn operations(spec: &ModelSpec, position: u32) -> f64 {
    let products: u64 = spec.products(&spec.layers, false).iter().map(Matrix::weights).sum();
    let mixing: u64 = Layer::branches_of(&spec.layers).map(|branch| branch.mixing(position)).sum();
    2.0 * (products + mixing) as f64
}
