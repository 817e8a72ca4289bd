//! Takes a user's own models into the library, as copies or where they are.

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::time::Instant;

use headroom_gguf::{Gguf, GgufError};
use serde::{Deserialize, Serialize};

use super::disk::{anchored, blocking, delete};
use super::error::{At, InModel, Result};
use super::lock::Lock;
use super::progress::Meter;
use super::shelf::{SOLE, Shelf};
use super::sources::{Candidate, ImportSource, candidates, check};
use super::variant::{safe_name, stem};
use super::{Library, LibraryError, StoredEntry};
use crate::{Error, Monitor, Stage};

/// How much is copied between two looks at the monitor.
const STEP: u64 = 8 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, specta::Type)]
#[serde(rename_all = "snake_case")]
pub enum ImportMode {
    Copy,
    /// A file that has no path, as on a phone, is copied all the same.
    InPlace,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, specta::Type)]
pub struct ImportReport {
    pub imported: Vec<StoredEntry>,
    /// Projectors, adapters and importance matrices.
    pub passed_over: Vec<Error>,
    pub failed: Vec<Error>,
}

impl Library {
    /// One model's failure does not stop the others, so only cancelling fails the whole.
    pub async fn import(
        &self,
        sources: Vec<ImportSource>,
        mode: ImportMode,
        monitor: &Monitor,
    ) -> Result<ImportReport> {
        let mut report = ImportReport::default();
        for candidate in blocking(|| candidates(sources)).await {
            match self.import_one(candidate, mode, monitor).await {
                Ok(entry) => report.imported.push(entry),
                Err(LibraryError::Cancelled) => return Err(LibraryError::Cancelled),
                Err(error @ LibraryError::Model { cause: GgufError::NotAModel(_), .. }) => {
                    report.passed_over.push(error.into());
                }
                Err(error) => report.failed.push(error.into()),
            }
        }
        Ok(report)
    }

    /// Takes the first of `name`, `name-2` and so on that is free or holds this model already.
    async fn import_one(
        &self,
        candidate: Candidate,
        mode: ImportMode,
        monitor: &Monitor,
    ) -> Result<StoredEntry> {
        let file_name = candidate.file_name();
        let base = safe_name(stem(&file_name)).to_ascii_lowercase();
        let (files, path) = blocking(|| candidate.open()).await?;
        let link =
            path.filter(|_| mode == ImportMode::InPlace).map(|path| anchored(&path).at(&path));
        let mut job = Job { file_name, files, link: link.transpose()?, monitor: monitor.clone() };
        let (mut name, mut number) = (base.clone(), 1);
        loop {
            let shelf = Shelf::imported(&self.data_folder, &name);
            let lock = Lock::take(&shelf, || go_on(monitor)).await?;
            let placed;
            (placed, job) = lock.spawn_blocking(move || (job.place(&shelf), job)).await;
            if placed? {
                return self.imported_entry(&name).ok_or(LibraryError::NotInLibrary(name));
            }
            number += 1;
            name = format!("{base}-{number}");
        }
    }
}

struct Job {
    file_name: String,
    files: Vec<File>,
    link: Option<PathBuf>,
    monitor: Monitor,
}

impl Job {
    /// Whether the shelf now holds this model, and not another.
    fn place(&self, shelf: &Shelf) -> Result<bool> {
        go_on(&self.monitor)?;
        let placed = match (shelf.model(SOLE), shelf.linked(), &self.link) {
            (None, None, Some(path)) => write_link(shelf, path),
            (None, None, None) => self.copy(shelf),
            (Some(copy), _, None) => return self.equals(&copy),
            (_, linked, _) => return Ok(linked == self.link),
        };
        // An import can't be resumed, so its remains are of no use.
        placed.map(|()| true).inspect_err(|_| _ = delete(&shelf.partial(SOLE)))
    }

    fn copy(&self, shelf: &Shelf) -> Result<()> {
        let (folder, source) = (shelf.workbench(SOLE, &[])?, Path::new(&self.file_name));
        let sizes = self.files.iter().map(|file| Ok(file.metadata()?.len()));
        let total = sizes.sum::<io::Result<u64>>().at(source)?;
        shelf.check_space(total)?;
        let (label, mut meter, mut done) =
            (format!("Copying {}", self.file_name), Meter::default(), 0);
        let (mut paths, mut copies) = (Vec::new(), Vec::new());
        for (number, mut file) in self.files.iter().enumerate() {
            let path = folder.join(number.to_string());
            let mut copy = File::create_new(&path).at(&path)?;
            file.rewind().at(source)?;
            loop {
                go_on(&self.monitor)?;
                let transfer = meter.read(Instant::now(), done, total);
                self.monitor.transfer(Stage::Import, &label, Some(transfer));
                match io::copy(&mut file.take(STEP), &mut copy).at(&path)? {
                    0 => break,
                    copied => done += copied,
                }
            }
            copy.sync_all().at(&path)?;
            paths.push(path);
            copies.push(copy);
        }
        // The original may have changed while it was read.
        check(Gguf::from_files(&copies)).in_model(&self.file_name)?;
        drop(copies);
        shelf.publish(&paths, SOLE).map(drop)
    }

    fn equals(&self, stored: &Path) -> Result<bool> {
        let paths = Gguf::paths(stored);
        if paths.len() != self.files.len() {
            return Ok(false);
        }
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for (mut file, path) in self.files.iter().zip(paths) {
            let other = File::open(&path).at(&path)?;
            file.rewind().at(Path::new(&self.file_name))?;
            loop {
                go_on(&self.monitor)?;
                for (from, bytes) in [(file, &mut ours), (&other, &mut theirs)] {
                    bytes.clear();
                    from.take(STEP).read_to_end(bytes).at(&path)?;
                }
                match (ours == theirs, ours.is_empty()) {
                    (false, _) => return Ok(false),
                    (true, true) => break,
                    (true, false) => {}
                }
            }
        }
        Ok(true)
    }
}

fn write_link(shelf: &Shelf, path: &Path) -> Result<()> {
    let text = path.to_str().ok_or(io::ErrorKind::InvalidFilename.into()).at(path)?;
    let draft = shelf.workbench(SOLE, &[])?.join("link");
    fs::write(&draft, text).and_then(|()| fs::rename(&draft, shelf.link())).at(&draft)
}

fn go_on(monitor: &Monitor) -> Result<()> {
    monitor.check().map_err(|_| LibraryError::Cancelled)
}
