//! The latest spans and log lines of this process, kept in memory for a report of a fault.

use std::collections::VecDeque;
use std::fmt::{Debug, Write};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use serde::Serialize;
use tracing::field::Field;
use tracing::span::Id;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

const KEPT_EVENTS: usize = 16_384;
const KEPT_LINES: usize = 64;
const FAILURE_LINES: usize = 16;

static RECORDER: LazyLock<Recorder> = LazyLock::new(|| {
    let recorder = Recorder::new();
    // A program that has a subscriber of its own keeps it.
    tracing::subscriber::set_global_default(recorder.subscriber()).ok();
    recorder
});

#[derive(Clone)]
struct Recorder {
    start: Instant,
    kept: Arc<Mutex<Kept>>,
}

#[derive(Default)]
struct Kept {
    events: VecDeque<TraceEvent>,
    lines: VecDeque<String>,
}

/// In Chrome's trace format, which Perfetto opens. Times are microseconds.
#[derive(Serialize)]
struct TraceEvent {
    name: String,
    ph: &'static str,
    ts: u64,
    pid: u32,
    tid: u32,
}

impl Recorder {
    fn new() -> Self {
        Self { start: Instant::now(), kept: Arc::default() }
    }

    /// Other crates' events are left out: an HTTP client's can hold signed addresses.
    fn subscriber(&self) -> impl Subscriber + Send + Sync + use<> {
        let ours = Targets::new().with_target("headroom", Level::DEBUG);
        tracing_subscriber::registry().with(self.clone()).with(ours)
    }

    fn kept(&self) -> MutexGuard<'_, Kept> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn note(&self, phase: &'static str, name: String) {
        static THREADS: AtomicU32 = AtomicU32::new(1);
        thread_local!(static THREAD: u32 = THREADS.fetch_add(1, Ordering::Relaxed));
        let (ts, tid) = (self.start.elapsed().as_micros() as u64, THREAD.with(|id| *id));
        push(&mut self.kept().events, KEPT_EVENTS, TraceEvent { name, ph: phase, ts, pid: 1, tid });
    }

    fn tail(&self, count: usize) -> Vec<String> {
        let lines = &self.kept().lines;
        lines.iter().skip(lines.len().saturating_sub(count)).cloned().collect()
    }

    fn export(&self) -> String {
        serde_json::json!({ "traceEvents": self.kept().events }).to_string()
    }
}

fn push<T>(ring: &mut VecDeque<T>, most: usize, item: T) {
    if ring.len() == most {
        ring.pop_front();
    }
    ring.push_back(item);
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Recorder {
    fn on_enter(&self, id: &Id, context: Context<S>) {
        self.note("B", context.span(id).map_or("", |span| span.name()).to_owned());
    }

    fn on_exit(&self, id: &Id, context: Context<S>) {
        self.note("E", context.span(id).map_or("", |span| span.name()).to_owned());
    }

    fn on_event(&self, event: &Event, _: Context<S>) {
        let mut text = String::new();
        event.record(&mut |field: &Field, value: &dyn Debug| {
            _ = match field.name() {
                "message" => write!(text, "{value:?}"),
                name => write!(text, " {name}={value:?}"),
            }
        });
        let (level, seconds) = (*event.metadata().level(), self.start.elapsed().as_secs_f64());
        if level <= Level::INFO {
            push(&mut self.kept().lines, KEPT_LINES, format!("{seconds:.3} {level} {text}"));
        }
        self.note("i", text);
    }
}

pub(crate) fn start() {
    LazyLock::force(&RECORDER);
}

pub(crate) fn lines_for_failure() -> Vec<String> {
    RECORDER.tail(FAILURE_LINES)
}

/// The last 16,384 events, as JSON that Perfetto opens.
pub fn export() -> String {
    RECORDER.export()
}

/// The last 64 log lines, oldest first.
pub(crate) fn lines() -> Vec<String> {
    RECORDER.tail(KEPT_LINES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_latest_of_our_own_events_are_kept() {
        let recorder = Recorder::new();
        tracing::subscriber::with_default(recorder.subscriber(), || {
            (0..20_000).for_each(|step| tracing::info!(step, "went"));
            let _span = tracing::info_span!("load").entered();
            tracing::debug!("too fine for the log");
            tracing::warn!(target: "hyper", "a signed address");
        });
        let lines = recorder.tail(100);
        assert_eq!(lines.len(), KEPT_LINES);
        assert!(lines[63].ends_with(" INFO went step=19999"), "{}", lines[63]);
        assert_eq!(recorder.tail(FAILURE_LINES), lines[48..]);

        let trace: serde_json::Value = serde_json::from_str(&recorder.export()).unwrap();
        let events = trace["traceEvents"].as_array().unwrap();
        let last = events[KEPT_EVENTS - 3..].iter().map(|event| [&event["ph"], &event["name"]]);
        assert_eq!(
            last.collect::<Vec<_>>(),
            [["B", "load"], ["i", "too fine for the log"], ["E", "load"]]
        );
    }
}
