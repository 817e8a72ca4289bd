//! Turns steps into jobs for the runner.

use std::ops::Range;

use super::Gpu;
use super::lookup::Lookup;
use super::pace::work;
use super::resources::Resources;
use super::runner::{Job, Runner, Ticket};
use super::timer::Timer;
use super::upload::upload;
use crate::executor::{Executor, OnToken, Output, Row, Snapshot, Step, generate_in_turn};
use crate::plan::{Plan, Program, STEP_HEADER_BYTES, STEP_ROW_BYTES, Scratch, Tuning};
use crate::{Cancel, EngineError, Model, Profile, Report, Result, Sampling, Settings};

/// In a row, stands for the token that the GPU sampled last. From the sampler, means that the
/// logits were not finite.
const NO_TOKEN: u32 = u32::MAX;

pub(super) struct GpuExecutor {
    runner: Runner,
    settings: Settings,
    lookup: Option<Lookup>,
    vocabulary: u32,
    layers: u32,
    kernels: Vec<String>,
    pub fallback: Option<String>,
    allocated_bytes: Option<u64>,
    /// The positions that the last step attended to.
    depth: u32,
}

impl GpuExecutor {
    pub fn load(
        gpu: &Gpu,
        model: &Model,
        first_layer: usize,
        tuning: &Tuning,
        settings: &Settings,
        cancel: &Cancel,
        progress: &mut dyn FnMut(f32),
    ) -> Result<Self> {
        let spec = model.spec();
        let plan = Plan::new(spec, first_layer, &gpu.offer().limits, tuning, settings)?;
        let needed = plan.memory().total();
        let with_figures = |error| match error {
            EngineError::OutOfMemory { .. } => EngineError::OutOfMemory { needed },
            other => other,
        };
        let before = gpu.allocated_bytes();
        let resources = Resources::allocate(gpu, plan).map_err(with_figures)?;
        let allocated_bytes =
            gpu.allocated_bytes().zip(before).map(|(after, before)| after.saturating_sub(before));
        upload(gpu, model, &resources.plan.uploads, &resources.arenas, cancel, progress)
            .map_err(with_figures)?;
        Ok(Self {
            lookup: Lookup::new(model, &resources),
            runner: Runner::new(resources, cancel),
            settings: settings.clone(),
            vocabulary: spec.vocabulary(),
            layers: (spec.layers.len() - first_layer) as u32,
            kernels: tuning.describe(),
            fallback: None,
            allocated_bytes,
            depth: 0,
        })
    }

    fn plan(&self) -> &Plan {
        &self.runner.resources.plan
    }

    /// The job that runs `rows` through the layers, if `with_layers`, and `outputs` of them through the head.
    fn job(
        &self,
        rows: &[Row],
        with_layers: bool,
        outputs: u32,
        sampling: Option<&Sampling>,
    ) -> Job {
        let count = rows.len() as u32;
        let one_sequence = rows.iter().all(|row| row.sequence == rows[0].sequence);
        let layers = self.plan().layers_program(count, depth_of(rows) - 1, one_sequence);
        let head = match (count, outputs) {
            (1, _) => Program::HeadAfterDecode,
            (_, 1) => Program::HeadOfOneRow,
            _ => Program::HeadOfRows,
        };
        let penalty = sampling
            .filter(|sampling| sampling.repetition_penalty != 1.0)
            .map(|_| Program::Penalize);
        let sampler = sampling.map(|sampling| {
            if sampling.temperature == 0.0 { Program::PickBest } else { Program::Draw }
        });
        let for_outputs = [(outputs > 0).then_some(head), penalty, sampler].into_iter().flatten();
        Job {
            programs: (with_layers.then_some((layers, count)).into_iter())
                .chain(for_outputs.map(|program| (program, outputs)))
                .collect(),
            step_bytes: STEP_HEADER_BYTES + STEP_ROW_BYTES * u64::from(count),
            tokens: if sampling.is_some() { outputs } else { 0 },
        }
    }

