use headroom_core::{Finish, GenerateRequest, Generated, Sampling};

use super::generation::{GenerationArgs, placement, seed_note, show_reply, tokens_at};
use crate::Result;
use crate::context::{Context, Sender};

#[derive(clap::Args)]
pub struct Args {
    /// A GGUF file, or owner/repo[:QUANT]
    #[arg(short, long)]
    model: String,
    /// What to say to the model
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: String,
    /// Continue the text as it is, without the chat template
    #[arg(long)]
    raw: bool,
    #[command(flatten)]
    generation: GenerationArgs,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let reply = args.generation.reply();
    let request = GenerateRequest {
        model: args.model,
        target: args.generation.target.target(),
        prompt: args.prompt,
        raw: args.raw,
        options: args.generation.fit.options(),
        force: args.generation.force,
        reply,
    };
    let job = |send: Sender<String>| {
        context.headroom.generate(request, &context.monitor, move |text| _ = send.send(text.into()))
    };
    let generated = show_reply(context, job).await?;
    context.bar.note_fallback(&generated.report);
    context.bar.note(&closing_line(&generated, &reply.sampling));
    Ok(())
}

fn closing_line(
    Generated { generation, context, report }: &Generated,
    sampling: &Sampling,
) -> String {
    let prompt_rate = f64::from(generation.prompt_tokens) / generation.first_token_seconds;
    let cut = if generation.finish == Finish::ContextFull { ", which is full" } else { "" };
    let compiling = report.compile_seconds.filter(|&seconds| seconds >= 0.05);
    let compiling = compiling.map(|seconds| format!(", after {seconds:.1} s of compiling kernels"));
    format!(
        "prompt: {} tokens at {prompt_rate:.1} tokens/s{}; decode: {}; {}; context {context}{cut}{}",
        generation.prompt_tokens,
        compiling.unwrap_or_default(),
        tokens_at(generation.generated_tokens.into(), generation.tokens_per_second),
        placement(report),
        seed_note(sampling),
    )
}
