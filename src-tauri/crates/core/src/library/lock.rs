//! The right to write on a shelf, among threads and processes.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use same_file::Handle;

use super::disk::{blocking, delete, names, size_of};
use super::error::{LibraryError, Result};
use super::shelf::{PARTIAL, SPELLING, Shelf};

/// How often a lock or a cancellation is looked at.
pub(super) const TICK: Duration = Duration::from_millis(50);
const FILE: &str = "lock";

/// It ends with its last clone.
#[derive(Clone)]
pub(super) struct Lock(Arc<Held>);

struct Held {
    folder: PathBuf,
    _file: Handle,
}

impl Lock {
    /// Calls `waiting` for as long as someone else has the lock.
    pub async fn take(shelf: &Shelf, mut waiting: impl FnMut() -> Result<()>) -> Result<Self> {
        loop {
            let unwritable = |cause| LibraryError::Unwritable { path: shelf.folder.clone(), cause };
            if let Some(lock) = Self::try_take(shelf).map_err(unwritable)? {
                return Ok(lock);
            }
            waiting()?;
            tokio::time::sleep(TICK).await;
        }
    }

    fn try_take(shelf: &Shelf) -> io::Result<Option<Self>> {
        let (folder, path) = (shelf.folder.clone(), shelf.folder.join(FILE));
        fs::create_dir_all(&folder)?;
        let file = match File::options().create(true).write(true).truncate(false).open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        match fs4::FileExt::try_lock(&file) {
            Ok(()) => {}
            Err(fs4::TryLockError::WouldBlock) => return Ok(None),
            Err(fs4::TryLockError::Error(cause)) => return Err(cause),
        }
        // The last holder may have cleared the shelf away, and a deleted file locks nothing.
        let file = Handle::from_file(file)?;
        let current = Handle::from_path(&path).is_ok_and(|named| named == file);
        Ok(current.then(|| Self(Arc::new(Held { folder, _file: file }))))
    }

    /// Starts `work` on another thread, which keeps the lock even if the caller is dropped.
    pub fn spawn_blocking<T: Send + 'static, F: FnOnce() -> T + Send + 'static>(
        &self,
        work: F,
    ) -> impl Future<Output = T> + use<T, F> {
        let held = Arc::clone(&self.0);
        blocking(move || {
            let _held = held;
            work()
        })
    }
}

/// Clears away empty workbenches, and the shelf if that leaves it bare. What stays does no harm.
impl Drop for Held {
    fn drop(&mut self) {
        let workbenches = names(&self.folder).filter(|name| name.ends_with(PARTIAL));
        for empty in workbenches.map(|name| self.folder.join(name)).filter(|at| size_of(at) == 0) {
            let _ = delete(&empty);
        }
        if names(&self.folder).all(|name| name == FILE || name == SPELLING) {
            let _ = fs::remove_file(self.folder.join(SPELLING));
            let _ = fs::remove_file(self.folder.join(FILE));
            let _ = fs::remove_dir(&self.folder);
        }
    }
}