    fn submit(
        &mut self,
        rows: &[Row],
        with_layers: bool,
        outputs: Range<u32>,
        sampling: Option<&Sampling>,
    ) -> Result<Ticket> {
        let job = self.job(rows, with_layers, outputs.len() as u32, sampling);
        let Sampling { temperature, top_k, top_p, min_p, repetition_penalty, seed } =
            *sampling.unwrap_or(&Sampling::GREEDY);
        let top_k = if top_k < self.vocabulary { top_k } else { 0 };
        let mut step = vec![rows.len() as u32, outputs.start, outputs.len() as u32];
        step.extend([
            temperature.to_bits(),
            top_k,
            top_p.to_bits(),
            min_p.to_bits(),
            repetition_penalty.to_bits(),
            seed,
        ]);
        step.extend(rows.iter().flat_map(|row| [row.sequence, row.position, row.token]));
        self.depth = depth_of(rows);
        self.runner.submit(&job, bytemuck::cast_slice(&step), self.depth)
    }

    /// Records the step that follows `rows` if each of their sequences goes on by one token.
    fn expect_next(&mut self, rows: &[Row], sampling: &Sampling) -> Result<()> {
        let next: Vec<_> =
            rows.iter().map(|row| Row { position: row.position + 1, ..*row }).collect();
        if depth_of(&next) > self.settings.context || next.len() as u32 > self.plan().head_rows {
            return Ok(());
        }
        self.runner
            .record_ahead(self.job(&next, true, next.len() as u32, Some(sampling)), depth_of(&next))
    }

    /// The last `count` rows, in groups that the head can take.
    fn output_groups(&self, rows: &[Row], count: usize) -> Vec<Range<u32>> {
        let (end, size) = (rows.len() as u32, self.plan().head_rows);
        (end - count as u32..end)
            .step_by(size as usize)
            .map(|start| start..end.min(start + size))
            .collect()
    }

    fn sample(&mut self, rows: &[Row], sampling: &Sampling, tokens: &mut [u32]) -> Result<()> {
        let mut sampled = Vec::new();
        for (index, outputs) in self.output_groups(rows, tokens.len()).into_iter().enumerate() {
            let ticket = self.submit(rows, index == 0, outputs, Some(sampling))?;
            let expected =
                if rows.len() == tokens.len() { self.expect_next(rows, sampling) } else { Ok(()) };
            sampled.extend(self.finish(ticket)?);
            expected?;
        }
        tokens.copy_from_slice(&sampled);
        Ok(())
    }

    fn logits(&mut self, rows: &[Row], each: &mut dyn FnMut(&[f32])) -> Result<()> {
        let resources = &self.runner.resources;
        let (gpu, logits) = (resources.gpu.clone(), resources.scratch[&Scratch::Logits].clone());
        let (stride, vocabulary) = (self.plan().logit_stride as usize, self.vocabulary as usize);
        let download = gpu.download_buffer(logits.size());
        for (index, outputs) in self.output_groups(rows, rows.len()).into_iter().enumerate() {
            let bytes = (outputs.len() * stride * 4) as u64;
            let ticket = self.submit(rows, index == 0, outputs, None)?;
            self.finish(ticket)?;
            gpu.download(gpu.encoder(), &logits, &download, bytes, |bytes| {
                bytemuck::cast_slice(bytes).chunks(stride).for_each(|row| each(&row[..vocabulary]));
            })?;
        }
        Ok(())
    }

    fn finish(&mut self, ticket: Ticket) -> Result<Vec<u32>> {
        let tokens = self.runner.finish(ticket)?;
        if tokens.iter().any(|&token| token >= self.vocabulary) {
            Err(EngineError::NonFinite)
        } else {
            Ok(tokens)
        }
    }
}

impl Executor for GpuExecutor {
    fn max_rows(&self) -> u32 {
        let most = self.plan().max_rows;
        if self.settings.chunk.is_some() {
            return most;
        }
        let dispatches = &self.plan().programs[&self.plan().layers_program(most, 0, true)];
        let longest = |rows| {
            let each = dispatches.iter().map(|it| work(&it.cost, rows, self.depth + rows));
            each.max().unwrap_or(0)
        };
        self.runner.prefill_pace().chunk(self.runner.resources.gpu.first_chunk(), most, longest)
    }

