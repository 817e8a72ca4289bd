//! The commands for the stored models, and for the hub that they come from.

use headroom_core::Error;
use headroom_core::library::{Catalogue, HubAccount, ModelRef, RemoteVariant, SearchHit, Storage};
use tauri::State;

use crate::shell::Shell;

#[tauri::command]
#[specta::specta]
pub fn catalogue() -> Catalogue {
    Catalogue::get().clone()
}

#[tauri::command]
#[specta::specta]
pub async fn storage(shell: State<'_, Shell>) -> Result<Storage, Error> {
    Ok(shell.library()?.storage())
}

/// Gives the bytes freed.
#[tauri::command]
#[specta::specta]
pub async fn remove_model(shell: State<'_, Shell>, name: String) -> Result<u64, Error> {
    Ok(shell.library()?.remove(&name.as_str().into()).await?)
}

#[tauri::command(async)]
#[specta::specta]
pub fn hub_account(shell: State<'_, Shell>) -> Result<HubAccount, Error> {
    Ok(shell.library()?.account()?)
}

/// With no `token`, the saved one stays for as long as its hub does. An empty one removes it.
#[tauri::command(async)]
#[specta::specta]
pub fn set_hub_account(
    shell: State<'_, Shell>,
    endpoint: String,
    token: Option<String>,
) -> Result<(), Error> {
    Ok(shell.library()?.set_account(&endpoint, token.as_deref())?)
}

#[tauri::command]
#[specta::specta]
pub async fn search_hub(shell: State<'_, Shell>, words: String) -> Result<Vec<SearchHit>, Error> {
    Ok(shell.library()?.search(&words).await?)
}

/// `repo` is a name, or the address of a page or file on the hub.
#[tauri::command]
#[specta::specta]
pub async fn hub_variants(
    shell: State<'_, Shell>,
    repo: String,
) -> Result<Vec<RemoteVariant>, Error> {
    Ok(shell.library()?.variants(&ModelRef::from(repo.as_str()).on_hub()?).await?)
}

/// On a phone's metered connection, whatever would download a model fails with the code `metered`
/// and a message that gives the size. If the user agrees, call this and then that command again.
/// A study that `watch_study` shows as stopped goes on with `resume_study`.
#[tauri::command]
#[specta::specta]
pub fn allow_metered(shell: State<'_, Shell>) -> Result<(), Error> {
    shell.library().map(|library| library.allow_metered())
}
