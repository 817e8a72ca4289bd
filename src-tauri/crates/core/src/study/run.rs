//! One model's study, on the engine thread.

use std::time::{Duration, Instant};

use headroom_device::resident_bytes;
use headroom_engine::{Backend, Kernels, Model, Sampling, Session, Settings};
use headroom_text::{ChatTemplate, TextError, Tokenizer};

use super::cache::References;
use super::plan::{refusal, runs_unpicked};
use super::prompts;
use super::transcript::{Transcript, foreseen};
use crate::fit::Room;
use crate::job::Backends;
use crate::results::{RunAgreement, SkippedDepth};
use crate::timing::{Reference, Track, multiply_adds};
use crate::{
    AdapterInfo, AdapterKind, Budgets, Error, ErrorCode, Fit, FitOptions, Generation, Measurement,
    MemoryPlan, Method, ModelInfo, Monitor, Reply, Report, Result, Stage, StudyOptions, Test,
    Verdict, model,
};

const REPLY_TOKENS: u32 = 128;
/// Unless the repetitions are given, a test stops repeating at this.
const TEST_TIME: Duration = Duration::from_secs(5);
/// Unless the depths are given, one that would take longer to fill is skipped.
const FILL_SECONDS: f64 = 40.0;

#[derive(Clone, Debug)]
pub struct StudyResult {
    pub model: ModelInfo,
    /// `None` is the CPU.
    pub adapter: Option<AdapterInfo>,
    pub load_seconds: f64,
    /// The plan's total, which is the figure to show beside `measured_bytes`.
    pub planned_total_bytes: u64,
    /// How far the process's memory rose, read after each test, and what a GPU held for it.
    pub measured_bytes: Option<u64>,
    /// Prefill, then decode, for each depth.
    pub measurements: Vec<Measurement>,
    pub skipped: Vec<SkippedDepth>,
    pub generation: Generation,
    /// One for each timed depth.
    pub agreement: Vec<RunAgreement>,
    /// Whether the output was right, without which the speeds mean nothing.
    pub valid: bool,
    pub report: Report,
}

pub(super) struct Study<'a> {
    name: &'a str,
    model: &'a Model,
    backend: &'a Backend,
    options: &'a StudyOptions,
    monitor: &'a Monitor,
    tokenizer: Tokenizer,
    /// A base model has none.
    template: Option<ChatTemplate>,
    /// Prefill and decode, at depth 0.
    tests: Vec<Test>,
    /// Of the real prompt's reply, and of each agreement check.
    reply_tokens: u32,
}

/// A depth, and the prompt with which the agreement check reaches it.
type Depth = (u32, Vec<u32>);

/// What a run will time, and the room that it takes.
pub(super) struct Layout {
    depths: Vec<Depth>,
    skipped: Vec<SkippedDepth>,
    pub settings: Settings,
    pub plan: MemoryPlan,
    pub budgets: Budgets,
}

impl<'a> Study<'a> {
    pub fn new(
        name: &'a str,
        model: &'a Model,
        backend: &'a Backend,
        options: &'a StudyOptions,
        monitor: &'a Monitor,
    ) -> Result<Self> {
        let metadata = &model.file().header().metadata;
        let (prompt, generated) = options.sizes();
        let sizes = [(prompt, 0), (0, generated)];
        let wanted = sizes.into_iter().filter(|&sizes| sizes != (0, 0));
        Ok(Self {
            name,
            model,
            backend,
            options,
            monitor,
            tokenizer: Tokenizer::from_metadata(metadata)?,
            template: match ChatTemplate::from_metadata(metadata) {
                Err(TextError::NoTemplate) => None,
                template => Some(template?),
            },
            tests: wanted.map(|(prompt, generated)| Test { prompt, generated, depth: 0 }).collect(),
            reply_tokens: if generated == 0 { REPLY_TOKENS } else { generated.min(REPLY_TOKENS) },
        })
    }

