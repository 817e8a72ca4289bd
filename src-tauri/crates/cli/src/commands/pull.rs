use crate::Result;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {
    /// owner/repo[:QUANT], such as HuggingFaceTB/SmolLM2-135M-Instruct:Q8_0, or its address
    model: String,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let path = context.headroom.locate(&args.model, &context.monitor).await?;
    context.print(&std::path::absolute(path)?.to_string_lossy())
}
