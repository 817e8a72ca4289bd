//! The library's commands. The page never names a file to read: paths come from the system's
//! picker, from a drop on the window, or from other apps' folders.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use headroom_core::library::{
    Catalogue, Download, Downloads, FoundModel, HubAccount, ImportMode, ImportReport, ImportSource,
    Library, ModelRef, RemoteVariant, SearchHit, Storage, find_in_other_apps,
};
use headroom_core::{Error, Headroom, Progress};
use tauri::ipc::Channel;
use tauri::{AppHandle, DragDropEvent, Manager, State, Window, WindowEvent};
use tauri_plugin_dialog::DialogExt;
use tauri_plugin_fs::{FilePath, FsExt, OpenOptions};

use crate::jobs::{Latest, Watcher, blocking, monitor};

pub struct Shelves {
    opened: Result<(Library, Downloads), Error>,
    import: Latest,
    watcher: Watcher,
    page: Mutex<Page>,
}

/// Each of these replaces the one before it, which a reloaded page could no longer see.
#[derive(Default)]
struct Page {
    on_drop: Option<Channel<u32>>,
    dropped: Vec<PathBuf>,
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

impl Shelves {
    pub fn new(core: &Result<Headroom, Error>) -> Self {
        let library = core.clone().map(|core| core.library().clone());
        let opened = library.map(|library| (library.clone(), Downloads::new(library)));
        Self {
            opened,
            import: Latest::default(),
            watcher: Watcher::default(),
            page: Mutex::default(),
        }
    }

    fn library(&self) -> Result<Library, Error> {
        Ok(self.opened.clone()?.0)
    }

    fn downloads(&self) -> Result<Downloads, Error> {
        Ok(self.opened.clone()?.1)
    }

    fn page(&self) -> MutexGuard<'_, Page> {
        self.page.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn on_window_event(window: &Window, event: &WindowEvent) {
    if let WindowEvent::DragDrop(DragDropEvent::Drop { paths, .. }) = event
        && let Some(shelves) = window.try_state::<Shelves>()
    {
        let mut page = shelves.page();
        page.dropped.clone_from(paths);
        let _ = page.on_drop.as_ref().map(|channel| channel.send(paths.len() as u32));
    }
}

#[tauri::command]
#[specta::specta]
pub fn catalogue() -> Catalogue {
    Catalogue::get().clone()
}

#[tauri::command]
#[specta::specta]
pub async fn storage(shelves: State<'_, Shelves>) -> Result<Storage, Error> {
    Ok(shelves.library()?.storage())
}

#[tauri::command(async)]
#[specta::specta]
pub fn hub_account(shelves: State<'_, Shelves>) -> Result<HubAccount, Error> {
    Ok(shelves.library()?.account()?)
}

/// With no `token`, the saved one stays for as long as its hub does. An empty one removes it.
#[tauri::command(async)]
#[specta::specta]
pub fn set_hub_account(
    shelves: State<'_, Shelves>,
    endpoint: String,
    token: Option<String>,
) -> Result<(), Error> {
    Ok(shelves.library()?.set_account(&endpoint, token.as_deref())?)
}

#[tauri::command]
#[specta::specta]
pub async fn search_hub(
    shelves: State<'_, Shelves>,
    words: String,
) -> Result<Vec<SearchHit>, Error> {
    Ok(shelves.library()?.search(&words).await?)
}

/// `repo` is a name, or the address of a page or file on the hub.
#[tauri::command]
#[specta::specta]
pub async fn hub_variants(
    shelves: State<'_, Shelves>,
    repo: String,
) -> Result<Vec<RemoteVariant>, Error> {
    Ok(shelves.library()?.variants(&ModelRef::from(repo.as_str()).on_hub()?).await?)
}

/// Sends the queue now, and after each change.
#[tauri::command]
#[specta::specta]
pub fn watch_downloads(
    shelves: State<'_, Shelves>,
    on_change: Channel<Vec<Download>>,
) -> Result<(), Error> {
    shelves.watcher.start(shelves.downloads()?.follow(move |list| _ = on_change.send(list)));
    Ok(())
}

/// Also resumes a paused download, and tries a failed one again.
#[tauri::command]
#[specta::specta]
pub async fn add_download(shelves: State<'_, Shelves>, name: String) -> Result<(), Error> {
    Ok(shelves.downloads()?.add(&name)?)
}

/// On a phone's metered connection, whatever would download a model fails with the code `metered`
/// and a message that gives the size. If the user agrees, call this and then that command again.
/// A study that `watch_study` shows as stopped goes on with `resume_study`.
#[tauri::command]
#[specta::specta]
pub fn allow_metered(shelves: State<'_, Shelves>) -> Result<(), Error> {
    shelves.library().map(|library| library.allow_metered())
}

#[tauri::command]
#[specta::specta]
pub fn pause_download(shelves: State<'_, Shelves>, name: String) -> Result<(), Error> {
    shelves.downloads().map(|downloads| downloads.pause(&name))
}

/// Takes it off the queue and deletes what is unfinished.
#[tauri::command]
#[specta::specta]
pub async fn cancel_download(shelves: State<'_, Shelves>, name: String) -> Result<(), Error> {
    Ok(shelves.downloads()?.cancel(&name).await?)
}

/// Gives the bytes freed.
#[tauri::command]
#[specta::specta]
pub async fn remove_model(shelves: State<'_, Shelves>, name: String) -> Result<u64, Error> {
    Ok(shelves.library()?.remove(&name.as_str().into()).await?)
}

#[tauri::command]
#[specta::specta]
pub async fn models_in_other_apps() -> Vec<FoundModel> {
    find_in_other_apps().await
}

/// Sends the number of files and folders in each drop on the window.
#[tauri::command]
#[specta::specta]
pub fn watch_drops(shelves: State<'_, Shelves>, on_drop: Channel<u32>) {
    shelves.page().on_drop = Some(on_drop);
}

/// The report is empty if the user closes the picker.
#[tauri::command]
#[specta::specta]
pub async fn import_models(
    app: AppHandle,
    shelves: State<'_, Shelves>,
    from: ImportFrom,
    mode: ImportMode,
    on_progress: Channel<Progress>,
) -> Result<ImportReport, Error> {
    let at = |paths: Vec<PathBuf>| paths.into_iter().map(ImportSource::Path).collect();
    let sources = match from {
        ImportFrom::Drop => at(std::mem::take(&mut shelves.page().dropped)),
        ImportFrom::OtherApps { paths } => {
            let found = find_in_other_apps().await.into_iter().map(|model| model.path);
            at(found.filter(|path| paths.contains(path)).collect())
        }
        picked => blocking(move || pick(&app, &picked)).await?,
    };
    let monitor = shelves.import.start(monitor(on_progress));
    Ok(shelves.library()?.import(sources, mode, &monitor).await?)
}

#[tauri::command]
#[specta::specta]
pub fn cancel_import(shelves: State<'_, Shelves>) {
    shelves.import.cancel();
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