    /// Judges each depth apart against the memory that is free now, and skips only that depth.
    pub fn lay_out(&self, backends: &mut Backends, kernels: Kernels) -> Result<Layout> {
        let (mut depths, mut skipped) = self.within_context()?;
        let question = prompts::at_depth(0, &self.tokenizer, self.template.as_ref())?;
        let least = question.len() as u32 + self.reply_tokens;
        let is_mobile = backends.device.family.is_mobile();
        let room = Room::find(backends, &self.options.target)?;
        let judge = |depth: &Depth| {
            let options =
                FitOptions { context: Some(self.end(depth).max(least)), ..Default::default() };
            room.judge(self.model, options)
        };
        let mut fit = judge(&depths[0])?;
        refusal(&fit).map_or(Ok(()), Err)?;
        for depth in depths.split_off(1) {
            let deeper = judge(&depth)?;
            // Layers that moved to the CPU for this depth would slow the others too.
            let is_as_good =
                deeper.verdict != Verdict::Partial && runs_unpicked(deeper.verdict, is_mobile);
            if is_as_good || deeper.verdict == fit.verdict {
                depths.push(depth);
                fit = deeper;
            } else {
                skipped.push(SkippedDepth { depth: depth.0, reason: deeper.reason });
            }
        }
        let Fit { context: Some(context), plan: Some(plan), verdict, .. } = fit else {
            return Err(Error::new(ErrorCode::OutOfMemory, fit.reason));
        };
        let gpu_layers = (verdict == Verdict::Partial).then_some(plan.gpu_layers);
        let settings = Settings { kernels, gpu_layers, ..Settings::with_context(context) };
        Ok(Layout { depths, skipped, settings, plan, budgets: room.budgets().clone() })
    }

    /// `timed` is the model, unless a test has broken it. `at_rest` is the process's memory before
    /// the model was opened.
    pub fn run(
        &self,
        timed: &Model,
        Layout { mut depths, mut skipped, settings, plan, .. }: Layout,
        at_rest: Option<u64>,
        backends: &Backends,
        references: &References,
    ) -> Result<StudyResult> {
        let question = prompts::at_depth(0, &self.tokenizer, self.template.as_ref())?;
        let (mut loaded, mut peak) = (None, None);
        let load_seconds = self.monitor.unbroken(|| {
            loaded = None;
            let start = Instant::now();
            loaded = Some(model::load(timed, self.backend, &settings, self.monitor)?);
            Ok(start.elapsed().as_secs_f64())
        })?;
        let mut track = Track {
            vitals: backends.vitals,
            cools_down: backends.device.family.is_mobile(),
            ..Track::new(loaded.expect("it was just loaded"), timed, &settings, self.monitor)
        };
        let mut measurements = Vec::new();
        for &(depth, _) in &depths {
            if let Some(reason) = self.too_slow(depth, &measurements) {
                skipped.push(SkippedDepth { depth, reason });
                continue;
            }
            for test in &self.tests {
                measurements.push(track.measure(Test { depth, ..*test }, self.method())?);
                peak = peak.max(resident_bytes());
            }
        }
        let generation = self.answer(&mut track.session, &question)?;
        let report = track.session.report();
        drop(track);
        // A software adapter's buffers are in the process's own memory.
        let adapter = model::adapter(self.backend);
        let is_real = adapter.as_ref().is_some_and(|gpu| gpu.kind != AdapterKind::Software);
        let apart = report.allocated_bytes.filter(|_| is_real);

        depths.retain(|(depth, _)| skipped.iter().all(|skipped| skipped.depth != *depth));
        let agreement = self.agree(timed, &depths, &settings, references)?;
        Ok(StudyResult {
            model: ModelInfo::new(self.name, self.model),
            adapter,
            load_seconds,
            planned_total_bytes: plan.total_bytes,
            measured_bytes: peak
                .zip(at_rest)
                .map(|(peak, at_rest)| peak.saturating_sub(at_rest) + apart.unwrap_or(0)),
            measurements,
            skipped,
            generation,
            valid: agreement.iter().all(|agreement| agreement.fault.is_none()),
            agreement,
            report,
        })
    }

