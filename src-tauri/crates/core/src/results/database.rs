//! Opens the SQLite file: migrates an older one, refuses a newer one and sets a damaged one aside.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::ErrorCode::{CannotOpen, DiskFull, SystemIoFailure};
use rusqlite::{Connection, OpenFlags, TransactionBehavior};
use rusqlite_migration::{M, Migrations};

use super::lifecycle::now;
use super::rows::{Fault, Outcome};
use super::salvage::{is_sound, salvage};
use crate::{Error, ErrorCode, Result};

/// A released step is never edited. The schema's version is their count.
const STEPS: &[M] = &[M::up(include_str!("v1.sql"))];
const FILE: &str = "results.sqlite";
const SET_ASIDE: &str = "results-damaged-";
/// Where a damaged file's runs are gathered, until that can take its place.
const SALVAGED: &str = "results-salvaged.sqlite";
/// Under this much free space, the disk counts as full.
const SPARE_BYTES: u64 = 1 << 20;
/// How long a write waits for another process's, which may be a large import.
const PATIENCE: Duration = Duration::from_secs(120);

/// Holds no connection between jobs, so that any process may replace a damaged file.
#[derive(Clone, Debug)]
pub(super) struct Database {
    home: PathBuf,
}

impl Database {
    pub fn new(home: &Path) -> Self {
        Self { home: home.to_owned() }
    }

    /// Makes no file, and works on a disk that is full or read-only.
    pub fn read<T>(&self, job: impl FnOnce(&Connection) -> Outcome<T>) -> Result<T> {
        let connection = match self.path().try_exists() {
            Ok(false) => Connection::open_in_memory().map_err(Fault::from).and_then(migrated),
            _ => self.connect().or_else(|fault| self.snapshot().ok_or(fault)),
        };
        connection.and_then(|connection| job(&connection)).map_err(|fault| self.explain(fault))
    }

    /// The file as it lies, for where SQLite can't make the log's index that even a reader needs.
    fn snapshot(&self) -> Option<Connection> {
        let log = fs::metadata(self.home.join(format!("{FILE}-wal")));
        // A log holds runs that the file does not.
        let path = Some(self.path()).filter(|_| !log.is_ok_and(|log| log.len() > 0))?;
        let path = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        let connection =
            Connection::open_with_flags(format!("file:{path}?immutable=1"), flags).ok()?;
        (version_of(&connection).ok()? == STEPS.len()).then_some(connection)
    }

    /// All of `job` is on the disk when this returns, or none of it.
    pub fn write<T>(&self, mut job: impl FnMut(&Connection) -> Outcome<T>) -> Result<T> {
        match self.attempt(&mut job) {
            Err(fault) if fault.is_damage() => self.set_aside().and_then(|()| self.attempt(job)),
            outcome => outcome,
        }
        .map_err(|fault| self.explain(fault))
    }

    /// As [`Self::write`], for a job that can't be done again once a damaged file is set aside.
    pub fn write_once<T>(&self, job: impl FnOnce(&Connection) -> Outcome<T>) -> Result<T> {
        self.attempt(job).map_err(|fault| self.explain(fault))
    }

    fn attempt<T>(&self, job: impl FnOnce(&Connection) -> Outcome<T>) -> Outcome<T> {
        let mut connection = self.connect()?;
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let value = job(&transaction)?;
        transaction.commit()?;
        Ok(value)
    }