    fn step(&mut self, Step { rows, residuals, output }: Step) -> Result<()> {
        if rows.len() == 1 {
            self.prepare_decode()?;
        }
        if let Some(residuals) = residuals {
            let Resources { gpu, scratch, .. } = &self.runner.resources;
            gpu.queue().write_buffer(
                &scratch[&Scratch::Residual],
                0,
                bytemuck::cast_slice(residuals),
            );
        }
        if let Some(lookup) = &mut self.lookup {
            lookup.send(&self.runner.resources, rows)?;
        }
        if let Some(timer) = &mut self.runner.timer {
            timer.profile.steps += 1;
        }
        match output {
            Output::Nothing => {
                self.submit(rows, true, 0..0, None).and_then(|ticket| self.finish(ticket)).map(drop)
            }
            Output::Logits(each) => self.logits(rows, each),
            Output::Tokens { sampling, tokens } => self.sample(rows, sampling, tokens),
            Output::Residuals(_) => unreachable!("the GPU always holds the last layers"),
        }
    }

    fn prepare_decode(&mut self) -> Result<()> {
        let all = self.plan().programs.keys().copied();
        let decode: Vec<_> = all
            .filter(|program| matches!(program, Program::Decode { .. } | Program::HeadAfterDecode))
            .collect();
        self.runner.resources.prepare(decode.into_iter())
    }

    /// Keeps a second step queued, which takes its token from the GPU, so that the GPU never idles.
    fn generate(
        &mut self,
        first: Row,
        limit: u32,
        sampling: &Sampling,
        on_token: OnToken,
    ) -> Result<u32> {
        // Where the host looks up each token, the GPU can't run ahead of it.
        if limit == 0 || self.lookup.is_some() {
            return generate_in_turn(self, first, limit, sampling, on_token);
        }
        let mut running = self.submit(&[first], true, 0..1, Some(sampling))?;
        for fed in 1..limit {
            let row = Row { position: first.position + fed, token: NO_TOKEN, ..first };
            self.expect_next(&[Row { position: row.position - 1, ..row }], sampling)?;
            let queued = self.submit(&[row], true, 0..1, Some(sampling))?;
            if on_token(self.finish(running)?[0]).is_break() {
                return self.runner.finish(queued).map(|_| fed + 1);
            }
            running = queued;
        }
        let _ = on_token(self.finish(running)?[0]);
        Ok(limit)
    }

    fn snapshot(&mut self, action: Snapshot) -> Result<()> {
        self.runner.resources.snapshot(action)
    }

    fn report(&self, report: &mut Report) {
        let plan = self.plan();
        let one_token = self.job(
            &[Row { sequence: 0, position: 0, token: 0 }],
            true,
            1,
            Some(&Sampling::GREEDY),
        );
        report.backends.push(self.runner.resources.gpu.info().backend.clone());
        report.submissions_per_token = self.runner.decode_submissions;
        report.gpu_layers = self.layers;
        report.chunk = self.max_rows();
        report.gpu_memory = plan.memory();
        report.compile_seconds = Some(self.runner.resources.compile_time.as_secs_f64());
        report.allocated_bytes = self.allocated_bytes;
        report.dispatches_per_token = Some(
            one_token.programs.iter().map(|(program, _)| plan.programs[program].len() as u32).sum(),
        );
        report.kernels.extend(self.kernels.iter().cloned());
        report.fallback.clone_from(&self.fallback);
    }

    fn start_profile(&mut self) -> Result<()> {
        self.runner.timer = Some(Timer::new(&self.runner.resources.gpu)?);
        Ok(())
    }

    fn finish_profile(&mut self) -> Option<Profile> {
        self.runner.timer.take().map(|timer| timer.profile)
    }
}

fn depth_of(rows: &[Row]) -> u32 {
    rows.iter().map(|row| row.position + 1).max().unwrap_or(0)
}