    /// The depths within the model's own context, rising, and those beyond it.
    fn within_context(&self) -> Result<(Vec<Depth>, Vec<SkippedDepth>)> {
        let longest = self.model.spec().trained_context;
        let (mut depths, mut skipped) = (Vec::new(), Vec::new());
        for depth in self.options.depths() {
            let mut needed = self.tests_end(depth);
            if needed <= longest {
                let reached =
                    (depth, prompts::at_depth(depth, &self.tokenizer, self.template.as_ref())?);
                needed = self.end(&reached);
                depths.extend((needed <= longest).then_some(reached));
            }
            if needed > longest {
                let reason = format!(
                    "its tests need {needed} tokens, and the model's context holds {longest}"
                );
                skipped.push(SkippedDepth { depth, reason });
            }
        }
        match skipped.first() {
            Some(SkippedDepth { depth, reason }) if depths.is_empty() => {
                let fault = format!("depth {depth} can't be timed: {reason}. Choose fewer tokens");
                Err(Error::new(ErrorCode::ContextFull, fault))
            }
            _ => Ok((depths, skipped)),
        }
    }

    fn tests_end(&self, depth: u32) -> u32 {
        self.tests.iter().map(|test| Test { depth, ..*test }.end()).fold(depth, u32::max)
    }

    /// The context that a depth's tests and its agreement check need.
    fn end(&self, (depth, prompt): &Depth) -> u32 {
        self.tests_end(*depth).max(prompt.len() as u32 + self.reply_tokens)
    }

    fn method(&self) -> Method {
        let given = self.options.repetitions;
        Method {
            repetitions: self.options.repetitions(),
            warm_up: true,
            time_limit: given.is_none().then_some(TEST_TIME),
        }
    }

    fn too_slow(&self, depth: u32, so_far: &[Measurement]) -> Option<String> {
        let prefill = so_far.iter().find(|measurement| measurement.test.prompt > 0)?;
        let work = |rows| multiply_adds(self.model.spec(), rows, 1);
        let seconds = prefill.duration().0 * work(depth) / work(prefill.test.prompt);
        let skip = self.options.depths.is_none() && seconds > FILL_SECONDS;
        skip.then(|| format!("filling the cache would take about {seconds:.0} s on this device"))
    }

    fn answer(&self, session: &mut Session, question: &[u32]) -> Result<Generation> {
        const LABEL: &str = "Answering a real prompt";
        let reply =
            Reply { sampling: Sampling::GREEDY, limit: self.reply_tokens, ignore_stop: false };
        // Only the ends are reported, which keeps the listener's time out of the speed.
        self.monitor.report(Stage::Generation, LABEL, 0.0);
        let generation = self.monitor.unbroken(|| {
            reply.draw(session, &self.tokenizer, prompts::QUESTION.into(), question, |_| {})
        })?;
        self.monitor.report(Stage::Generation, LABEL, 1.0);
        Ok(generation)
    }

    /// The reference and the timed session take turns in memory.
    fn agree(
        &self,
        timed: &Model,
        depths: &[Depth],
        settings: &Settings,
        references: &References,
    ) -> Result<Vec<RunAgreement>> {
        let kept = depths.iter().map(|(depth, prompt)| {
            let bytes = references.read(prompt, self.reply_tokens)?;
            Some(Transcript::from_bytes(&bytes, *depth, prompt))
        });
        let transcripts = match kept.collect() {
            Some(kept) => kept,
            None => self.transcribe(depths, settings, references)?,
        };
        let mut session =
            Session::load(timed, self.backend, settings, self.monitor.flag(), &mut |_| {})?;
        transcripts
            .iter()
            .map(|transcript| transcript.compare(&mut session, self.monitor))
            .collect()
    }

    fn transcribe(
        &self,
        depths: &[Depth],
        timed: &Settings,
        references: &References,
    ) -> Result<Vec<Transcript>> {
        let context = depths.iter().map(|depth| self.end(depth)).max().unwrap_or(1);
        let (tokens, reach) = (self.reply_tokens, Settings { context, ..timed.clone() });
        let rows =
            depths.iter().map(|(depth, prompt)| foreseen(*depth, prompt) + tokens as usize).sum();
        let mut reference = Reference::load(self.model, self.backend, &reach, rows, self.monitor)?;
        let record = |(depth, prompt): &Depth| {
            let transcript =
                Transcript::record(&mut reference, *depth, prompt, tokens, self.monitor)?;
            // What a GPU said holds only for its driver.
            if !reference.on_gpu {
                references.write(prompt, tokens, &transcript.to_bytes());
            }
            Ok(transcript)
        };
        depths.iter().map(record).collect()
    }
}
