//! Reads other devices' exports and llama-bench's output. A file is taken whole or not at all.

mod allowance;
mod json;
mod llama_bench;

use std::io::{self, BufReader, Read};
use std::sync::mpsc::sync_channel;

use encoding_rs_io::DecodeReaderBytesBuilder;
use rusqlite::{Connection, OptionalExtension};
use serde::Serialize;

use super::rows::{Outcome, RECORDS, put, run_in};
use super::{Run, Store};
use crate::{Error, Result};

const MAX_BYTES: u64 = 512 << 20;
/// The runs that are read ahead of the database. It is not locked before that many have come, so
/// that a slow pipe holds up no study.
const RUNS_AHEAD: usize = 500;
const EXPECTED: &str = "Import Headroom's JSON export, or llama-bench's JSON, JSONL or CSV";

/// The error is a sentence about the file.
type Parsed<T> = std::result::Result<T, String>;
/// Takes each run as it is read.
type Sink<'a> = &'a mut dyn FnMut(Run) -> Parsed<()>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, specta::Type)]
pub struct Imported {
    pub added: u32,
    /// Runs that were imported before they had finished.
    pub updated: u32,
    /// Runs that were here already.
    pub known: u32,
}

impl Store {
    /// `size` is the file's, if that is known, and lets too large a one be refused unread.
    pub fn import(&self, file: impl Read + Send, size: Option<u64>) -> Result<Imported> {
        if size > Some(MAX_BYTES) {
            return Err(Error::invalid(too_large()));
        }
        std::thread::scope(|scope| {
            let (send, runs) = sync_channel(RUNS_AHEAD);
            let reader = scope.spawn(move || {
                let mut file = file.take(MAX_BYTES + 1);
                let outcome = read(&mut file, &mut |run| send.send(run).map_err(|_| String::new()));
                if file.limit() == 0 { Err(too_large()) } else { outcome }
            });
            let first: Vec<_> = runs.iter().take(RUNS_AHEAD).collect();
            self.database.write_once(|sql| {
                let mut imported = Imported::default();
                first.into_iter().chain(runs).try_for_each(|run| imported.take(sql, run))?;
                let read = reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                Ok(read.map(|()| imported).map_err(Error::invalid)?)
            })
        })
    }
}

impl Imported {
    fn take(&mut self, sql: &Connection, run: Run) -> Outcome<()> {
        let progress = |run: &Run| (run.started_at.clone(), run.finished_at.clone());
        let mut origin = sql.prepare_cached("SELECT imported FROM runs WHERE id = ?")?;
        let earlier = || {
            let mut find = sql.prepare_cached(&format!("SELECT {RECORDS} WHERE id = ?"))?;
            find.query_and_then([&run.id], run_in)?.next().transpose()
        };
        match origin.query_row([&run.id], |row| row.get(0)).optional()? {
            None => self.added += 1,
            Some(true) if earlier()?.is_none_or(|it| progress(&run) > progress(&it)) => {
                self.updated += 1
            }
            Some(_) => {
                self.known += 1;
                return Ok(());
            }
        }
        put(sql, run, true)
    }
}

fn read(file: impl Read, sink: Sink) -> Parsed<()> {
    let mut text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
    let mut start = Vec::new();
    text.by_ref().take(1 << 12).read_to_end(&mut start).map_err(unreadable)?;
    let text = start.as_slice().chain(text);
    match start.trim_ascii_start().first() {
        Some(b'{' | b'[') => allowance::by_result(text, sink, |text, sink| {
            json::read(BufReader::with_capacity(1 << 16, text), sink)
        }),
        _ => llama_bench::read_csv(&io::read_to_string(text).map_err(unreadable)?, sink),
    }
}

fn too_large() -> String {
    format!("it is larger than {} MiB. Export fewer runs at a time", MAX_BYTES >> 20)
}

fn unreadable(cause: io::Error) -> String {
    match cause.kind() {
        io::ErrorKind::InvalidData => format!("it is not UTF-8 text. {EXPECTED}, saved as UTF-8"),
        _ => cause.to_string(),
    }
}
