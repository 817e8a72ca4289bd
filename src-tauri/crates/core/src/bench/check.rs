//! Records what the timed session computes, for the reference to judge by logit error.
//!
//! The timed session goes first and is freed. Of its logits every row is kept, but only every
//! n-th column, starting one further on in each row, so that memory stays small at any size.

use std::collections::BTreeMap;
use std::ops::Range;

use headroom_engine::{Model, Sampling};

use crate::timing::{Track, random_tokens};
use crate::{Result, Stage, Test};

/// For arithmetic in f16 and f32 alone.
const FLOAT_LIMIT: f64 = 2e-4;
/// Where activations may be rounded to int8.
const INT8_LIMIT: f64 = 5e-3;
/// A step of fewer rows may take the decode kernels.
const LEAST_PREFILL_ROWS: u32 = 32;
const KEPT_LOGITS_A_TEST: usize = 1 << 21;
const BATCH_STEPS: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Prefill,
    Decode,
    /// Decode of several sequences in one step.
    Batch,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Check {
    pub test: Test,
    pub phase: Phase,
    /// The logits' normalised mean squared error, or the error that the chosen tokens imply if
    /// that is larger. Where a quantised cache's own rounding would pass the limit, it is what lies
    /// beyond that.
    pub error: f64,
    pub limit: f64,
    /// The CPU was too slow, so the GPU's safe kernels were the reference.
    pub reference_on_gpu: bool,
}

impl Check {
    pub fn passed(&self) -> bool {
        self.error <= self.limit
    }
}

pub(super) enum Seen {
    Logits { first: usize, stride: usize, values: Vec<f32> },
    Choice(u32),
}

impl Seen {
    pub fn logits(row: &[f32], position: u32, stride: usize) -> Self {
        let first = position as usize % stride;
        Self::Logits {
            first,
            stride,
            values: row[first..].iter().step_by(stride).copied().collect(),
        }
    }
}

/// Tokens that follow the track's first `start`, and what was seen after them.
pub(super) struct Branch {
    pub start: u32,
    pub tokens: Vec<u32>,
    /// By position, with the index of the check that each counts towards.
    pub seen: BTreeMap<u32, Vec<(usize, Seen)>>,
}

impl Branch {
    fn note(&mut self, position: u32, check: usize, seen: Seen) {
        self.seen.entry(position).or_default().push((check, seen));
    }
}

#[derive(Default)]
pub(super) struct Observed {
    pub checks: Vec<Check>,
    pub branches: Vec<Branch>,
}

pub(super) fn observe(mut track: Track, model: &Model, tests: &[Test]) -> Result<Observed> {
    let mut tests = tests.to_vec();
    tests.sort_by_key(|test| (test.depth, test.generated, test.prompt));
    tests.dedup();
    let mut observed = Observed::default();
    for group in tests.chunk_by(|a, b| a.depth == b.depth) {
        // Rows that decode wrote would carry its rounding into the stricter prefill check.
        (0..track.sequences).for_each(|sequence| _ = track.session.rewind(sequence, 0));
        let start = group[0].depth;
        let end = group.iter().map(Test::end).max().unwrap_or(start);
        let tokens = track.tokens[start as usize..end as usize].to_vec();
        let mut branch = Branch { start, tokens, seen: BTreeMap::new() };
        for &test in group {
            observed.watch(&mut track, model, test, &mut branch)?;
        }
        observed.branches.push(branch);
    }
    Ok(observed)
}

/// Seeks to the start of `positions` and leaves other tokens' rows in the cache there. The right
/// ones, left by an earlier run, would hide a kernel that reads a row before it is written.
fn scrub(track: &mut Track, positions: Range<u32>, label: &str) -> Result<()> {
    track.seek(positions.start, Stage::Agreement, label)?;
    for sequence in 0..track.sequences {
        track.session.feed(sequence, &vec![0; positions.len()], &Sampling::GREEDY)?;
    }
    track.seek(positions.start, Stage::Agreement, label)
}

