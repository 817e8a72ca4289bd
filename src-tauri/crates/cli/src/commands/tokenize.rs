use std::path::{Path, PathBuf};

use headroom_core::{EncodeOptions, MAX_TEXT_BYTES};

use crate::Result;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {
    /// A GGUF file, or owner/repo[:QUANT]
    #[arg(short, long)]
    model: String,
    /// The text, in UTF-8; - is standard input
    #[arg(short, long)]
    file: PathBuf,
    /// Don't add the BOS token that the model starts a text with
    #[arg(long)]
    no_bos: bool,
    /// Read the spelling of a control token, such as <|im_end|>, as plain text
    #[arg(long)]
    no_parse_special: bool,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let text = context.read(&args.file, MAX_TEXT_BYTES, text_in).await?;
    let has_crlf = text.contains("\r\n");
    let options = EncodeOptions { add_bos: !args.no_bos, parse_special: !args.no_parse_special };
    let ids = context.headroom.tokenize(&args.model, text, options, &context.monitor).await?;
    if has_crlf {
        context
            .bar
            .note("note: the text has CRLF line endings, whose tokens differ from those of LF");
    }
    context.print(&serde_json::to_string(&ids)?)
}

fn text_in(_: &Path, bytes: &[u8]) -> Result<String> {
    if bytes.len() > MAX_TEXT_BYTES {
        return Err(format!("the text is over {} MiB. Split it", MAX_TEXT_BYTES >> 20).into());
    }
    let text = str::from_utf8(bytes).map_err(|error| format!("{error}. Save the file as UTF-8"))?;
    Ok(text.strip_prefix('\u{feff}').unwrap_or(text).to_owned())
}
