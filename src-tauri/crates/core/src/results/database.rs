//! Opens the SQLite file: migrates an older one, refuses a newer one and sets a damaged one aside.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::ErrorCode::{CannotOpen, DatabaseCorrupt, DiskFull, NotADatabase, SystemIoFailure};
use rusqlite::{Connection, OpenFlags, TransactionBehavior};
use rusqlite_migration::{M, Migrations};

use crate::{Error, ErrorCode, Result};

/// A released step is never edited. The schema's version is their count.
const STEPS: &[M] = &[M::up(include_str!("v1.sql"))];
const FILE: &str = "results.sqlite";
const SET_ASIDE: &str = "results-damaged-";
/// How long a write waits for another process's, which may be a large import.
const PATIENCE: Duration = Duration::from_secs(120);

/// Why a job on the database stopped.
pub(super) enum Fault {
    Sql(rusqlite::Error),
    /// A stored record does not parse.
    Record(serde_json::Error),
    Other(Error),
}

pub(super) type Outcome<T> = std::result::Result<T, Fault>;

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sql(error)
    }
}

impl From<serde_json::Error> for Fault {
    fn from(error: serde_json::Error) -> Self {
        Self::Record(error)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl Fault {
    fn is_damage(&self) -> bool {
        matches!(self, Self::Sql(error)
            if matches!(error.sqlite_error_code(), Some(DatabaseCorrupt | NotADatabase)))
    }
}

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
        let mut attempt = || {
            let mut connection = self.connect()?;
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let value = job(&transaction)?;
            transaction.commit()?;
            Ok(value)
        };
        let outcome: Outcome<T> = attempt();
        match outcome {
            Err(fault) if fault.is_damage() => self.set_aside().and_then(|()| attempt()),
            outcome => outcome,
        }
        .map_err(|fault| self.explain(fault))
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

    /// Renames the file, and starts a new one with the runs that can still be read.
    fn set_aside(&self) -> Outcome<()> {
        let _turn = self.turn()?;
        let check = |connection: Connection| {
            Ok(connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?)
        };
        // Another process may have been first.
        if self.open().and_then(check).is_ok_and(|verdict: String| verdict == "ok") {
            return Ok(());
        }
        let time = super::now().replace([':', '.'], "-");
        let kept = format!("{SET_ASIDE}{time}.sqlite");
        for ending in ["-wal", "-shm", ""] {
            let [from, to] = [FILE, &kept].map(|name| self.home.join(format!("{name}{ending}")));
            if from.exists() {
                fs::rename(&from, to).map_err(|error| Error::from(error).about(from.display()))?;
            }
        }
        let mut connection = self.open()?;
        let transaction = connection.transaction()?;
        super::store::salvage(&self.home.join(kept), &transaction)?;
        Ok(transaction.commit()?)
    }

    /// SQLite calls it an I/O error when the log's index can't grow.
    fn is_for_space(&self, error: &rusqlite::Error) -> bool {
        let is_full = || fs4::available_space(&self.home).is_ok_and(|free| free < 1 << 20);
        let code = error.sqlite_error_code();
        code == Some(DiskFull) || (matches!(code, Some(SystemIoFailure | CannotOpen)) && is_full())
    }

    fn explain(&self, fault: Fault) -> Error {
        let cause = match fault {
            fault if fault.is_damage() => match (self.set_aside(), self.damaged().pop()) {
                (Ok(()), Some(kept)) => format!(
                    "it was damaged, and is kept as {}. The runs that could be read from it were \
                     carried over. Try again",
                    kept.display()
                ),
                (Err(Fault::Other(error)), _) => return error,
                _ => "it is damaged. Move it away, and a new one will be made".to_owned(),
            },
            Fault::Sql(error) if self.is_for_space(&error) => {
                let fault = "the disk is too full to save results. Free some space";
                return Error::new(ErrorCode::NoSpace, fault);
            }
            Fault::Sql(error) => error.to_string(),
            Fault::Record(error) => format!("a run in it can't be read: {error}"),
            Fault::Other(error) => return error,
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
