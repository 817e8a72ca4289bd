//! Writes runs out, as they are read, so that memory does not grow with their number.

use std::io::{self, BufWriter, Write};

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::rows::{RECORDS, text_in};
use super::{Filter, RunSummary, Store, table};
use crate::{Result, escape};

pub(super) const FORMAT: &str = "headroom-results";
pub(super) const VERSION: u64 = 1;

type Rows = fn(&RunSummary) -> io::Result<Vec<u8>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, specta::Type)]
#[serde(rename_all = "snake_case")]
pub enum ExportFormat {
    /// Whole runs, which another device can import.
    Json,
    /// A row for each test.
    Csv,
    /// A row for each run.
    Md,
}

/// Holds back the head until the store has been opened, and keeps the first failure to write.
struct Output<W: Write> {
    out: BufWriter<W>,
    head: String,
    runs: io::Result<u32>,
}

impl<W: Write> Output<W> {
    fn add(&mut self, write: impl FnOnce(&mut BufWriter<W>, bool) -> io::Result<()>) {
        if let Ok(runs) = self.runs {
            let head = self.out.write_all(std::mem::take(&mut self.head).as_bytes());
            self.runs = head.and_then(|()| write(&mut self.out, runs == 0)).map(|()| runs + 1);
        }
    }

    fn end(mut self, tail: &str) -> io::Result<u32> {
        let runs = self.runs?;
        write!(self.out, "{}{tail}", self.head)?;
        self.out.flush().map(|()| runs)
    }
}

impl Store {
    /// Returns how many runs were written. The inner error is `out`'s.
    pub fn export(
        &self,
        filter: &Filter,
        format: ExportFormat,
        out: impl Write,
    ) -> Result<io::Result<u32>> {
        let output =
            |head| Output { out: BufWriter::with_capacity(1 << 18, out), head, runs: Ok(0) };
        let (head, rows): (_, Rows) = match format {
            ExportFormat::Csv => (table::CSV_HEAD, table::csv_rows),
            ExportFormat::Md => (table::MARKDOWN_HEAD, table::markdown_row),
            ExportFormat::Json => {
                let head = format!(r#"{{"format":"{FORMAT}","version":{VERSION},"runs":["#);
                let mut output = output(head);
                // Records are stored as they are exported, so only their syntax is checked.
                self.each(RECORDS, filter, |row| {
                    serde_json::from_str::<IgnoredAny>(text_in(row)?)?;
                    // JSON leaves U+007F to U+009F as they are, and some terminals obey them.
                    let record = escape::plain(text_in(row)?);
                    output.add(|out, first| {
                        write!(out, "{}\n{record}", if first { "" } else { "," })
                    });
                    Ok(())
                })?;
                return Ok(output.end("\n]}\n"));
            }
        };
        let mut output = output(head.into());
        self.each_summary(filter, |run| output.add(|out, _| out.write_all(&rows(&run)?)))?;
        Ok(output.end(""))
    }
}
