//! Standard error: a progress bar on a terminal, and elsewhere a few plain lines.

use std::io::{IsTerminal, Write, stderr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use headroom_core::escape::plain;
use headroom_core::{Monitor, Progress, Report, Stage, Transfer};
use indicatif::{HumanBytes, HumanDuration, ProgressBar, ProgressStyle};

const STEPS: u64 = 1000;

/// `12.00 MiB, 3.00 MiB/s, 42s left`
fn figures(transfer: Transfer) -> String {
    let rate = transfer.bytes_per_second.map(|rate| format!(", {}/s", HumanBytes(rate)));
    let left = transfer.seconds_left.map(|left| HumanDuration(Duration::from_secs(left)));
    let left = left.map(|left| format!(", {left:#} left"));
    [Some(HumanBytes(transfer.done_bytes).to_string()), rate, left].into_iter().flatten().collect()
}

/// Clones share one bar.
#[derive(Clone)]
pub struct Bar(Arc<Mutex<State>>);

struct State {
    drawn: Option<ProgressBar>,
    label: String,
    log_every_stage: bool,
}

impl Bar {
    pub fn new() -> Self {
        let state = State { drawn: None, label: String::new(), log_every_stage: false };
        Self(Arc::new(Mutex::new(state)))
    }

    /// Without a terminal only downloads and conversions get a line, unless this is called.
    pub fn log_every_stage(&self) {
        self.state().log_every_stage = true;
    }

    /// A new job's, which shows its progress here.
    pub fn monitor(&self) -> Monitor {
        let bar = self.clone();
        Monitor::new(move |progress| bar.show(&progress))
    }

    fn show(&self, progress: &Progress) {
        let mut state = self.state();
        let label = plain(&progress.label).into_owned();
        if stderr().is_terminal() {
            let bar = state.drawn.get_or_insert_with(|| {
                let style = ProgressStyle::with_template("{bar:24} {percent:>3}% {wide_msg}");
                ProgressBar::new(STEPS).with_style(style.expect("the template is valid"))
            });
            let rate = progress.measurement.as_ref().filter(|so_far| !so_far.rates.is_empty());
            let rate = rate.map(|so_far| format!(": {:.1} tokens/s", so_far.tokens_per_second));
            bar.set_position((progress.fraction * STEPS as f32) as u64);
            bar.set_message(match progress.transfer {
                // The figures go first, since a narrow terminal cuts the end.
                Some(transfer) => format!("{}  {label}", figures(transfer)),
                None => label + &rate.unwrap_or_default(),
            });
        } else if label != state.label {
            if state.log_every_stage || matches!(progress.stage, Stage::Download | Stage::Convert) {
                writeln!(stderr(), "{label}").ok();
            }
            state.label = label;
        }
    }

    /// Makes way for output. The next event draws the bar again.
    pub fn clear(&self) {
        if let Some(bar) = self.state().drawn.take() {
            bar.finish_and_clear();
        }
    }

    /// Writes a line to standard error, if anyone still reads it.
    pub fn note(&self, line: &str) {
        self.clear();
        writeln!(stderr(), "{}", plain(line)).ok();
    }

    pub fn note_fallback(&self, report: &Report) {
        if let Some(reason) = &report.fallback {
            self.note(&format!("warning: running on slower kernels: {reason}"));
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
