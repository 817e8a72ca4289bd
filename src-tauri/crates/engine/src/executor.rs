//! What the CPU and GPU executors have in common. A session checks all input before it gets here.

use std::ops::ControlFlow;

use crate::{Profile, Report, Result, Sampling};

/// One token at one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Row {
    pub sequence: u32,
    pub position: u32,
    pub token: u32,
}

/// Rows to run through an executor's layers: consecutive ones of one sequence, or one each of
/// several. They follow on from what the cache holds, and position 0 starts a sequence afresh.
pub(crate) struct Step<'a, 'out> {
    pub rows: &'a [Row],
    /// Each row's residual, when an executor before this one ran the first layers.
    pub residuals: Option<&'a [f32]>,
    pub output: Output<'out>,
}

pub(crate) enum Output<'a> {
    Nothing,
    /// Replaces the vector with each row's residual, for the executor of the remaining layers.
    Residuals(&'a mut Vec<f32>),
    /// Passes on each row's logits, in order.
    Logits(&'a mut dyn FnMut(&[f32])),
    /// Samples a token after each of the last `tokens.len()` rows.
    Tokens {
        sampling: &'a Sampling,
        tokens: &'a mut [u32],
    },
}

/// What to do with the copy of the recurrent state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Snapshot {
    Save,
    Restore,
}

impl Snapshot {
    /// The source and the target.
    pub fn direction<T>(self, (state, copy): (T, T)) -> (T, T) {
        if self == Self::Save { (state, copy) } else { (copy, state) }
    }
}

/// Takes each generated token, and says whether to go on.
pub(crate) type OnToken<'a> = &'a mut dyn FnMut(u32) -> ControlFlow<()>;

pub(crate) trait Executor: Send {
    /// The most rows that the next step may have.
    fn max_rows(&self) -> u32;

    /// Runs a step. With [`Output::Nothing`] it may return before the work is done.
    fn step(&mut self, step: Step) -> Result<()>;

    /// Compiles what decode needs, so that it doesn't stall a reply that has begun.
    fn prepare_decode(&mut self) -> Result<()> {
        Ok(())
    }

    /// Feeds `first`, then each sampled token, for at most `limit` steps. Returns how many rows
    /// it wrote to the cache, which exceeds the tokens delivered if it ran ahead of a stop.
    fn generate(
        &mut self,
        first: Row,
        limit: u32,
        sampling: &Sampling,
        on_token: OnToken,
    ) -> Result<u32> {
        generate_in_turn(self, first, limit, sampling, on_token)
    }

    /// Only for settings that keep a snapshot.
    fn snapshot(&mut self, action: Snapshot) -> Result<()>;

    /// Fills in the parts of the report that concern this executor.
    fn report(&self, report: &mut Report);

    /// Starts timing each kernel.
    fn start_profile(&mut self) -> Result<()> {
        Err(crate::EngineError::InvalidRequest("only a run on a GPU can be profiled".into()))
    }

    fn finish_profile(&mut self) -> Option<Profile> {
        None
    }
}

/// [`Executor::generate`], with each token back on the host before the next step starts.
pub(crate) fn generate_in_turn(
    executor: &mut (impl Executor + ?Sized),
    mut row: Row,
    limit: u32,
    sampling: &Sampling,
    on_token: OnToken,
) -> Result<u32> {
    for fed in 1..=limit {
        let mut tokens = [0];
        let output = Output::Tokens { sampling, tokens: &mut tokens };
        executor.step(Step { rows: &[row], residuals: None, output })?;
        if on_token(tokens[0]).is_break() {
            return Ok(fed);
        }
        row = Row { position: row.position + 1, token: tokens[0], ..row };
    }
    Ok(limit)
}

/// Partial offload: one executor runs the first layers, another the rest and the output head.
pub(crate) struct Relay {
    pub first: Box<dyn Executor>,
    pub rest: Box<dyn Executor>,
    pub residuals: Vec<f32>,
}

impl Executor for Relay {
    fn max_rows(&self) -> u32 {
        self.first.max_rows().min(self.rest.max_rows())
    }

    fn step(&mut self, step: Step) -> Result<()> {
        self.first.step(Step { output: Output::Residuals(&mut self.residuals), ..step })?;
        self.rest.step(Step { residuals: Some(&self.residuals), ..step })
    }

    fn prepare_decode(&mut self) -> Result<()> {
        self.rest.prepare_decode()
    }

    fn snapshot(&mut self, action: Snapshot) -> Result<()> {
        self.first.snapshot(action)?;
        self.rest.snapshot(action)
    }

    fn report(&self, report: &mut Report) {
        self.first.report(report);
        self.rest.report(report);
    }

    fn start_profile(&mut self) -> Result<()> {
        self.rest.start_profile()
    }

    fn finish_profile(&mut self) -> Option<Profile> {
        self.rest.finish_profile()
    }
}
