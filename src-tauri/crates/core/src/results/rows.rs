//! A run as the database's rows hold it.

use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};
use rusqlite::{Connection, Row, params};

use super::{Run, RunSummary, privacy, word};
use crate::{Error, ErrorCode};

/// What [`run_in`] reads.
pub(super) const RECORDS: &str = "record, request FROM runs CROSS JOIN records USING (number)";
/// What [`summary_in`] reads.
pub(super) const SUMMARIES: &str = "summary FROM runs";

/// Why a job on the database stopped.
pub(super) enum Fault {
    Sql(rusqlite::Error),
    /// A stored record does not parse.
    Record,
    Other(Error),
}

pub(super) type Outcome<T> = std::result::Result<T, Fault>;

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sql(error)
    }
}

impl From<serde_json::Error> for Fault {
    fn from(_: serde_json::Error) -> Self {
        Self::Record
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl Fault {
    /// SQLite notices damage to its own structure, and not to the values that it holds.
    pub fn is_damage(&self) -> bool {
        use rusqlite::Error::{FromSqlConversionFailure, InvalidColumnType, Utf8Error};
        match self {
            Self::Record => true,
            Self::Sql(FromSqlConversionFailure(..) | InvalidColumnType(..) | Utf8Error(..)) => true,
            Self::Sql(error) => {
                matches!(error.sqlite_error_code(), Some(DatabaseCorrupt | NotADatabase))
            }
            Self::Other(_) => false,
        }
    }
}

/// The first column.
pub(super) fn text_in<'a>(row: &'a Row) -> Outcome<&'a str> {
    Ok(row.get_ref(0)?.as_str().map_err(rusqlite::Error::from)?)
}

pub(super) fn run_in(row: &Row) -> Outcome<Run> {
    let request: Option<String> = row.get(1)?;
    let request = request.as_deref().map(serde_json::from_str).transpose()?;
    Ok(Run { request, ..serde_json::from_str(text_in(row)?)? })
}

pub(super) fn summary_in(row: &Row) -> Outcome<RunSummary> {
    Ok(serde_json::from_str(text_in(row)?)?)
}

/// Adds the run, or replaces the one with its id.
pub(super) fn put(sql: &Connection, mut run: Run, imported: bool) -> Outcome<()> {
    privacy::scrub(&mut run, imported);
    let (record, summary) = (serde_json::to_string(&run)?, RunSummary::new(&run, imported));
    // JSON has no infinity and no NaN, and one record that can't be read would pass for damage.
    if !imported && let Err(error) = serde_json::from_str::<Run>(&record) {
        let fault = format!("a run holds a figure that is not a number, so is not saved: {error}");
        return Err(Error::new(ErrorCode::Internal, fault).into());
    }
    let device = [&run.device.family, &run.device.model, &summary.backend, &summary.device];
    let device: Vec<_> = device.into_iter().filter_map(Option::as_deref).collect();
    let number: i64 = sql
        .prepare_cached(
            "INSERT OR REPLACE INTO runs
             VALUES ((SELECT number FROM runs WHERE id = ?1), ?1, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        )?
        .insert(params![
            run.id,
            imported,
            run.study,
            run.place,
            run.created_at,
            word(run.status),
            summary.label().to_lowercase(),
            device.join(" ").to_lowercase(),
            summary.engine.to_lowercase(),
            serde_json::to_string(&summary)?,
        ])?;
    let request = run.request.as_ref().map(serde_json::to_string).transpose()?;
    sql.prepare_cached("INSERT OR REPLACE INTO records VALUES (?, ?, ?)")?
        .execute(params![number, record, request])?;
    Ok(())
}
