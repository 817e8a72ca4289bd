//! Small operations on files and folders.

use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::WalkDir;

use super::error::{At, Result};

/// What a folder holds, in order. A folder that can't be read holds nothing.
pub(super) fn names(folder: &Path) -> impl Iterator<Item = String> + use<> {
    let entries = WalkDir::new(folder).min_depth(1).max_depth(1).sort_by_file_name();
    entries.into_iter().filter_map(|entry| Some(entry.ok()?.file_name().to_str()?.to_owned()))
}

/// Of a file, or of all under a folder.
pub(super) fn size_of(path: &Path) -> u64 {
    let found = WalkDir::new(path).into_iter().filter_map(|entry| entry.ok()?.metadata().ok());
    found.filter(fs::Metadata::is_file).map(|file| file.len()).sum()
}

/// Deletes a file or a folder if it is there, following no link.
pub(super) fn delete(path: &Path) -> Result<()> {
    let deleted = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    match deleted {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        deleted => deleted.at(path),
    }
}

/// A file's one absolute path. If the file is a link it stays one, since shards go by their names.
pub(super) fn anchored(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    Ok(fs::canonicalize(folder)?.join(name))
}

/// Starts `work` on a thread where it may block.
pub(super) fn blocking<T: Send + 'static, F: FnOnce() -> T + Send + 'static>(
    work: F,
) -> impl Future<Output = T> + use<T, F> {
    let task = tokio::task::spawn_blocking(work);
    async { task.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic())) }
}
