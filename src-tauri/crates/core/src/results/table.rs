//! Runs as rows of CSV and Markdown, in which text stays text.

use std::io::{self, Write};

use super::{RunSummary, Speed, word};
use crate::escape;

pub(super) const CSV_HEAD: &str = "id,created_at,model,variant,device,backend,engine,status,\
    failure,reason,valid,load_seconds,planned_bytes,measured_bytes,top1_rate,mean_kl,test,\
    tokens_per_second,deviation,planned_total_bytes\n";

pub(super) const MARKDOWN_HEAD: &str = "\
    | Date | Model | Device | Back end | Engine | Status | Tokens a second |\n\
    |---|---|---|---|---|---|---|\n";

/// A row for each test, or one with no test.
pub(super) fn csv_rows(run: &RunSummary) -> io::Result<Vec<u8>> {
    let text = |text: &Option<String>| text.as_deref().map(escape::cell);
    let names =
        (escape::cell(&run.id), &run.created_at, escape::cell(&run.model), text(&run.variant));
    let place = (text(&run.device), text(&run.backend), escape::cell(&run.engine));
    let outcome = (word(run.status), run.failure.map(word), text(&run.reason), run.valid);
    let memory = (run.planned_bytes, run.measured_bytes);
    let figures = (run.load_seconds, memory, run.top1_rate, run.mean_kl);
    let mut writer = csv::WriterBuilder::new().buffer_capacity(512).from_writer(Vec::new());
    writer.serialize((names, place, outcome, figures))?;
    let mut shared = writer.into_inner().map_err(|error| error.into_error())?;
    shared.pop();
    // Columns are added at the end, so that those before keep their places.
    let total = run.planned_total_bytes.map(|bytes| bytes.to_string()).unwrap_or_default();
    let mut rows = Vec::new();
    for Speed { test, tokens_per_second, deviation } in &run.speeds {
        rows.extend_from_slice(&shared);
        writeln!(rows, ",{test},{tokens_per_second},{deviation},{total}")?;
    }
    Ok(if rows.is_empty() { [shared, format!(",,,,{total}\n").into()].concat() } else { rows })
}

pub(super) fn markdown_row(run: &RunSummary) -> io::Result<Vec<u8>> {
    let mut row = Vec::with_capacity(512);
    write!(row, "| {} |", run.date())?;
    let (device, backend) = (run.device.as_deref(), run.backend.as_deref());
    let (device, backend) = (device.unwrap_or_default(), backend.unwrap_or_default());
    for text in [&run.label(), device, backend, &run.engine, &run.outcome()] {
        write!(row, " {} |", escape::markdown(text))?;
    }
    writeln!(row, " {} |", run.speeds_in_words())?;
    Ok(row)
}
