use std::io::Write;
use std::path::{Path, PathBuf};

use headroom_core::{Error, LogitsRequest};

use crate::Result;
use crate::args::TargetArgs;
use crate::context::Context;

/// Room for the longest context.
const MAX_IDS_BYTES: usize = 16 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// A GGUF file, or owner/repo[:QUANT]
    #[arg(short, long)]
    model: String,
    /// Token ids, split by white space; - is standard input
    #[arg(long, value_name = "FILE")]
    ids: PathBuf,
    /// Gets a row of little-endian f32 logits for each token
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// [-ub] Tokens in each step: 1 takes the decode kernels, more takes the prefill kernels
    #[arg(long, alias = "ub", value_name = "N", default_value_t = 512)]
    ubatch_size: u32,
    #[command(flatten)]
    target: TargetArgs,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let tokens = context.read(&args.ids, MAX_IDS_BYTES, ids_in).await?;
    let target = args.target.target();
    let request = LogitsRequest { model: args.model, target, tokens, chunk: args.ubatch_size };

    let unwritable = |error| format!("can't write {}: {error}", args.out.display());
    if args.out.exists() && !args.out.is_file() {
        return Err(
            format!("{} is not a plain file. Give --out another path", args.out.display()).into()
        );
    }
    // Written beside its final place and renamed, so that `--out` never holds part of a result.
    let folder = args.out.parent().unwrap_or(Path::new(""));
    let partial = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path));
    let partial = partial.map_err(unwritable)?;
    let mut file = partial.as_file().try_clone().map_err(unwritable)?;
    let name = args.out.display().to_string();
    let write = move |row: &[f32]| {
        file.write_all(bytemuck::cast_slice(row)).map_err(|error| Error::from(error).about(&name))
    };
    let report = context.headroom.logits(request, &context.monitor, write).await?;
    context.bar.note_fallback(&report);
    partial.persist(&args.out).map_err(|failure| unwritable(failure.error))?;
    Ok(())
}

fn ids_in(_: &Path, bytes: &[u8]) -> Result<Vec<u32>> {
    if bytes.len() > MAX_IDS_BYTES {
        return Err(format!("it is over {} MiB. Give fewer ids", MAX_IDS_BYTES >> 20).into());
    }
    let text = String::from_utf8_lossy(bytes);
    let id = |word: &str| {
        let shown = || word.chars().take(24).collect::<String>();
        word.parse().map_err(|_| format!("{:?} is no token id. Split ids by white space", shown()))
    };
    let words = text.trim_start_matches('\u{feff}').split_whitespace();
    let ids: Vec<u32> = words.map(id).collect::<std::result::Result<_, _>>()?;
    if ids.is_empty() { Err("the file holds no token ids".into()) } else { Ok(ids) }
}
