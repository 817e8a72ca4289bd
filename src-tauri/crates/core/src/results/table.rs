//! Runs as rows of CSV and Markdown, in which text stays text.

use std::io::{self, Write};

use super::{RunSummary, Speed, word};

pub(super) const CSV_HEAD: &str = "id,created_at,model,variant,device,backend,engine,status,\
    failure,reason,valid,load_seconds,planned_bytes,measured_bytes,top1_rate,mean_kl,test,\
    tokens_per_second,deviation,planned_total_bytes\n";

pub(super) const MARKDOWN_HEAD: &str = "\
    | Date | Model | Device | Back end | Engine | Status | Tokens a second |\n\
    |---|---|---|---|---|---|---|\n";

/// A row for each test, or one with no test.
pub(super) fn csv_rows(run: &RunSummary) -> io::Result<Vec<u8>> {
    let text = |text: &Option<String>| text.as_deref().map(inert);
    let names = (inert(&run.id), &run.created_at, inert(&run.model), text(&run.variant));
    let place = (text(&run.device), text(&run.backend), inert(&run.engine));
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

/// `text` on one line, with an apostrophe wherever a spreadsheet could start a formula. That is
/// after any separator too, since one that expects semicolons disregards this file's quotes.
pub fn inert(text: &str) -> String {
    let (mut safe, mut at_start) = (String::with_capacity(text.len()), true);
    for c in text.chars().map(on_one_line) {
        if at_start && matches!(c, '=' | '+' | '-' | '@' | '＝' | '＋' | '－' | '＠') {
            safe.push('\'');
        }
        at_start = matches!(c, ',' | ';') || (at_start && (c == '"' || c.is_whitespace()));
        safe.push(c);
    }
    safe
}

pub(super) fn markdown_row(run: &RunSummary) -> io::Result<Vec<u8>> {
    let mut row = Vec::with_capacity(512);
    write!(row, "| {} |", run.date())?;
    let (device, backend) = (run.device.as_deref(), run.backend.as_deref());
    let (device, backend) = (device.unwrap_or_default(), backend.unwrap_or_default());
    for text in [&run.label(), device, backend, &run.engine, &run.outcome()] {
        write!(row, " {} |", escaped(text))?;
    }
    writeln!(row, " {} |", run.speeds_in_words())?;
    Ok(row)
}

fn escaped(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars().map(on_one_line) {
        if matches!(c, '\\' | '|' | '<' | '[' | '`' | '*' | '_' | '~' | '&' | '$') {
            safe.push('\\');
        }
        safe.push(c);
    }
    safe
}

fn on_one_line(c: char) -> char {
    if c.is_control() { ' ' } else { c }
}
