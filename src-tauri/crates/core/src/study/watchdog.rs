//! Ends a run that has stopped getting anywhere, so that the queue goes on.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::job::INTERVAL;
use crate::job::{Backends, Worker};
use crate::{Error, ErrorCode, Monitor, Result};

/// How long a run with tests of the default sizes may report nothing. A repetition reports nothing
/// until it ends, so this is also `tg128` at a token in five seconds.
pub(crate) const PATIENCE: Duration = Duration::from_secs(600);
/// The share of its patience that a job then gets to heed the cancel.
const GRACE: f64 = 0.05;

/// Runs `job`, and fails it with [`ErrorCode::TimedOut`] once it has been silent for `patience`.
/// Time is counted in ticks, so that a pause, a sleeping computer and a wait for the engine thread
/// don't count.
pub(super) async fn watched<T: Send + 'static>(
    worker: &Worker,
    whole: &Monitor,
    patience: Duration,
    job: impl FnOnce(&mut Backends, Monitor) -> Result<T> + Send + 'static,
) -> Result<T> {
    let [started, spoke]: [Arc<AtomicBool>; 2] = Default::default();
    let (on_start, on_event) = (Arc::clone(&started), Arc::clone(&spoke));
    let monitor = whole.part().overheard(move |_| on_event.store(true, Ordering::Relaxed));
    let own = monitor.clone();
    let mut outcome = std::pin::pin!(worker.run(move |backends| {
        on_start.store(true, Ordering::Relaxed);
        job(backends, own)
    }));

    let mut silence = Duration::ZERO;
    while silence < patience {
        if let Ok(outcome) = tokio::time::timeout(INTERVAL, &mut outcome).await {
            return outcome;
        }
        if spoke.swap(false, Ordering::Relaxed) {
            silence = Duration::ZERO;
        } else if started.load(Ordering::Relaxed) && !monitor.is_paused() {
            silence += INTERVAL;
        }
    }
    monitor.cancel();
    match tokio::time::timeout(patience.mul_f64(GRACE), outcome).await {
        Ok(Ok(finished)) => return Ok(finished),
        Ok(Err(_)) => {}
        Err(_) => worker.replace_thread()?,
    }
    whole.check()?;
    let fault = format!(
        "the run made no progress for {} s. Choose a smaller model or another processor",
        patience.as_secs()
    );
    Err(Error {
        log: crate::job::trace::lines_for_failure(),
        ..Error::new(ErrorCode::TimedOut, fault)
    })
}
