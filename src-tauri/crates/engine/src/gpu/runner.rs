//! Records programs and submits them, so that the GPU is never left waiting for the host.

use std::time::Instant;

use super::device::SHORT_WAIT;
use super::pace::{Pace, work};
use super::resources::{Ready, Resources};
use super::timer::{self, Timer};
use crate::plan::{Program, Scratch};
use crate::{Cancel, Result};

/// One is running, one is queued behind it, and one is being recorded.
const MAILBOXES: usize = 3;
/// The GPU starts on this many dispatches while the host deals with the next, larger lot.
const FIRST_LOT: usize = 12;
const LOT_GROWTH: usize = 4;

/// All that decides a step's commands. Tokens and positions travel in a buffer, so they don't.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Job {
    /// Each program, with the rows that it runs for.
    pub programs: Vec<(Program, u32)>,
    pub step_bytes: u64,
    /// How many sampled tokens come back.
    pub tokens: u32,
}

/// A submitted job.
pub(super) struct Ticket {
    submission: wgpu::SubmissionIndex,
    mailbox: usize,
    tokens: u32,
    burst: Burst,
}

struct Ahead {
    job: Job,
    commands: wgpu::CommandBuffer,
    work: u64,
}

/// Work submitted since the last wait.
struct Burst {
    is_prefill: bool,
    work: u64,
    start: Instant,
}

/// Reused for every step: `Queue::write_buffer` would allocate each time.
struct Mailbox {
    step: wgpu::Buffer,
    tokens: wgpu::Buffer,
    is_out: bool,
}

impl Mailbox {
    fn new(Resources { gpu, scratch, .. }: &Resources) -> Self {
        let step = gpu.upload_buffer(scratch[&Scratch::Step].size());
        Self { step, tokens: gpu.download_buffer(scratch[&Scratch::Picked].size()), is_out: false }
    }
}

pub(super) struct Runner {
    pub resources: Resources,
    pub timer: Option<Timer>,
    /// How many the latest job of one row took.
    pub decode_submissions: Option<u32>,
    cancel: Cancel,
    mailboxes: [Mailbox; MAILBOXES],
    next_mailbox: usize,
    /// Commands recorded for the job expected next, in the next mailbox.
    ahead: Option<Ahead>,
    /// Of decode, then of prefill.
    paces: [Pace; 2],
}

impl Job {
    fn is_prefill(&self) -> bool {
        self.programs[0].1 > 1
    }
}

impl Runner {
    pub fn new(resources: Resources, cancel: &Cancel) -> Self {
        let mailboxes = std::array::from_fn(|_| Mailbox::new(&resources));
        let (cancel, paces) = (cancel.clone(), Default::default());
        Self {
            resources,
            timer: None,
            decode_submissions: None,
            cancel,
            mailboxes,
            next_mailbox: 0,
            ahead: None,
            paces,
        }
    }

    pub fn prefill_pace(&self) -> Pace {
        self.paces[1]
    }

    /// Records a job that is likely to come next, while the GPU runs this one, if it is short
    /// enough to be submitted without a wait in it.
    pub fn record_ahead(&mut self, job: Job, depth: u32) -> Result<()> {
        self.resources.prepare(job.programs.iter().map(|(program, _)| *program))?;
        let dispatches = dispatches(&self.resources, &job);
        let work =
            dispatches.iter().map(|(dispatch, rows)| work(&dispatch.cost, *rows, depth)).sum();
        if self.timer.is_none() && work <= self.paces[usize::from(job.is_prefill())].allowance() {
            self.ahead =
                Some(Ahead { commands: self.record(&job, &dispatches, true, true), job, work });
        }
        Ok(())
    }

    /// Starts a job whose rows attend to at most `depth` positions.
    pub fn submit(&mut self, job: &Job, step: &[u8], depth: u32) -> Result<Ticket> {
        self.cancel.check()?;
        let mut ahead = self.ahead.take().filter(|ahead| ahead.job == *job && self.timer.is_none());
        if ahead.is_none() {
            self.resources.prepare(job.programs.iter().map(|(program, _)| *program))?;
        }
        let (gpu, mailbox) = (self.resources.gpu.clone(), self.next_mailbox);
        if self.mailboxes[mailbox].is_out {
            // Its last job was abandoned, so its buffers may be in any state.
            self.mailboxes[mailbox] = Mailbox::new(&self.resources);
            ahead = None;
        }
        self.mailboxes[mailbox].is_out = true;
        let upload = self.mailboxes[mailbox].step.clone();
        gpu.mapped(upload.get_mapped_range_mut(..))?.slice(..step.len()).copy_from_slice(step);
        upload.unmap();

        let mut burst = Burst { is_prefill: job.is_prefill(), work: 0, start: Instant::now() };
        let mut submissions = u32::from(ahead.is_some());
        let submission = match ahead {
            Some(Ahead { commands, work, .. }) => {
                burst.work = work;
                gpu.submit(commands)
            }
            None => self.submit_in_lots(job, depth, &mut burst, &mut submissions),
        };
        if !job.is_prefill() {
            self.decode_submissions = Some(submissions);
        }
        upload.map_async(wgpu::MapMode::Write, .., drop);
        self.next_mailbox = (mailbox + 1) % MAILBOXES;
        let submission = submission?;
        if job.tokens > 0 {
            self.mailboxes[mailbox].tokens.map_async(wgpu::MapMode::Read, .., drop);
        }
        Ok(Ticket { submission, mailbox, tokens: job.tokens, burst })
    }

