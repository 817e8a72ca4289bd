//! Writes a file so that a failure, or a kill, leaves the old one whole.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use serde::Serialize;

/// `write` fills a new file beside `path`, which takes its place only once it is on the disk.
pub fn replace_file<T, E: From<std::io::Error>>(
    path: &Path,
    write: impl FnOnce(&mut File) -> Result<T, E>,
) -> Result<T, E> {
    // Renaming over a link would replace the link, and leave its file as it was.
    let path = fs::canonicalize(path).unwrap_or(path.into());
    let mut next = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new("")))?;
    let written = write(next.as_file_mut())?;
    if let Ok(old) = fs::metadata(&path) {
        // Some file systems have no permissions to set.
        next.as_file().set_permissions(old.permissions()).ok();
    }
    next.as_file().sync_all()?;
    next.persist(&path).map_err(|failure| failure.error)?;
    Ok(written)
}

/// Makes the folder too.
pub(crate) fn write_json(path: &Path, value: &impl Serialize) -> std::io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new(""));
    std::fs::create_dir_all(folder)?;
    replace_file(path, |file| file.write_all(&serde_json::to_vec_pretty(value)?))
}

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("results.json");
        replace_file(&path, |file| file.write_all(b"old")).unwrap();
        let half =
            |file: &mut File| file.write_all(b"n").and(Err::<(), _>(io::Error::other("full")));
        assert!(replace_file(&path, half).is_err());
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
        replace_file(&path, |file| file.write_all(b"new")).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"new");
    }
}
