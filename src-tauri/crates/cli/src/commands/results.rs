use std::io::{BufWriter, Write, stdout};
use std::path::{Path, PathBuf};

use clap::{Subcommand, ValueEnum};
use headroom_core::ErrorCode;
use headroom_core::escape::plain;
use headroom_core::results::{ExportFormat, Filter, Imported, RunStatus, RunSummary, Store};
use serde::Deserialize;
use serde::de::value::{self, StrDeserializer};

use crate::Result;
use crate::context::{Context, open};

/// Enough of an id to tell a million runs apart.
const SHOWN_ID: usize = 12;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    list: List,
}

#[derive(Subcommand)]
enum Action {
    /// List runs, newest first. This is the default
    List(List),
    /// Write runs to standard output
    Export {
        #[arg(long, default_value = "json")]
        format: Format,
        #[command(flatten)]
        choice: Choice,
    },
    /// Add another device's JSON export, or llama-bench's JSON, JSONL or CSV
    Import {
        /// The file, or - for standard input
        file: PathBuf,
    },
    /// Delete runs for good
    Rm {
        /// Each a run's id, or the start of it that the list shows
        #[arg(value_name = "ID", required_unless_present = "all", conflicts_with_all = ["all", "Choice"])]
        ids: Vec<String>,
        /// Every run that the filters keep
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        choice: Choice,
    },
}

#[derive(clap::Args)]
struct List {
    /// Print whole runs, as `export` does
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    choice: Choice,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Json,
    Csv,
    Md,
}

#[derive(clap::Args)]
struct Choice {
    /// Only runs whose name:variant holds TEXT
    #[arg(short, long, value_name = "TEXT")]
    model: Option<String>,
    /// Only runs whose processor, back end, device model or family holds TEXT
    #[arg(long, value_name = "TEXT")]
    device: Option<String>,
    /// Only runs whose engine and version hold TEXT
    #[arg(long, value_name = "TEXT")]
    engine: Option<String>,
    /// queued, running, done, interrupted, cancelled, skipped or failed
    #[arg(long, value_parser = status)]
    status: Option<RunStatus>,
    /// Only this study's runs
    #[arg(long, value_name = "ID")]
    study: Option<String>,
    /// Only imported runs
    #[arg(long, conflicts_with = "local")]
    imported: bool,
    /// Only runs made here
    #[arg(long)]
    local: bool,
    /// Only the newest N
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
}

fn status(word: &str) -> std::result::Result<RunStatus, value::Error> {
    RunStatus::deserialize(StrDeserializer::new(word))
}

impl Choice {
    fn filter(self) -> Filter {
        let Self { model, device, engine, status, study, imported, local, limit } = self;
        let imported = (imported || local).then_some(imported);
        Filter { model, device, engine, status, study, imported, limit, id: None }
    }
}

pub fn run(args: Args, context: &Context) -> Result {
    // SQLite undoes a write that was cut short.
    context.end_at_first_interrupt();
    let store = context.headroom.results();
    match args.action.unwrap_or(Action::List(args.list)) {
        Action::List(List { json: false, choice }) => list(&store.list(&choice.filter())?, context),
        Action::List(List { choice, .. }) => export(&store, choice, Format::Json),
        Action::Export { format, choice } => export(&store, choice, format),
        Action::Import { file } => {
            let Imported { added, updated, known } = import(&store, &file)?;
            context
                .print(&format!("Runs added: {added}. Updated: {updated}. Already here: {known}."))
        }
        Action::Rm { ids, all, choice } => {
            let runs: Vec<_> =
                store.list(&choice.filter())?.into_iter().map(|run| run.id).collect();
            let ids = if all { runs } else { whole_ids(&ids, &runs)? };
            context.print(&format!("Runs deleted: {}.", store.delete(&ids)?))
        }
    }?;
    for path in store.damaged() {
        let path = path.display();
        context
            .bar
            .note(&format!("note: runs may be missing. A damaged database is kept as {path}"));
    }
    Ok(())
}

fn whole_ids(starts: &[String], ids: &[String]) -> Result<Vec<String>> {
    let whole = |start: &String| {
        let found: Vec<_> = ids.iter().filter(|id| id.starts_with(start)).collect();
        match found[..] {
            _ if found.contains(&start) => Ok(start.clone()),
            [id] if !start.is_empty() => Ok(id.clone()),
            [] | [_] => Err(format!("no run has the id {start:?}. `headroom results` lists them")),
            _ => Err(format!("{} runs' ids start with {start:?}. Give more of it", found.len())),
        }
    };
    Ok(starts.iter().map(whole).collect::<std::result::Result<_, _>>()?)
}

fn import(store: &Store, path: &Path) -> Result<Imported> {
    let (file, size) = open(path).map_err(|error| format!("{}: {error}", path.display()))?;
    let blame = |error: headroom_core::Error| match error.code {
        ErrorCode::InvalidRequest => error.about(path.display()),
        _ => error,
    };
    Ok(store.import(file, size).map_err(blame)?)
}

/// No export holds a control character, so it is safe on a terminal as it is.
fn export(store: &Store, choice: Choice, format: Format) -> Result {
    let format = match format {
        Format::Json => ExportFormat::Json,
        Format::Csv => ExportFormat::Csv,
        Format::Md => ExportFormat::Md,
    };
    store.export(&choice.filter(), format, stdout().lock())??;
    Ok(())
}

fn list(runs: &[RunSummary], context: &Context) -> Result {
    /// A longer cell pushes its own row out of line, and no other.
    const WIDEST: usize = 60;
    if runs.is_empty() {
        context.bar.note("No runs found. `headroom study` makes one.");
        return Ok(());
    }
    let head =
        ["Id", "Date", "Model", "Device", "Engine", "Status", "Tokens a second"].map(String::from);
    let rows: Vec<_> = std::iter::once(head).chain(runs.iter().map(cells)).collect();
    let widths: [usize; 6] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).fold(0, usize::max).min(WIDEST)
    });
    let (mut out, mut line) = (BufWriter::with_capacity(1 << 16, stdout().lock()), String::new());
    for row in &rows {
        line.clear();
        for (cell, width) in row.iter().zip(widths) {
            line += cell;
            line += &" ".repeat(width.saturating_sub(cell.chars().count()) + 2);
        }
        line += &row[6];
        writeln!(out, "{}", plain(&line.trim_end().replace('\n', " ")))?;
    }
    Ok(out.flush()?)
}

fn cells(run: &RunSummary) -> [String; 7] {
    let device = [&run.backend, &run.device].into_iter().filter_map(Option::as_deref);
    let last = [Some(run.speeds_in_words()), run.reason.clone()].into_iter().flatten();
    [
        run.id.chars().take(SHOWN_ID).collect(),
        run.date().into(),
        run.label(),
        device.collect::<Vec<_>>().join(": "),
        run.engine.clone(),
        run.outcome(),
        last.filter(|text| !text.is_empty()).collect::<Vec<_>>().join(". "),
    ]
}
