//! Saves and finds runs. Every call blocks on the disk.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::types::Value;
use rusqlite::{Connection, Row, params_from_iter};
use serde::{Deserialize, Serialize};

use super::database::Database;
use super::lifecycle::{new_id, now};
use super::rows::{Outcome, RECORDS, SUMMARIES, put, run_in, summary_in};
use super::{Run, RunStatus, RunSummary, word};
use crate::{Error, Result};

const ORDER: &str = "ORDER BY created_at DESC, study, place, number";

/// A run must match all that is given. Runs come newest first, and a study's in its queue's order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, specta::Type)]
#[serde(default)]
pub struct Filter {
    pub id: Option<String>,
    pub study: Option<String>,
    pub status: Option<RunStatus>,
    pub imported: Option<bool>,
    /// Any part of `name:variant`, in any case.
    pub model: Option<String>,
    /// Any part of the family, the model, the back end or the processor that ran it, in any case.
    pub device: Option<String>,
    /// Any part of the name and version, in any case.
    pub engine: Option<String>,
    pub limit: Option<u32>,
}

impl Filter {
    /// Only those that are given, so that SQLite can use an index for them.
    fn tests(&self) -> impl Iterator<Item = (&'static str, Value)> {
        let lower = |part: &Option<String>| part.as_deref().map(str::to_lowercase).into();
        let all: [(_, Value); 7] = [
            (" AND id = ?", self.id.clone().into()),
            (" AND study = ?", self.study.clone().into()),
            (" AND status = ?", self.status.map(word).into()),
            (" AND imported = ?", self.imported.into()),
            (" AND instr(model, ?)", lower(&self.model)),
            (" AND instr(device, ?)", lower(&self.device)),
            (" AND instr(engine, ?)", lower(&self.engine)),
        ];
        all.into_iter().filter(|(_, value)| *value != Value::Null)
    }
}

/// The app and the command line may use one store at once.
#[derive(Clone, Debug)]
pub struct Store {
    pub(super) database: Database,
}

/// The right to run a study. The system ends it with its process, however that ends.
#[derive(Debug)]
pub struct Claim {
    _lock: File,
}

impl Store {
    pub fn new(home: &Path) -> Self {
        Self { database: Database::new(home) }
    }

    /// Hold this for as long as a run is `running`: with no claim, such a run is `interrupted`.
    pub fn claim(&self) -> Result<Claim> {
        // A process that only lists runs holds it for a moment.
        for _ in 0..20 {
            if let Some(claim) = self.recover()? {
                return Ok(claim);
            }
            std::thread::sleep(Duration::from_millis(25));
        }
        let fault = "a study is already running on this device. Wait for it, or cancel it";
        Err(Error::invalid(fault))
    }

    /// Saves a queue as a new study, whose id it returns and writes into each run with its place.
    pub fn add_study(&self, queue: &mut [Run]) -> Result<String> {
        let (study, created_at) = (new_id(), now());
        for (place, run) in (0..).zip(queue.iter_mut()) {
            (run.study, run.place) = (Some(study.clone()), Some(place));
            run.created_at = created_at.clone();
        }
        self.database.write(|sql| queue.iter().try_for_each(|run| put(sql, run.clone(), false)))?;
        Ok(study)
    }

    /// Adds the run, or replaces the one with its id. It is on the disk when this returns.
    pub fn save(&self, run: &Run) -> Result<()> {
        self.database.write(|sql| put(sql, run.clone(), false))
    }

    /// Deletes all of these runs, or none if one is running. Returns how many there were.
    pub fn delete(&self, ids: &[String]) -> Result<u32> {
        self.notice_deaths()?;
        self.database.write(|sql| {
            if running(sql)?.iter().any(|run| ids.contains(&run.id)) {
                let fault = "one of those runs is under way. Wait for its study, or cancel it";
                return Err(Error::invalid(fault).into());
            }
            let mut record = sql.prepare(
                "DELETE FROM records WHERE number = (SELECT number FROM runs WHERE id = ?)",
            )?;
            let mut run = sql.prepare("DELETE FROM runs WHERE id = ?")?;
            let delete = |id| record.execute([id]).and_then(|_| run.execute([id]));
            Ok(ids.iter().map(delete).sum::<rusqlite::Result<usize>>()? as u32)
        })
    }

    pub fn runs(&self, filter: &Filter) -> Result<Vec<Run>> {
        let mut runs = Vec::new();
        self.each(RECORDS, filter, |row| run_in(row).map(|run| runs.push(run)))?;
        Ok(runs)
    }

    /// Much quicker than [`Self::runs`].
    pub fn list(&self, filter: &Filter) -> Result<Vec<RunSummary>> {
        let mut summaries = Vec::new();
        self.each_summary(filter, |summary| summaries.push(summary))?;
        Ok(summaries)
    }

    /// The damaged databases that were set aside, oldest first.
    pub fn damaged(&self) -> Vec<PathBuf> {
        self.database.damaged()
    }

    pub(super) fn each_summary(
        &self,
        filter: &Filter,
        mut visit: impl FnMut(RunSummary),
    ) -> Result<()> {
        self.each(SUMMARIES, filter, |row| summary_in(row).map(&mut visit))
    }

    pub(super) fn each(
        &self,
        columns: &str,
        filter: &Filter,
        mut visit: impl FnMut(&Row) -> Outcome<()>,
    ) -> Result<()> {
        self.notice_deaths()?;
        let (tests, values): (String, Vec<_>) = filter.tests().unzip();
        let limit = filter.limit.map_or(-1, i64::from);
        let query = format!("SELECT {columns} WHERE 1{tests} {ORDER} LIMIT {limit}");
        self.database.read(|sql| {
            let mut statement = sql.prepare(&query)?;
            let mut rows = statement.query(params_from_iter(values))?;
            while let Some(row) = rows.next()? {
                visit(row)?;
            }
            Ok(())
        })
    }

    fn notice_deaths(&self) -> Result<()> {
        if !self.database.read(running)?.is_empty()
            && let Err(error) = self.recover()
        {
            tracing::warn!(%error, "a run that is shown as running may have ended");
        }
        Ok(())
    }

    /// Takes the claim if it is free, and marks what its last holder left running.
    fn recover(&self) -> Result<Option<Claim>> {
        let lock = self.database.lock_file("study.lock")?;
        match fs4::FileExt::try_lock(&lock) {
            Ok(()) => {}
            Err(fs4::TryLockError::WouldBlock) => return Ok(None),
            Err(fs4::TryLockError::Error(error)) => return Err(error.into()),
        }
        self.database.write(|sql| {
            let interrupted = |run| Run { status: RunStatus::Interrupted, ..run };
            running(sql)?.into_iter().try_for_each(|run| put(sql, interrupted(run), false))
        })?;
        Ok(Some(Claim { _lock: lock }))
    }
}

fn running(sql: &Connection) -> Outcome<Vec<Run>> {
    let query = format!("SELECT {RECORDS} WHERE status = 'running' AND NOT imported");
    sql.prepare(&query)?.query_and_then([], run_in)?.collect()
}
