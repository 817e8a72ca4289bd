//! The commands that import models. The page never names a file to read: paths come from the
//! system's picker, from a drop on the window, or from other apps' folders.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use headroom_core::library::{
    FoundModel, ImportMode, ImportReport, ImportSource, find_in_other_apps,
};
use headroom_core::{Error, Progress};
use tauri::ipc::Channel;
use tauri::{AppHandle, DragDropEvent, Manager, State, Window, WindowEvent};
use tauri_plugin_dialog::DialogExt;
use tauri_plugin_fs::{FilePath, FsExt, OpenOptions};

use crate::jobs::{Latest, blocking, monitor};
use crate::shell::Shell;

#[derive(Default)]
pub struct Imports {
    latest: Latest,
    page: Mutex<Page>,
}

/// Each of these replaces the one before it, which a reloaded page could no longer see.
#[derive(Default)]
struct Page {
    on_drop: Option<Channel<u32>>,
    dropped: Vec<PathBuf>,
}

impl Imports {
    fn page(&self) -> MutexGuard<'_, Page> {
        self.page.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(serde::Deserialize, specta::Type)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ImportFrom {
    /// Opens the system's picker. A split model needs all its shards picked on a phone.
    Files,
    /// Opens the system's folder picker, which only desktops have.
    Folder,
    /// What was last dropped on the window.
    Drop,
    /// These, of the paths that `models_in_other_apps` gives.
    OtherApps { paths: Vec<PathBuf> },
}

pub fn on_window_event(window: &Window, event: &WindowEvent) {
    if let WindowEvent::DragDrop(DragDropEvent::Drop { paths, .. }) = event
        && let Some(imports) = window.try_state::<Imports>()
    {
        let mut page = imports.page();
        page.dropped.clone_from(paths);
        let _ = page.on_drop.as_ref().map(|channel| channel.send(paths.len() as u32));
    }
}

#[tauri::command]
#[specta::specta]
pub async fn models_in_other_apps() -> Vec<FoundModel> {
    find_in_other_apps().await
}

/// Sends the number of files and folders in each drop on the window.
#[tauri::command]
#[specta::specta]
pub fn watch_drops(imports: State<'_, Imports>, on_drop: Channel<u32>) {
    imports.page().on_drop = Some(on_drop);
}

/// The report is empty if the user closes the picker.
#[tauri::command]
#[specta::specta]
pub async fn import_models(
    app: AppHandle,
    shell: State<'_, Shell>,
    imports: State<'_, Imports>,
    from: ImportFrom,
    mode: ImportMode,
    on_progress: Channel<Progress>,
) -> Result<ImportReport, Error> {
    let at = |paths: Vec<PathBuf>| paths.into_iter().map(ImportSource::Path).collect();
    let sources = match from {
        ImportFrom::Drop => at(std::mem::take(&mut imports.page().dropped)),
        ImportFrom::OtherApps { paths } => {
            let found = find_in_other_apps().await.into_iter().map(|model| model.path);
            at(found.filter(|path| paths.contains(path)).collect())
        }
        picked => blocking(move || pick(&app, &picked)).await?,
    };
    let monitor = imports.latest.start(monitor(on_progress));
    Ok(shell.library()?.import(sources, mode, &monitor).await?)
}

#[tauri::command]
#[specta::specta]
pub fn cancel_import(imports: State<'_, Imports>) {
    imports.latest.cancel();
}

fn pick(app: &AppHandle, from: &ImportFrom) -> Result<Vec<ImportSource>, Error> {
    let dialog = app.dialog().file();
    let picked = match from {
        #[cfg(desktop)]
        ImportFrom::Folder => dialog.blocking_pick_folders(),
        // Phones filter by media type, and GGUF has none.
        _ if cfg!(mobile) => dialog.blocking_pick_files(),
        _ => dialog.add_filter("GGUF models", &["gguf"]).blocking_pick_files(),
    };
    picked.into_iter().flatten().map(|file| source(app, file)).collect()
}

/// An Android content URI or an iOS security-scoped file can be opened only through the plugin.
fn source(app: &AppHandle, picked: FilePath) -> Result<ImportSource, Error> {
    if let FilePath::Path(path) = picked {
        return Ok(ImportSource::Path(path));
    }
    let place = picked.clone().into_path().map(|path| path.to_string_lossy().into_owned());
    let name = app.path().file_name(&place.unwrap_or(picked.to_string())).unwrap_or_default();
    let file = app.fs().open(picked, OpenOptions::new().read(true).clone());
    Ok(ImportSource::Opened { file: file.map_err(|error| Error::from(error).about(&name))?, name })
}
