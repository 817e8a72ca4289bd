//! Tunes a device: a guess from its features and kind, corrected by a short measurement.

use std::time::{Duration, Instant};

use headroom_gguf::TensorType;

use super::{AdapterKind, Gpu};
use crate::plan::{Fragment, Tuning};
use crate::standin::StandIn;
use crate::{Backend, Cancel, Model, Result, Sampling, Session, Settings};

/// A rival must take at most this share of the time, so that noise never overturns the guess.
const MARGIN: f64 = 0.85;
const PREFILL_ROWS: u32 = 256;
/// Each phase repeats for about this long, and its best time counts.
const PHASE_TIME: Duration = Duration::from_millis(30);

/// Seconds for one step.
#[derive(Clone, Copy, Debug)]
pub(super) struct Times {
    decode: f64,
    prefill: f64,
}

/// The tuning that a device's features and kind suggest.
pub fn best_guess(gpu: &Gpu) -> Tuning {
    // A software driver only imitates cooperative matrices, and takes minutes to compile them.
    let fragment = gpu.offer().fragment.filter(|_| gpu.info().kind != AdapterKind::Software);
    start_for(gpu.info().kind, &gpu.info().name)(gpu.offer().subgroup, fragment)
}

fn start_for(kind: AdapterKind, name: &str) -> fn(u32, Option<Fragment>) -> Tuning {
    match kind {
        AdapterKind::Discrete => Tuning::large,
        _ if name.starts_with("Apple ") => Tuning::apple,
        _ => Tuning::small,
    }
}

/// Tries the other size of GPU, and then doing without int8 and cooperative matrices, which some
/// drivers only imitate. Decode and prefill each keep what was quicker for them.
pub(super) fn improve(
    guess: Tuning,
    mut time: impl FnMut(&Tuning) -> Result<Times>,
) -> Result<Tuning> {
    let (mut best, mut record) = (guess.clone(), time(&guess)?);
    let sizes = [Tuning::small, Tuning::large].map(|size| size(guess.subgroup, guess.fragment));
    let other_size = sizes.into_iter().find(|size| size.workgroups != guess.workgroups);
    for resized in [other_size, None] {
        let rival = resized.unwrap_or_else(|| Tuning { int8: false, ..best.without_fragments() });
        let times = time(&rival)?;
        if times.decode < MARGIN * record.decode {
            (best.int8, best.matvec, best.attend, record.decode) =
                (rival.int8, rival.matvec, rival.attend, times.decode);
        }
        if times.prefill < MARGIN * record.prefill {
            (best.fragment, best.tiles, best.workgroups, record.prefill) =
                (rival.fragment, rival.tiles, rival.workgroups, times.prefill);
        }
    }
    Ok(best)
}

/// Two middling layers of 4-bit weights: 28 MB, which is past a phone's caches.
pub(super) fn yardstick() -> Result<Model> {
    let shape = StandIn::tiny("llama", &[TensorType::Q4_K]);
    StandIn { width: 1536, heads: 12, kv_heads: 4, head_dim: 128, hidden: 4096, ..shape }.build()
}

pub(super) fn time(gpu: &Gpu, model: &Model, tuning: &Tuning, cancel: &Cancel) -> Result<Times> {
    let backend = Backend::Gpu(gpu.with_tuning(tuning.clone()));
    let settings = Settings { chunk: Some(PREFILL_ROWS), ..Settings::with_context(PREFILL_ROWS) };
    let mut session = Session::load(model, &backend, &settings, cancel, &mut |_| {})?;
    let mut best_time = |rows: u32| {
        let tokens: Vec<_> = (0..rows).collect();
        let mut step = || {
            session.rewind(0, 0);
            let start = Instant::now();
            session.feed(0, &tokens, &Sampling::GREEDY).map(|_| start.elapsed())
        };
        // The first step compiles.
        step()?;
        let (start, mut best) = (Instant::now(), step()?);
        while start.elapsed() < PHASE_TIME {
            best = best.min(step()?);
        }
        Result::Ok(best.as_secs_f64())
    };
    Ok(Times { decode: best_time(1)?, prefill: best_time(PREFILL_ROWS)? })
}

#[cfg(test)]
mod tests {
    use super::*;

    const FRAGMENT: Option<Fragment> =
        Some(Fragment { size: 16, subgroup: 32, through_vectors: true });

    #[test]
    fn tuning_starts_from_the_kind_of_gpu() {
        let threads = |kind, name| {
            let matvec = start_for(kind, name)(32, None).matvec;
            (matvec.threads, matvec.most_threads)
        };
        assert_eq!(threads(AdapterKind::Integrated, "Apple M3 Max"), (128, 256));
        assert_eq!(threads(AdapterKind::Integrated, "Apple A17 Pro GPU"), (128, 256));
        assert_eq!(threads(AdapterKind::Integrated, "Adreno (TM) 740"), (64, 128));
        assert_eq!(threads(AdapterKind::Discrete, "NVIDIA H200"), (256, 1024));
    }

    #[test]
    fn a_slight_lead_does_not_overturn_the_guess() {
        let guess = Tuning::large(32, FRAGMENT);
        let time = |tuning: &Tuning| if *tuning == guess { 1.0 } else { 0.9 };
        assert_eq!(
            improve(guess.clone(), |tuning| Ok(Times {
                decode: time(tuning),
                prefill: time(tuning)
            }))
            .unwrap(),
            guess
        );
    }

    #[test]
    fn decode_and_prefill_each_keep_what_is_quicker() {
        let large = Tuning::large(32, FRAGMENT);
        let slow_int8_on_a_large_gpu = |tuning: &Tuning| {
            let decode = if tuning.int8 { 2.0 } else { 1.0 };
            Ok(Times { decode, prefill: if tuning.tiles == large.tiles { 1.0 } else { 3.0 } })
        };
        let tuned = improve(Tuning::small(32, FRAGMENT), slow_int8_on_a_large_gpu).unwrap();
        assert_eq!((tuned.int8, tuned.fragment, tuned.tiles), (false, FRAGMENT, large.tiles));
    }
}
