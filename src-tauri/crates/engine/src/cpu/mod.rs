//! The CPU executor: the reference for agreement, and the engine of machines with no GPU.

mod cache;
mod forward;
mod plan;
mod recurrence;
mod rope;
#[cfg(test)]
mod tests;
mod vectors;

use std::io;
use std::ops::Range;

use headroom_simd::Cpu;

use crate::executor::{Executor, Output, Row, Snapshot, Step};
use crate::{Cancel, EngineError, Memory, Model, Operation, Report, Result, Settings};
use forward::Forward;
use plan::Plan;
pub use plan::{host_memory, threads};

/// The bytes a second that `threads` threads read from memory. Takes under a second.
pub fn read_bandwidth(threads: u32) -> Result<f64> {
    measure(threads, Cpu::BANDWIDTH_BYTES, Cpu::read_bandwidth)
}

/// The f32 operations a second, two to a multiply-add, that `threads` threads reach in registers.
pub fn multiply_add_rate(threads: u32) -> Result<f64> {
    measure(threads, 0, |cpu| Ok(cpu.multiply_add_rate()))
}

fn measure(threads: u32, bytes: u64, rate: fn(&mut Cpu) -> io::Result<f64>) -> Result<f64> {
    Settings { threads: Some(threads), ..Settings::with_context(1) }.validate()?;
    let needed = bytes + u64::from(threads) * Cpu::BYTES_PER_THREAD as u64;
    let measured = Cpu::new(threads as usize, || false).and_then(|mut cpu| rate(&mut cpu));
    measured.map_err(|_| EngineError::OutOfMemory { needed })
}

pub(crate) struct CpuExecutor {
    forward: Forward,
    plan: Plan,
    memory: Memory,
    /// Each sequence's tokens, `plan.context` apart, for the sampler.
    history: Vec<u32>,
}

impl CpuExecutor {
    pub fn load(
        model: &Model,
        layers: Range<usize>,
        settings: &Settings,
        cancel: &Cancel,
    ) -> Result<Self> {
        cancel.check()?;
        let plan = Plan::new(model.spec(), layers, settings);
        let memory = plan.memory(model.spec());
        let out_of_memory = |_| EngineError::OutOfMemory { needed: memory.total() };
        let forward = Forward::new(model, &plan, cancel).map_err(out_of_memory)?;
        let history = plan::zeroed(plan.history()).map_err(out_of_memory)?;
        Ok(Self { forward, plan, memory, history })
    }

    /// Where the tokens of a row's sequence are kept, up to and including its own.
    fn history_of(plan: &Plan, row: &Row) -> Range<usize> {
        let start = row.sequence as usize * plan.context;
        start..start + row.position as usize + 1
    }
}

impl Executor for CpuExecutor {
    fn max_rows(&self) -> u32 {
        self.plan.rows as u32
    }

    fn step(&mut self, Step { rows, residuals, output }: Step) -> Result<()> {
        let Self { forward, plan, history, .. } = self;
        forward.run(rows, residuals)?;
        if plan.has_head() {
            rows.iter().for_each(|row| history[Self::history_of(plan, row).end - 1] = row.token);
        }
        match output {
            Output::Nothing => Ok(()),
            Output::Residuals(out) => {
                forward.residuals(rows.len()).clone_into(out);
                Ok(())
            }
            Output::Logits(each) => forward.logits(0..rows.len(), &mut |_, logits| {
                each(logits);
                Ok(())
            }),
            Output::Tokens { sampling, tokens } => {
                let first = rows.len() - tokens.len();
                forward.logits(first..rows.len(), &mut |row, logits| {
                    let history = &history[Self::history_of(plan, &rows[row])];
                    tokens[row - first] = sampling.sample(logits, history)?;
                    Ok(())
                })
            }
        }
    }

    fn snapshot(&mut self, action: Snapshot) -> Result<()> {
        self.forward.states.snapshot(action);
        Ok(())
    }

    fn report(&self, report: &mut Report) {
        report.backends.push("CPU".into());
        let held = [
            (Operation::Embedding, self.plan.layers.start == 0),
            (Operation::Layers, !self.plan.layers.is_empty()),
            (Operation::OutputHead, self.plan.has_head()),
            (Operation::Sampling, self.plan.has_head()),
        ];
        report
            .cpu_operations
            .extend(held.into_iter().filter_map(|(part, here)| here.then_some(part)));
        report.threads = Some(self.plan.threads as u32);
        report.chunk = self.max_rows();
        report.host_memory = self.memory;
        report.kernels.push(self.forward.kernels(&self.plan));
    }
}
