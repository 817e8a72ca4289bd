//! The results' commands. The page never names a file: the system's dialogs do.

use headroom_core::Error;
use headroom_core::results::{
    Chart, Comparison, ExportFormat, Filter, Imported, Measured, PageRequest, Run, RunPage, Store,
    word,
};
use tauri::{AppHandle, Manager};
use tauri_plugin_dialog::DialogExt;
use tauri_plugin_fs::{FsExt, OpenOptions};

use crate::jobs::blocking;
use crate::save::save_as;
use crate::shell::Shell;

/// The store and the dialogs both block.
async fn with_store<T: Send + 'static>(
    app: AppHandle,
    job: impl FnOnce(&AppHandle, Store) -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let store = app.state::<Shell>().core()?.results();
    blocking(move || job(&app, store)).await
}

#[tauri::command]
#[specta::specta]
pub async fn list_runs(
    app: AppHandle,
    filter: Filter,
    request: PageRequest,
) -> Result<RunPage, Error> {
    with_store(app, move |_, store| store.page(&filter, request)).await
}

#[tauri::command]
#[specta::specta]
pub async fn chart_runs(
    app: AppHandle,
    filter: Filter,
    comparison: Comparison,
    subject: Option<String>,
) -> Result<Chart, Error> {
    with_store(app, move |_, store| store.chart(&filter, comparison, subject)).await
}

/// What this device measured on the GPU of that name, or else on its CPU.
#[tauri::command]
#[specta::specta]
pub async fn measured_speeds(app: AppHandle, gpu: Option<String>) -> Result<Vec<Measured>, Error> {
    with_store(app, move |_, store| store.measured(gpu.as_deref())).await
}

#[tauri::command]
#[specta::specta]
pub async fn runs_as_markdown(app: AppHandle, filter: Filter) -> Result<String, Error> {
    with_store(app, move |_, store| {
        let mut table = Vec::new();
        store.export(&filter, ExportFormat::Md, &mut table)??;
        Ok(String::from_utf8_lossy(&table).into_owned())
    })
    .await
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
    let core = app.state::<Shell>().core()?;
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
        let name = format!("headroom-results.{}", word(format));
        save_as(app, &name, |file| Ok(store.export(&filter, format, file)??))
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
