//! Replies to many prompts, side by side.

mod list;
mod pass;
mod sizing;
mod table;

use std::collections::BTreeMap;

use headroom_engine::Settings;
pub use list::{MAX_LIST_BYTES, read_prompts};
use pass::Row;
pub use pass::Tally;
use serde::{Deserialize, Serialize};

use crate::fit::Room;
use crate::generate::{Draft, Prompter};
use crate::job::Backends;
use crate::{
    Error, Finish, FitOptions, Headroom, Monitor, Reply, Report, Result, Stage, Target, model,
};

/// A GPU's step costs about the same for any number of rows up to this.
const DEFAULT_PARALLEL: u32 = 32;
const MAX_PARALLEL: u32 = 256;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, specta::Type)]
pub struct Prompt {
    /// Where it starts in its list, from 1.
    pub line: u32,
    pub text: String,
    /// The list's own name for it.
    #[serde(skip)]
    pub id: Option<serde_json::Value>,
}

#[derive(Clone, Debug)]
pub struct BatchRequest {
    pub model: String,
    pub target: Target,
    pub prompts: Vec<Prompt>,
    /// Continues each prompt as it is, without the chat template.
    pub raw: bool,
    /// The context is the most that any one row may take.
    pub options: FitOptions,
    /// Runs a model that does not fit.
    pub force: bool,
    /// The most rows at a time. Fewer run if no more fit.
    pub parallel: Option<u32>,
    pub reply: Reply,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, specta::Type)]
pub struct BatchRow {
    /// Its prompt's place in the request, from 0.
    pub index: u32,
    pub text: String,
    pub finish: Finish,
    pub prompt_tokens: u32,
    pub generated_tokens: u32,
    /// The prompt's, and then the reply's.
    #[serde(skip)]
    pub tokens: Vec<u32>,
}

/// The times leave out loading the model and compiling its kernels.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, specta::Type)]
pub struct BatchSummary {
    /// The most rows that ran at a time.
    pub parallel: u32,
    /// The most tokens that a row could take.
    pub context: u32,
    pub generated_tokens: u64,
    /// Reading prompts, and rows that were run on.
    pub prefill: Tally,
    /// The steps that rows take together.
    pub decode: Tally,
    /// Of the last pass.
    pub report: Report,
}

impl Headroom {
    /// Passes on the rows in the prompts' order. A batch that fails or is cancelled still passes
    /// on every row that had ended.
    pub async fn batch(
        &self,
        request: BatchRequest,
        monitor: &Monitor,
        mut on_row: impl FnMut(BatchRow) + Send + 'static,
    ) -> Result<BatchSummary> {
        request.reply.validate()?;
        if let Some(asked) = request.parallel.filter(|asked| !(1..=MAX_PARALLEL).contains(asked)) {
            let fault = format!("the rows at a time must be from 1 to {MAX_PARALLEL}, not {asked}");
            return Err(Error::invalid(fault));
        }
        let (path, monitor) = (self.locate(&request.model, monitor).await?, monitor.clone());
        let job = move |backends: &mut Backends| {
            let (mut early, mut next) = (BTreeMap::new(), 0);
            let mut in_order = |row: BatchRow| {
                early.insert(row.index, row);
                while let Some(row) = early.remove(&next) {
                    on_row(row);
                    next += 1;
                }
            };
            let outcome = run(&request, &model::open(&path)?, backends, &monitor, &mut in_order);
            early.into_values().for_each(on_row);
            outcome
        };
        self.worker.run(job).await
    }
}

fn run(
    request: &BatchRequest,
    model: &headroom_engine::Model,
    backends: &mut Backends,
    monitor: &Monitor,
    on_row: &mut dyn FnMut(BatchRow),
) -> Result<BatchSummary> {
    let BatchRequest { target, prompts, reply, options, .. } = request;
    let prompter = Prompter::new(model, request.raw)?;
    let room = Room::find(backends, target)?;
    let alone = room.admit(model, *options, request.force)?;
    let mut waiting = Vec::with_capacity(prompts.len());
    for (index, Prompt { line, text, .. }) in (0..).zip(prompts) {
        monitor.check()?;
        monitor.report(Stage::Load, "Reading the prompts", index as f32 / prompts.len() as f32);
        let about_line = |error: Error| error.about(format_args!("line {line}"));
        let tokens = prompter.encode(text, alone.context).map_err(about_line)?;
        let reserved = sizing::reservation(tokens.len() as u32, text, reply, alone.context);
        waiting.push(Row {
            index,
            reserved,
            draft: Draft::new(reply, &prompter.tokenizer, tokens),
        });
    }

    let mut summary = BatchSummary { context: alone.context, ..BatchSummary::default() };
    let (most, mut ended) = (request.parallel.unwrap_or(DEFAULT_PARALLEL), 0);
    while !waiting.is_empty() {
        let reserved: Vec<_> = waiting.iter().map(|row| row.reserved).collect();
        let fitting = |context, wanted| {
            room.sequences(model, context, alone.gpu_layers, options.cache, wanted)
        };
        let shape = sizing::next_pass(&reserved, most, fitting);
        let rows: Vec<_> = waiting.extract_if(.., |row| row.reserved > shape.above).collect();
        let settings =
            Settings { context: shape.context, sequences: shape.sequences, ..alone.clone() };
        let mut session = model::load(model, &backends.get(target)?, &settings, monitor)?;
        pass::warm_up(&mut session, &settings, &rows, &reply.sampling)?;
        let report = |ended| {
            monitor.report(Stage::Generation, "Generating", ended as f32 / prompts.len() as f32);
        };
        report(ended);
        let tallies = [&mut summary.prefill, &mut summary.decode];
        pass::run(&mut session, &settings, rows, &reply.sampling, tallies, |mut row| {
            if row.draft.finish.is_none() && shape.context < alone.context {
                row.reserved = sizing::larger(shape.context, alone.context);
                return waiting.push(row);
            }
            ended += 1;
            report(ended);
            summary.generated_tokens += u64::from(row.draft.generated);
            on_row(row.into());
        })?;
        waiting.sort_by_key(|row| row.index);
        summary.parallel = summary.parallel.max(shape.sequences);
        summary.report = session.report();
    }
    Ok(summary)
}

impl From<Row<'_>> for BatchRow {
    fn from(Row { index, mut draft, .. }: Row) -> Self {
        Self {
            index,
            finish: draft.close().0,
            prompt_tokens: draft.prompt_tokens(),
            generated_tokens: draft.generated,
            text: draft.text,
            tokens: draft.tokens,
        }
    }
}
