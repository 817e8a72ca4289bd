//! The results' commands. The page never names a file: the system's dialogs do.

use headroom_core::results::{ExportFormat, Filter, Imported, Run, RunSummary, Store, word};
use headroom_core::{Error, ErrorCode};
use tauri::async_runtime::spawn_blocking;
use tauri::{AppHandle, Manager};
use tauri_plugin_dialog::DialogExt;
use tauri_plugin_fs::{FsExt, OpenOptions};

use crate::commands::Shell;

/// The store and the dialogs both block.
async fn with_store<T: Send + 'static>(
    app: AppHandle,
    job: impl FnOnce(&AppHandle, Store) -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let store = app.state::<Shell>().core.clone()?.results();
    let outcome = spawn_blocking(move || job(&app, store)).await;
    outcome.map_err(|error| Error::new(ErrorCode::Internal, error))?
}

#[tauri::command]
#[specta::specta]
pub async fn list_runs(app: AppHandle, filter: Filter) -> Result<Vec<RunSummary>, Error> {
    with_store(app, move |_, store| store.list(&filter)).await
}

/// Whole runs, with their samples.
#[tauri::command]
#[specta::specta]
pub async fn read_runs(app: AppHandle, filter: Filter) -> Result<Vec<Run>, Error> {
    with_store(app, move |_, store| store.runs(&filter)).await
}

/// Returns how many there were. If one is running, none is deleted.
#[tauri::command]
#[specta::specta]
pub async fn delete_runs(app: AppHandle, ids: Vec<String>) -> Result<u32, Error> {
    let core = app.state::<Shell>().core.clone()?;
    core.delete_runs(ids).await
}

/// The paths of the damaged databases that were set aside.
#[tauri::command]
#[specta::specta]
pub async fn damaged_results(app: AppHandle) -> Result<Vec<std::path::PathBuf>, Error> {
    with_store(app, |_, store| Ok(store.damaged())).await
}

/// Asks where to save, and returns how many runs were written, or null if the user declined.
#[tauri::command]
#[specta::specta]
pub async fn export_runs(
    app: AppHandle,
    filter: Filter,
    format: ExportFormat,
) -> Result<Option<u32>, Error> {
    with_store(app, move |app, store| {
        // A store that can't be read must not cost the user the file that they chose to replace.
        store.list(&Filter { limit: Some(1), ..filter.clone() })?;
        let dialog =
            app.dialog().file().set_file_name(format!("headroom-results.{}", word(format)));
        let Some(place) = dialog.blocking_save_file() else { return Ok(None) };
        let options = OpenOptions::new().write(true).create(true).truncate(true).clone();
        Ok(Some(store.export(&filter, format, app.fs().open(place, options)?)??))
    })
    .await
}

/// Asks for a file, and returns null if the user declined.
#[tauri::command]
#[specta::specta]
pub async fn import_runs(app: AppHandle) -> Result<Option<Imported>, Error> {
    with_store(app, |app, store| {
        let Some(place) = app.dialog().file().blocking_pick_file() else { return Ok(None) };
        let file = app.fs().open(place, OpenOptions::new().read(true).clone())?;
        store.import(&file, file.metadata().ok().map(|facts| facts.len())).map(Some)
    })
    .await
}
