//! Times a loaded model by llama-bench's method.

use std::time::{Duration, Instant};

use headroom_engine::{Model, Sampling, Session, Settings};

use super::cooler::Cooler;
use crate::{Measurement, Monitor, Result, Stage, Test, Vitals};

const WARM_UP_TOKENS: u32 = 4;
/// A GPU that has rested this long may have slowed its clocks, to a fifth on an H200.
const REST: Duration = Duration::from_millis(300);
/// How long it must work to be back at full speed.
const SPIN_UP: Duration = Duration::from_millis(600);

#[derive(Clone, Copy, Debug)]
pub struct Method {
    pub repetitions: u32,
    pub warm_up: bool,
    /// Once two repetitions are done, a test starts no other that would take it past this.
    pub time_limit: Option<Duration>,
}

/// A session whose sequences each hold the start of one run of random tokens, so that any depth
/// is reached by rewinding or by feeding what is missing.
pub(crate) struct Track {
    pub session: Session,
    pub tokens: Vec<u32>,
    pub sequences: u32,
    /// The most tokens handed to the session at once.
    pub batch: u32,
    pub monitor: Monitor,
    /// When the last repetition ended.
    pub last_run: Option<Instant>,
    pub vitals: fn() -> Vitals,
    /// Waits before each repetition while the device is hot.
    pub cools_down: bool,
}

pub(crate) fn random_tokens(seed: u32, count: u32, vocabulary: u32) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(seed.into());
    (0..count).map(|_| random.u32(..vocabulary)).collect()
}

impl Track {
    /// `session` must be empty.
    pub fn new(session: Session, model: &Model, settings: &Settings, monitor: &Monitor) -> Self {
        let tokens = random_tokens(0, settings.context, model.spec().vocabulary());
        Self {
            session,
            tokens,
            sequences: settings.sequences,
            batch: u32::MAX,
            monitor: monitor.clone(),
            last_run: None,
            vitals: Vitals::read,
            cools_down: false,
        }
    }

    pub fn measure(&mut self, test: Test, method: Method) -> Result<Measurement> {
        let label = format!("Warming up {test}");
        let mut measurement = Measurement::new(test, self.sequences, Vec::new());
        let (mut cooler, mut warm_since, mut done) = (Cooler::new(self.vitals), None, 0);
        while done < method.repetitions {
            let cooled = self.cools_down && cooler.wait(&self.monitor)?;
            let pauses = self.monitor.sit_out_pause()?;
            if warm_since.replace(pauses) != Some(pauses) || cooled {
                self.monitor.report(Stage::WarmUp, &label, 0.0);
                if method.warm_up {
                    self.warm_up(test, &label)?;
                }
                self.monitor.repetition(&measurement, done as f32 / method.repetitions as f32);
            }
            self.seek(test.depth, Stage::WarmUp, &label)?;
            let start = Instant::now();
            self.run(test, |_, _| {})?;
            let seconds = start.elapsed().as_secs_f64();
            self.last_run = Some(Instant::now());
            // The OS may have suspended the app, with the timer running.
            if self.monitor.pauses() != pauses {
                continue;
            }
            done += 1;
            measurement.seconds.push(seconds);
            measurement.vitals.push((self.vitals)());
            let Measurement { seconds, vitals, .. } = measurement;
            measurement = Measurement { vitals, ..Measurement::new(test, self.sequences, seconds) };
            let with_another = measurement.duration().0 * f64::from(done + 1);
            let enough = done >= 2
                && method.time_limit.is_some_and(|limit| with_another > limit.as_secs_f64());
            let fraction = if enough { 1.0 } else { done as f32 / method.repetitions as f32 };
            self.monitor.repetition(&measurement, fraction);
            if enough {
                break;
            }
        }
        Ok(measurement)
    }

    fn warm_up(&mut self, test: Test, label: &str) -> Result<()> {
        let has_rested = self.last_run.is_none_or(|ended| ended.elapsed() > REST);
        let must_spin_up = has_rested && self.session.report().gpu_layers > 0;
        let mut once = || {
            self.seek(test.depth, Stage::WarmUp, label)?;
            let start = Instant::now();
            self.run(Test { generated: test.generated.min(WARM_UP_TOKENS), ..test }, |_, _| {})?;
            Ok::<_, crate::Error>(start.elapsed())
        };
        // The first run may compile kernels, during which the GPU rests.
        once()?;
        let mut busy = Duration::ZERO;
        while must_spin_up && busy < SPIN_UP {
            busy += once()?;
        }
        Ok(())
    }

    /// Leaves every sequence at `depth`, with the GPU idle.
    pub fn seek(&mut self, depth: u32, stage: Stage, label: &str) -> Result<()> {
        for sequence in 0..self.sequences {
            let kept = self.session.rewind(sequence, depth);
            let missing = &self.tokens[kept as usize..depth as usize];
            for piece in missing.chunks(self.session.report().chunk.max(1) as usize) {
                self.monitor.sit_out_pause()?;
                self.session.feed(sequence, piece, &Sampling::GREEDY)?;
                let filled = self.session.position(sequence) as f32 / depth as f32;
                self.monitor.report(
                    stage,
                    label,
                    (sequence as f32 + filled) / self.sequences as f32,
                );
            }
        }
        Ok(self.session.mark()?)
    }

    /// Runs a test from its depth, and passes on each position that a token was chosen after, with
    /// that token. Each call to the session returns only once its tokens are on the host.
    pub fn run(&mut self, test: Test, mut chosen: impl FnMut(u32, u32)) -> Result<()> {
        let tokens = &self.tokens[test.depth as usize..test.end() as usize];
        let (prompt, generated) = tokens.split_at(test.prompt as usize);
        for sequence in 0..self.sequences {
            for piece in prompt.chunks(self.batch as usize) {
                let next = self.session.feed(sequence, piece, &Sampling::GREEDY)?;
                chosen(self.session.position(sequence) - 1, next);
            }
        }
        for (position, &token) in (test.depth + test.prompt..).zip(generated) {
            if self.sequences == 1 {
                chosen(position, self.session.feed(0, &[token], &Sampling::GREEDY)?);
            } else {
                let rows: Vec<_> = (0..self.sequences).map(|sequence| (sequence, token)).collect();
                let next = self.session.feed_each(&rows, &Sampling::GREEDY)?;
                next.into_iter().for_each(|next| chosen(position, next));
            }
        }
        Ok(())
    }
}
