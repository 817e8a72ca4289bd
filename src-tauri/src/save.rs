//! Saves a file where the user chooses. A failure never costs them the file that they replace.

use std::fs::File;
use std::io::{self, Seek};

use headroom_core::{Error, replace_file};
use tauri::{AppHandle, Manager};
use tauri_plugin_dialog::DialogExt;
use tauri_plugin_fs::{FilePath, FsExt, OpenOptions};

/// Blocks on the dialog, and gives `None` if the user declined.
pub fn save_as<T>(
    app: &AppHandle,
    name: &str,
    write: impl FnOnce(&mut File) -> Result<T, Error>,
) -> Result<Option<T>, Error> {
    match app.dialog().file().set_file_name(name).blocking_save_file() {
        None => Ok(None),
        Some(FilePath::Path(path)) => replace_file(&path, write).map(Some),
        // A phone's document can't be renamed over, so it is opened only once all is ready.
        Some(document) => {
            let cache = app.path().app_cache_dir().map_err(io::Error::other)?;
            std::fs::create_dir_all(&cache)?;
            let mut staged = tempfile::tempfile_in(cache)?;
            let written = write(&mut staged)?;
            staged.rewind()?;
            let options = OpenOptions::new().write(true).create(true).truncate(true).clone();
            io::copy(&mut staged, &mut app.fs().open(document, options)?)?;
            Ok(Some(written))
        }
    }
}
