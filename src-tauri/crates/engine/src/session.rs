use std::ops::ControlFlow;

use crate::cpu::CpuExecutor;
use crate::executor::{Executor, Output, Relay, Row, Snapshot, Step};
use crate::gpu::{self, Gpu};
use crate::spec::Attention;
use crate::{
    Cancel, EngineError, Load, LoadStage, Model, Profile, Report, Result, Sampling, Settings,
};

#[derive(Clone, Debug)]
pub enum Backend {
    Cpu,
    Gpu(Gpu),
}

/// A loaded model and the sequences in its cache. Methods that name no sequence use the first.
pub struct Session {
    model: Model,
    settings: Settings,
    executor: Box<dyn Executor>,
    sequences: Vec<Extent>,
    is_recurrent: bool,
    /// The length at which the snapshot was taken, while it is of the sequence that is held.
    mark: Option<u32>,
    has_stepped: bool,
}

#[derive(Clone, Copy, Default)]
struct Extent {
    len: u32,
    /// How far the cache has been written, which passes `len` after a rewind.
    written: u32,
    /// How many tokens recurrent state has taken in.
    folded: u32,
}

impl Extent {
    /// Notes that an executor may have run the positions before `end`.
    fn reach(&mut self, end: u32) {
        (self.written, self.folded) = (self.written.max(end), end);
    }
}

impl Session {
    /// `cancel` stops the load and all later work.
    pub fn load(
        model: &Model,
        backend: &Backend,
        settings: &Settings,
        cancel: &Cancel,
        progress: &mut dyn FnMut(Load),
    ) -> Result<Self> {
        settings.validate()?;
        settings.cache.validate(model.spec())?;
        let layers = model.spec().layers.len();
        let on_gpu = if let Backend::Cpu = backend { Some(0) } else { settings.gpu_layers };
        let on_cpu = model.spec().layers_on_cpu(on_gpu)?;
        let cpu = |end| CpuExecutor::load(model, 0..end, settings, cancel).map(Box::new);
        let (device, stages): (_, &[_]) = match backend {
            Backend::Gpu(device) if on_cpu < layers => {
                (Some(device), &[LoadStage::Kernels, LoadStage::Weights])
            }
            _ => (None, &[LoadStage::Weights]),
        };
        progress(Load::at(stages, stages[0], 0.0));
        let executor: Box<dyn Executor> = match device {
            Some(device) => {
                let uploaded = &mut |share| progress(Load::at(stages, LoadStage::Weights, share));
                let rest = gpu::load(device, model, on_cpu, settings, cancel, uploaded)?;
                if on_cpu == 0 && model.spec().is_tied() {
                    rest
                } else {
                    Box::new(Relay { first: cpu(on_cpu)?, rest, residuals: Vec::new() })
                }
            }
            None => cpu(layers)?,
        };
        progress(Load::ready(stages));
        let sequences = vec![Extent::default(); settings.sequences as usize];
        Ok(Self {
            model: model.clone(),
            settings: settings.clone(),
            executor,
            sequences,
            is_recurrent: model.spec().is_recurrent(),
            mark: None,
            has_stepped: false,
        })
    }

    pub fn report(&self) -> Report {
        let mut report =
            Report { layers: self.model.spec().layers.len() as u32, ..Report::default() };
        self.executor.report(&mut report);
        report.cache = crate::Cache::of(self.settings.cache);
        // Neither executor has any other kind of attention.
        report.flash_attention = self.has_stepped.then_some(true);
        report.graph_splits = report.backends.len() as u32;
        report.planned_bytes = report.host_memory.total() + report.gpu_memory.total();
        report
    }

    /// How many tokens a sequence holds.
    pub fn position(&self, sequence: u32) -> u32 {
        self.sequences[sequence as usize].len
    }

    /// Shortens a sequence to at most `len` tokens and returns how many it kept. The caller feeds
    /// the rest again. Recurrent state goes back only to the [`Self::mark`], and a sliding window
    /// only as far as it has not been overwritten. Failing that, nothing is kept.
    pub fn rewind(&mut self, sequence: u32, len: u32) -> u32 {
        let extent = self.sequences[sequence as usize];
        let mut len = len.min(extent.len);
        self.mark = self.mark.filter(|&mark| mark <= len);
        if self.is_recurrent && len != extent.folded {
            let restored = self.mark.filter(|_| self.executor.snapshot(Snapshot::Restore).is_ok());
            len = restored.unwrap_or(0);
        }
        let intact = self.model.spec().attentions().all(|&Attention { state, .. }| {
            let slots = state.slots(self.settings.context, self.settings.max_rows());
            extent.written <= state.first_visible(len) + slots
        });
        if !intact || len == 0 {
            (self.sequences[sequence as usize], self.mark) = (Extent::default(), None);
            return 0;
        }
        self.sequences[sequence as usize] = Extent { len, folded: len, ..extent };
        len
    }

    /// Whether a rewind needs a [`Self::mark`] to keep anything.
    pub fn needs_mark(&self) -> bool {
        self.is_recurrent && self.settings.keeps_snapshot()
    }

    /// Makes the sequence's present end the one point that recurrent state can go back to.
    pub fn mark(&mut self) -> Result<()> {
        let len = self.position(0);
        if self.needs_mark() && len > 0 && self.mark != Some(len) {
            self.mark = None;
            self.executor.snapshot(Snapshot::Save)?;
            self.mark = Some(len);
        }
        Ok(())
    }