    /// The damaged databases that were set aside, oldest first.
    pub fn damaged(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(&self.home).into_iter().flatten().flatten();
        let is_kept = |name: &str| name.starts_with(SET_ASIDE) && name.ends_with(".sqlite");
        let kept = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_kept));
        let mut paths: Vec<_> = kept.map(|entry| entry.path()).collect();
        paths.sort();
        paths
    }

    /// An empty file in the data folder, for the system to lock.
    pub fn lock_file(&self, name: &str) -> Result<File> {
        let mut options = File::options();
        options.create(true).write(true).truncate(false);
        fs::create_dir_all(&self.home)
            .and_then(|()| options.open(self.home.join(name)))
            .map_err(|cause| Error::in_data_folder(&self.home, cause))
    }

    fn path(&self) -> PathBuf {
        self.home.join(FILE)
    }

    /// One process at a time may make, migrate or move the file.
    fn turn(&self) -> Result<File> {
        let file = self.lock_file("results.lock")?;
        fs4::FileExt::lock(&file)?;
        Ok(file)
    }

    fn connect(&self) -> Outcome<Connection> {
        let _turn = self.turn()?;
        self.open()
    }

    fn open(&self) -> Outcome<Connection> {
        let connection = Connection::open(self.path())?;
        connection.busy_timeout(PATIENCE)?;
        let version = version_of(&connection)?;
        if version > STEPS.len() {
            let fault = format!(
                "a newer Headroom wrote these results (schema {version}, and this one reads up to \
                 {}). They are untouched. Update Headroom",
                STEPS.len()
            );
            return Err(Error::new(ErrorCode::Storage, fault).about(self.path().display()).into());
        }
        // With a write-ahead log, a slow export does not hold up a study that saves.
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON",
        )?;
        if version < STEPS.len() { migrated(connection) } else { Ok(connection) }
    }

    /// Renames the file, and puts in its place one with the runs that can still be read. That is
    /// made first, so that after a kill or on a full disk the next process salvages them again.
    fn set_aside(&self) -> Outcome<()> {
        let _turn = self.turn()?;
        // Another process may have been first.
        if matches!(self.open().and_then(|connection| is_sound(&connection)), Ok(true)) {
            return Ok(());
        }
        if self.lacks_room_for(fs::metadata(self.path()).map_or(0, |file| file.len())) {
            let fault = "it is damaged, and the disk is too full to repair it. Free some space";
            return Err(Error::new(ErrorCode::NoSpace, fault).about(self.path().display()).into());
        }
        let salvaged = self.home.join(SALVAGED);
        fs::remove_file(&salvaged).ok();
        let mut connection = migrated(Connection::open(&salvaged)?)?;
        let transaction = connection.transaction()?;
        salvage(&self.path(), &transaction)?;
        transaction.commit()?;
        drop(connection);

        let kept = format!("{SET_ASIDE}{}.sqlite", now().replace([':', '.'], "-"));
        let aside =
            ["-wal", "-shm", ""].map(|end| [format!("{FILE}{end}"), format!("{kept}{end}")]);
        for names in aside.into_iter().chain([[SALVAGED.into(), FILE.into()]]) {
            let [from, to] = names.map(|name| self.home.join(name));
            if from.exists() {
                fs::rename(&from, to).map_err(|error| Error::from(error).about(from.display()))?;
            }
        }
        Ok(())
    }

    fn lacks_room_for(&self, bytes: u64) -> bool {
        fs4::available_space(&self.home).is_ok_and(|free| free < bytes + SPARE_BYTES)
    }

    /// SQLite calls it an I/O error when the log's index can't grow.
    fn is_for_space(&self, error: &rusqlite::Error) -> bool {
        match error.sqlite_error_code() {
            Some(SystemIoFailure | CannotOpen) => self.lacks_room_for(0),
            code => code == Some(DiskFull),
        }
    }

    fn explain(&self, fault: Fault) -> Error {
        let cause = match fault {
            Fault::Other(error) => return error,
            Fault::Sql(error) if self.is_for_space(&error) => {
                let fault = "the disk is too full to save results. Free some space";
                return Error::new(ErrorCode::NoSpace, fault);
            }
            Fault::Sql(ref error) if !fault.is_damage() => error.to_string(),
            _ => match (self.set_aside(), self.damaged().pop()) {
                (Ok(()), Some(kept)) => format!(
                    "it was damaged, and is kept as {}. The runs that could be read from it were \
                     carried over. Try again",
                    kept.display()
                ),
                (Err(Fault::Other(error)), _) => return error,
                _ => "it is damaged. Move it away, and a new one will be made".to_owned(),
            },
        };
        Error::new(ErrorCode::Storage, cause).about(self.path().display())
    }
}

fn version_of(connection: &Connection) -> rusqlite::Result<usize> {
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    Ok(version as usize)
}

fn migrated(mut connection: Connection) -> Outcome<Connection> {
    match Migrations::from_slice(STEPS).to_latest(&mut connection) {
        Ok(()) => Ok(connection),
        Err(rusqlite_migration::Error::RusqliteError { err, .. }) => Err(Fault::Sql(err)),
        Err(error) => Err(Error::new(ErrorCode::Storage, error).into()),
    }
}
