//! Tells a damaged database, and saves what it can from one.

use std::path::Path;

use rusqlite::{Connection, OpenFlags};

use super::rows::{Outcome, RECORDS, SUMMARIES, put, run_in, summary_in};

pub(super) fn is_sound(sql: &Connection) -> Outcome<bool> {
    let mut records = sql.prepare(&format!("SELECT {RECORDS}"))?;
    let mut summaries = sql.prepare(&format!("SELECT {SUMMARIES}"))?;
    Ok(sql.query_row("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0))? == "ok"
        && records.query_and_then([], run_in)?.all(|run| run.is_ok())
        && summaries.query_and_then([], summary_in)?.all(|summary| summary.is_ok()))
}

/// Copies each run that can still be read from a damaged file, which stays as it is.
pub(super) fn salvage(damaged: &Path, sql: &Connection) -> Outcome<()> {
    /// Where the last number can't be read, this many missing in a row is taken for the end.
    const GIVE_UP: u32 = 10_000;
    /// A last number beyond this is damage itself.
    const MOST_RUNS: u32 = 10_000_000;
    let Ok(old) = Connection::open_with_flags(damaged, OpenFlags::SQLITE_OPEN_READ_ONLY) else {
        return Ok(());
    };
    // This makes SQLite read a file that is shorter than its header says.
    old.pragma_update(None, "writable_schema", true).ok();
    let Ok(mut records) = old.prepare("SELECT record, request FROM records WHERE number = ?")
    else {
        return Ok(());
    };
    let last_in = |table| {
        let last = old.query_row(&format!("SELECT max(number) FROM {table}"), [], |row| row.get(0));
        last.ok().filter(|&last: &u32| last <= MOST_RUNS)
    };
    // Deleted runs leave gaps of any length.
    let last = last_in("records").or_else(|| last_in("runs")).unwrap_or(0);
    let (mut number, mut missing) = (0, 0);
    while number < last || missing < GIVE_UP {
        (number, missing) = (number + 1, missing + 1);
        let found = records.query_and_then([number], run_in).ok().and_then(|mut rows| rows.next());
        if let Some(Ok(run)) = found {
            let origin = "SELECT imported FROM runs WHERE number = ?";
            let imported = old.query_row(origin, [number], |row| row.get(0));
            let imported = imported.unwrap_or(run.request.is_none());
            put(sql, run, imported)?;
            missing = 0;
        }
    }
    Ok(())
}