    /// Waits for a job, and returns the tokens that it sampled.
    pub fn finish(&mut self, ticket: Ticket) -> Result<Vec<u32>> {
        let gpu = &self.resources.gpu;
        let is_short = self.paces[usize::from(ticket.burst.is_prefill)].forecast(ticket.burst.work)
            < SHORT_WAIT;
        if is_short { gpu.wait_briefly(ticket.submission) } else { gpu.wait(ticket.submission) }?;
        ticket.burst.end(&mut self.paces);
        self.mailboxes[ticket.mailbox].is_out = false;
        if ticket.tokens == 0 {
            return Ok(Vec::new());
        }
        let buffer = &self.mailboxes[ticket.mailbox].tokens;
        let tokens = bytemuck::cast_slice(&gpu.mapped(buffer.get_mapped_range(..))?)
            [..ticket.tokens as usize]
            .to_vec();
        buffer.unmap();
        Ok(tokens)
    }

    fn submit_in_lots(
        &mut self,
        job: &Job,
        depth: u32,
        burst: &mut Burst,
        submissions: &mut u32,
    ) -> Result<wgpu::SubmissionIndex> {
        let gpu = &self.resources.gpu;
        let all = dispatches(&self.resources, job);
        let work_of = |(dispatch, rows): &(&Ready, u32)| work(&dispatch.cost, *rows, depth);
        let (mut done, mut lot) =
            (0, if self.timer.is_some() { timer::CAPACITY } else { FIRST_LOT });
        loop {
            let allowance = self.paces[usize::from(burst.is_prefill)].allowance();
            let start = done;
            while done < all.len().min(start + lot)
                && (burst.work == 0 || burst.work + work_of(&all[done]) <= allowance)
            {
                burst.work += work_of(&all[done]);
                done += 1;
            }
            let submission =
                gpu.submit(self.record(job, &all[start..done], start == 0, done == all.len()))?;
            *submissions += 1;
            if let Some(timer) = &mut self.timer {
                timer.collect(gpu, &all[start..done], depth)?;
            }
            if done == all.len() {
                return Ok(submission);
            }
            if burst.work + work_of(&all[done]) > allowance {
                gpu.wait(submission)?;
                burst.end(&mut self.paces);
                (burst.work, burst.start) = (0, Instant::now());
                self.cancel.check()?;
            }
            lot = timer::CAPACITY.min(lot * LOT_GROWTH);
        }
    }

    /// One compute pass, since many upset Metal.
    fn record(
        &self,
        job: &Job,
        dispatches: &[(&Ready, u32)],
        is_first: bool,
        is_last: bool,
    ) -> wgpu::CommandBuffer {
        let (mailbox, scratch) = (&self.mailboxes[self.next_mailbox], &self.resources.scratch);
        let mut encoder = self.resources.gpu.encoder();
        if is_first {
            encoder.copy_buffer_to_buffer(
                &mailbox.step,
                0,
                &scratch[&Scratch::Step],
                0,
                job.step_bytes,
            );
        }
        let mut pass = encoder.begin_compute_pass(&Default::default());
        let stamp = |pass: &mut wgpu::ComputePass, index| {
            if let Some(timer) = &self.timer {
                pass.write_timestamp(&timer.queries, index);
            }
        };
        stamp(&mut pass, 0);
        for (index, (dispatch, rows)) in (1..).zip(dispatches) {
            let [x, y, z] = dispatch.grid.size(*rows);
            pass.set_pipeline(&dispatch.pipeline);
            pass.set_bind_group(0, &dispatch.bind_group, &[]);
            pass.dispatch_workgroups(x, y, z);
            stamp(&mut pass, index);
        }
        drop(pass);
        if is_last && job.tokens > 0 {
            encoder.copy_buffer_to_buffer(
                &scratch[&Scratch::Picked],
                0,
                &mailbox.tokens,
                0,
                u64::from(job.tokens) * 4,
            );
        }
        encoder.finish()
    }
}

impl Burst {
    fn end(&self, paces: &mut [Pace; 2]) {
        paces[usize::from(self.is_prefill)].observe(self.work, self.start.elapsed());
    }
}

fn dispatches<'a>(resources: &'a Resources, job: &Job) -> Vec<(&'a Ready, u32)> {
    let of_program =
        |&(program, rows)| resources.program(program).iter().map(move |dispatch| (dispatch, rows));
    job.programs.iter().flat_map(of_program).collect()
}
