use std::path::PathBuf;

use clap::value_parser;
use headroom_core::{
    BatchRequest, BatchRow, BatchSummary, Finish, MAX_LIST_BYTES, Prompt, Tally, read_prompts,
};
use serde::Serialize;

use super::generation::{GenerationArgs, placement, seed_note, tokens_at};
use crate::Result;
use crate::context::{Context, Sender};

#[derive(clap::Args)]
pub struct Args {
    /// A GGUF file, or owner/repo[:QUANT]
    #[arg(short, long)]
    model: String,
    /// One prompt a line, JSONL with "prompt", or a table with that column; - is standard input
    file: PathBuf,
    /// Continue each text as it is, without the chat template
    #[arg(long)]
    raw: bool,
    /// [-np] The most rows at a time; fewer run if no more fit [default: 32]
    #[arg(long, aliases = ["np", "npl"], value_name = "N", value_parser = value_parser!(u32).range(1..=256))]
    parallel: Option<u32>,
    /// Add "tokens" to each row: the ids of its prompt and its reply
    #[arg(long)]
    tokens: bool,
    #[command(flatten)]
    generation: GenerationArgs,
}

#[derive(Serialize)]
struct Record<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a serde_json::Value>,
    prompt: &'a str,
    #[serde(flatten)]
    row: &'a BatchRow,
    #[serde(skip_serializing_if = "Option::is_none")]
    tokens: Option<&'a [u32]>,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let prompts = context
        .read(&args.file, MAX_LIST_BYTES, |name, list| Ok(read_prompts(name, list)?))
        .await?;
    let reply = args.generation.reply();
    let request = BatchRequest {
        model: args.model,
        target: args.generation.target.target(),
        prompts: prompts.clone(),
        raw: args.raw,
        options: args.generation.fit.options(),
        force: args.generation.force,
        parallel: args.parallel,
        reply,
    };
    let job = |send: Sender<BatchRow>| {
        context.headroom.batch(request, &context.monitor, move |row| _ = send.send(row))
    };
    let mut cut = 0;
    let show = |row: BatchRow| {
        let Prompt { id, text, .. } = &prompts[row.index as usize];
        cut += usize::from(row.finish == Finish::ContextFull);
        let tokens = args.tokens.then_some(&*row.tokens);
        let record = Record { id: id.as_ref(), prompt: text, row: &row, tokens };
        context.print(&serde_json::to_string(&record)?)
    };
    let summary = context.stream(job, show).await?;
    context.bar.note_fallback(&summary.report);
    let full = if cut > 0 { format!(", which {cut} of the rows filled") } else { String::new() };
    let (figures, seed) = (figures(prompts.len(), &summary), seed_note(&reply.sampling));
    context.bar.note(&format!("{figures}; context {}{full}{seed}", summary.context));
    Ok(())
}

fn figures(rows: usize, summary: &BatchSummary) -> String {
    let BatchSummary { prefill, decode, parallel, .. } = summary;
    let rate = |&Tally { tokens, seconds }| {
        tokens_at(tokens, (seconds > 0.0).then(|| tokens as f64 / seconds))
    };
    let whole =
        Tally { tokens: summary.generated_tokens, seconds: prefill.seconds + decode.seconds };
    format!(
        "rows: {rows}, {parallel} at a time; generated: {}; prompts: {}; decode: {}; {}",
        rate(&whole),
        rate(prefill),
        rate(decode),
        placement(&summary.report),
    )
}
