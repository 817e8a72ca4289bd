//! Sets what the timed session computed against the reference.
//!
//! Two sound runs round a quantised cache differently, and in a deep model that alone can pass any
//! fixed limit. But each is as far from a run with an f16 cache as the other, while a fault adds to
//! that distance. So a check that fails with such a cache is judged again, by what it adds.

use headroom_engine::{CacheTypes, Settings};

use super::check::{Branch, Check, Observed, Seen};
use crate::timing::Track;
use crate::{Result, Stage};

/// How far one chosen token may stray, in units of the cache's own error: three deviations of the
/// difference of two logits, between two runs that each have that error.
const CHOICE_ROOM: f64 = 9.0;

impl Observed {
    /// `load` gives a reference with those cache types, and whether it is on the GPU.
    pub fn judge(
        mut self,
        cache: CacheTypes,
        mut load: impl FnMut(CacheTypes) -> Result<(Track, bool)>,
    ) -> Result<Vec<Check>> {
        let (count, plain) = (self.checks.len(), Settings::with_context(1).cache);
        self.branches.sort_by_key(|branch| (branch.start, branch.tokens.len()));
        let (reference, reference_on_gpu) = load(cache)?;
        let mut direct = vec![Tally::default(); count];
        self.replay(reference, |seen, truth| {
            seen.iter().for_each(|(check, seen)| direct[*check].add(seen, truth));
            // The reference's own logits, as a second set of checks.
            let echo = |(check, seen): &(usize, Seen)| match *seen {
                Seen::Logits { first, stride, .. } if cache != plain => {
                    Some((count + check, Seen::logits(truth, first as u32, stride)))
                }
                _ => None,
            };
            let echoes: Vec<_> = seen.iter().filter_map(echo).collect();
            seen.extend(echoes);
        })?;
        for (check, tally) in self.checks.iter_mut().zip(&direct) {
            check.error = tally.logits.ratio().max(tally.choices.ratio());
            check.reference_on_gpu = reference_on_gpu;
        }
        if cache == plain || self.checks.iter().all(Check::passed) {
            return Ok(self.checks);
        }

        let mut apart = vec![Tally::default(); 2 * count];
        self.replay(load(plain)?.0, |seen, truth| {
            seen.iter().for_each(|(check, seen)| apart[*check].add(seen, truth));
        })?;
        for (index, check) in self.checks.iter_mut().enumerate().filter(|(_, it)| !it.passed()) {
            let (timed, choices) = (apart[index].logits, direct[index].choices);
            let rounding = apart[count + index].logits.ratio();
            // Few rows say less of what rounding does on average.
            let beyond = [
                timed.ratio() - rounding * (1.0 + timed.doubt()),
                choices.ratio() - rounding * CHOICE_ROOM * choices.doubt(),
            ];
            if rounding.is_finite() {
                check.error = beyond.into_iter().fold(0.0, f64::max);
            }
        }
        Ok(self.checks)
    }

    /// Passes on what was seen at each position, with the reference's logits there.
    fn replay(
        &mut self,
        mut reference: Track,
        mut each: impl FnMut(&mut Vec<(usize, Seen)>, &[f32]),
    ) -> Result<()> {
        let (mut done, rows, monitor) = (0, self.rows(), reference.monitor.clone());
        for Branch { start, tokens, seen } in &mut self.branches {
            reference.seek(*start, Stage::Agreement, "Filling the reference's cache")?;
            let mut position = *start;
            reference.session.logits(tokens, &mut |truth| {
                seen.entry(position).and_modify(|seen| each(seen, truth));
                (position, done) = (position + 1, done + 1);
                let share = done as f32 / rows as f32;
                monitor.report(Stage::Agreement, "Comparing with the reference", share);
            })?;
            if !reference.tokens[*start as usize..].starts_with(tokens) {
                reference.session.rewind(0, *start);
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Default)]
struct Tally {
    logits: Squares,
    choices: Squares,
}

#[derive(Clone, Copy, Default)]
struct Squares {
    error: f64,
    truth: f64,
    rows: u32,
}

impl Tally {
    fn add(&mut self, seen: &Seen, truth: &[f32]) {
        let square = |value: f32| f64::from(value).powi(2);
        match seen {
            Seen::Logits { first, stride, values } => {
                for (value, &truth) in values.iter().zip(truth[*first..].iter().step_by(*stride)) {
                    self.logits.error += square(value - truth);
                    self.logits.truth += square(truth);
                }
                self.logits.rows += 1;
            }
            // To pass over the best token, two logits must between them be off by the gap.
            Seen::Choice(token) => {
                let best = truth.iter().copied().fold(f32::MIN, f32::max);
                let chosen = truth.get(*token as usize).copied().unwrap_or(f32::NAN);
                self.choices.error += square((best - chosen) / 2.0);
                self.choices.truth +=
                    truth.iter().copied().map(square).sum::<f64>() / truth.len() as f64;
                self.choices.rows += 1;
            }
        }
    }
}

impl Squares {
    fn ratio(self) -> f64 {
        match self.error / self.truth {
            _ if self.error == 0.0 => 0.0,
            ratio if ratio.is_nan() => f64::INFINITY,
            ratio => ratio,
        }
    }

    fn doubt(self) -> f64 {
        f64::from(self.rows.max(1)).sqrt().recip()
    }
}
