use std::path::PathBuf;

use headroom_core::library::{ImportMode, ImportReport, ImportSource, find_in_other_apps};
use headroom_core::{Error, ErrorCode};

use crate::Result;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {
    /// A GGUF file, any shard of a split one, or a folder to look through
    #[arg(value_name = "FILE", required_unless_present = "other_apps")]
    paths: Vec<PathBuf>,
    /// Use the files where they are, and copy nothing
    #[arg(long)]
    in_place: bool,
    /// Use in place the models in the Hugging Face and LM Studio folders
    #[arg(long, conflicts_with = "paths")]
    other_apps: bool,
}

pub async fn run(Args { mut paths, in_place, other_apps }: Args, context: &Context) -> Result {
    if other_apps {
        paths.extend(find_in_other_apps().await.into_iter().map(|found| found.path));
    }
    let mode = if in_place || other_apps { ImportMode::InPlace } else { ImportMode::Copy };
    let sources = paths.into_iter().map(ImportSource::Path).collect();
    let report = context.headroom.library().import(sources, mode, &context.monitor).await;
    let ImportReport { imported, mut passed_over, mut failed } = report.map_err(Error::from)?;
    for entry in &imported {
        context.print(&entry.name)?;
    }
    let none = || Error::new(ErrorCode::InvalidRequest, "found no .gguf model there");
    let failure = failed
        .pop()
        .or_else(|| imported.is_empty().then(|| passed_over.pop().unwrap_or_else(none)));
    passed_over.iter().for_each(|reason| context.bar.note(&format!("skipped {reason}")));
    failed.iter().for_each(|error| context.bar.note(&format!("error: {error}")));
    failure.map_or(Ok(()), |error| Err(error.into()))
}