impl Observed {
    /// Runs a test twice: as it was timed, for its tokens, and then for its logits.
    fn watch(
        &mut self,
        track: &mut Track,
        model: &Model,
        test: Test,
        branch: &mut Branch,
    ) -> Result<()> {
        let label = format!("Checking {test}");
        let report = track.session.report();
        let quantized =
            model.file().header().tensors().iter().any(|tensor| tensor.ty.is_quantized());
        let float_prefill = report.gpu_layers == report.layers
            && report.chunk.min(test.prompt) >= LEAST_PREFILL_ROWS;
        let mut add = |phase, wanted: bool| {
            let float = !quantized || (phase == Phase::Prefill && float_prefill);
            let noise = f64::from(headroom_engine::CacheTypes::from(report.cache).noise());
            let limit = noise + if float { FLOAT_LIMIT } else { INT8_LIMIT };
            let check = Check { test, phase, error: 0.0, limit, reference_on_gpu: false };
            self.checks.extend(wanted.then_some(check));
            self.checks.len().saturating_sub(1)
        };
        let batched = track.sequences > 1 && test.generated > 0;
        let prefill = add(Phase::Prefill, test.prompt > 0);
        let decode = add(Phase::Decode, test.generated > 0);
        let batch = add(Phase::Batch, batched);
        let turn = test.depth + test.prompt;

        scrub(track, test.depth..test.end(), &label)?;
        track.run(test, |position, token| {
            branch.note(
                position,
                if position < turn { prefill } else { batch },
                Seen::Choice(token),
            );
        })?;

        scrub(track, test.depth..test.end(), &label)?;
        let vocabulary = model.spec().vocabulary();
        let all_logits = (test.prompt + test.generated) as usize * vocabulary as usize;
        let stride = all_logits.div_ceil(KEPT_LOGITS_A_TEST).min(vocabulary as usize);
        let (prompt, generated) =
            track.tokens[test.depth as usize..test.end() as usize].split_at(test.prompt as usize);
        let mut position = test.depth;
        for piece in prompt.chunks(track.batch as usize).chain(generated.chunks(1)) {
            track.session.logits(piece, &mut |row| {
                let check = if position < turn { prefill } else { decode };
                branch.note(position, check, Seen::logits(row, position, stride));
                position += 1;
            })?;
            let done = (position - test.depth) as f32 / (test.end() - test.depth) as f32;
            track.monitor.report(Stage::Agreement, &label, done);
        }
        if batched {
            track.seek(turn, Stage::Agreement, &label)?;
            self.watch_apart(track, turn, test.generated.min(BATCH_STEPS), vocabulary, batch)?;
        }
        Ok(())
    }

    /// Gives each sequence tokens of its own, so that rows mixed up between sequences show.
    fn watch_apart(
        &mut self,
        track: &mut Track,
        start: u32,
        steps: u32,
        vocabulary: u32,
        check: usize,
    ) -> Result<()> {
        let branch = |seed| Branch {
            start,
            tokens: random_tokens(seed, steps, vocabulary),
            seen: BTreeMap::new(),
        };
        let mut branches: Vec<Branch> = (1..=track.sequences).map(branch).collect();
        let last = steps as usize - 1;
        for (step, position) in (0..last).zip(start..) {
            let rows: Vec<_> =
                (0..).zip(branches.iter().map(|branch| branch.tokens[step])).collect();
            for (branch, token) in
                branches.iter_mut().zip(track.session.feed_each(&rows, &Sampling::GREEDY)?)
            {
                branch.note(position, check, Seen::Choice(token));
            }
        }
        // A batched step returns only tokens. These logits rest on the cache rows that it wrote.
        let (first, position) = (&mut branches[0], start + steps - 1);
        let token = first.tokens[last];
        track
            .session
            .logits(&[token], &mut |row| first.note(position, check, Seen::logits(row, 0, 1)))?;
        (0..track.sequences).for_each(|sequence| _ = track.session.rewind(sequence, start));
        self.branches.extend(branches);
        Ok(())
    }

    /// How many rows of logits the reference must give.
    pub fn rows(&self) -> usize {
        self.branches.iter().map(|branch| branch.tokens.len()).sum()
    }
}