    /// Appends `tokens` to a sequence and samples the token after them, which it does not append.
    pub fn feed(&mut self, sequence: u32, tokens: &[u32], sampling: &Sampling) -> Result<u32> {
        sampling.validate()?;
        let rows = self.rows(sequence, tokens)?;
        let mut next = [0];
        self.in_chunks(&rows, |session, chunk, is_last| {
            session.step(
                chunk,
                if is_last {
                    Output::Tokens { sampling, tokens: &mut next }
                } else {
                    Output::Nothing
                },
            )
        })?;
        Ok(next[0])
    }

    /// Appends one token to each of several sequences, given as `(sequence, token)`, in one step.
    pub fn feed_each(&mut self, tokens: &[(u32, u32)], sampling: &Sampling) -> Result<Vec<u32>> {
        sampling.validate()?;
        let mut rows: Vec<Row> = Vec::with_capacity(tokens.len());
        for &(sequence, token) in tokens {
            if rows.iter().any(|row| row.sequence == sequence) {
                return Err(EngineError::InvalidRequest(format!(
                    "sequence {sequence} is fed twice"
                )));
            }
            rows.extend(self.rows(sequence, &[token])?);
        }
        let mut next = vec![0; rows.len()];
        let chunk = self.executor.max_rows() as usize;
        for (rows, tokens) in rows.chunks(chunk).zip(next.chunks_mut(chunk)) {
            self.step(rows, Output::Tokens { sampling, tokens })?;
        }
        Ok(next)
    }

    /// Appends `tokens` and passes on the logits after each. One token alone takes the decode kernels.
    pub fn logits(&mut self, tokens: &[u32], each: &mut dyn FnMut(&[f32])) -> Result<()> {
        let rows = self.rows(0, tokens)?;
        self.in_chunks(&rows, |session, chunk, _| session.step(chunk, Output::Logits(each)))
    }

    /// Appends `prompt`, then samples up to `limit` tokens, or until `on_token` breaks or the
    /// context is full. All but the last token delivered are appended, unless the GPU has run on
    /// past the last and the sequence had to be rewound.
    pub fn generate(
        &mut self,
        prompt: &[u32],
        limit: u32,
        sampling: &Sampling,
        on_token: &mut dyn FnMut(u32) -> ControlFlow<()>,
    ) -> Result<()> {
        if limit > 1 {
            self.executor.prepare_decode()?;
        }
        let token = self.feed(0, prompt, sampling)?;
        if limit == 0 || on_token(token).is_break() {
            return Ok(());
        }
        let position = self.position(0);
        let limit = (limit - 1).min(self.settings.context - position);
        let mut delivered = 0;
        let mut count = |token| {
            delivered += 1;
            on_token(token)
        };
        let first = Row { sequence: 0, position, token };
        let fed = self.executor.generate(first, limit, sampling, &mut count);
        let extent = &mut self.sequences[0];
        extent.reach(position + fed.as_ref().map_or(limit.max(delivered + 1), |&fed| fed));
        extent.len += delivered;
        let len = extent.len;
        self.rewind(0, len);
        fed.map(drop)
    }

    /// Times each GPU kernel from now until [`Self::finish_profile`], which slows the run.
    pub fn start_profile(&mut self) -> Result<()> {
        self.executor.start_profile()
    }

    pub fn finish_profile(&mut self) -> Option<Profile> {
        self.executor.finish_profile()
    }

    fn rows(&self, sequence: u32, tokens: &[u32]) -> Result<Vec<Row>> {
        let invalid = |fault: String| EngineError::InvalidRequest(fault);
        let extent = self.sequences.get(sequence as usize);
        let start = extent.ok_or_else(|| invalid(format!("there is no sequence {sequence}")))?.len;
        let (vocabulary, context) = (self.model.spec().vocabulary(), self.settings.context);
        let needed = u64::from(start) + tokens.len() as u64;
        if tokens.is_empty() {
            return Err(invalid("there are no tokens to run".into()));
        }
        if needed > context.into() {
            return Err(EngineError::ContextFull { needed, context });
        }
        if let Some(&token) = tokens.iter().find(|&&token| token >= vocabulary) {
            return Err(EngineError::TokenOutOfRange { token, vocabulary });
        }
        Ok((start..)
            .zip(tokens)
            .map(|(position, &token)| Row { sequence, position, token })
            .collect())
    }

    /// Passes on each step's worth of rows, and whether it is the last. A GPU's steps can grow.
    fn in_chunks(
        &mut self,
        mut rows: &[Row],
        mut each: impl FnMut(&mut Self, &[Row], bool) -> Result<()>,
    ) -> Result<()> {
        while !rows.is_empty() {
            let most = if rows.len() == 1 { 1 } else { self.executor.max_rows() as usize };
            let chunk;
            (chunk, rows) = rows.split_at(rows.len().min(most));
            each(self, chunk, rows.is_empty())?;
        }
        Ok(())
    }

    fn step(&mut self, rows: &[Row], output: Output) -> Result<()> {
        rows.iter().for_each(|row| self.sequences[row.sequence as usize].reach(row.position + 1));
        if let Err(error) = self.executor.step(Step { rows, residuals: None, output }) {
            rows.iter().for_each(|row| _ = self.rewind(row.sequence, u32::MAX));
            return Err(error);
        }
        self.has_stepped = true;
        rows.iter().for_each(|row| self.sequences[row.sequence as usize].len = row.position + 1);
        Ok(())
    }
}
