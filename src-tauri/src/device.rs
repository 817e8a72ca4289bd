//! The commands that say what this device is, and what fits it.

use std::fs::File;
use std::io::Write;

use headroom_core::library::ModelRef;
use headroom_core::{
    Capacity, Error, ErrorCode, FitOptions, Listing, ModelFit, Preferences, Progress, Viewpoint,
    Vitals,
};
use tauri::ipc::Channel;
use tauri::{AppHandle, State};

use crate::commands::Shell;
use crate::jobs::{blocking, monitor};
use crate::save::save_as;

/// The page can't name a file.
pub fn refuse_file(model: &str) -> Result<(), Error> {
    if let ModelRef::Path(_) = ModelRef::from(model) {
        let fault = "this is no model of the library or the hub. Import the file first";
        return Err(Error::new(ErrorCode::InvalidRequest, fault));
    }
    Ok(())
}

/// The first call on a desktop probes, which takes a few seconds.
#[tauri::command]
#[specta::specta]
pub async fn capacity(shell: State<'_, Shell>, viewpoint: Viewpoint) -> Result<Capacity, Error> {
    shell.core.clone()?.capacity(&viewpoint).await
}

#[tauri::command(async)]
#[specta::specta]
pub fn vitals() -> Vitals {
    Vitals::read()
}

/// The catalogue and the library with their verdicts. It needs no network.
#[tauri::command]
#[specta::specta]
pub async fn model_verdicts(
    shell: State<'_, Shell>,
    options: FitOptions,
    viewpoint: Viewpoint,
    on_progress: Channel<Progress>,
) -> Result<Listing, Error> {
    shell.core.clone()?.models(options, &viewpoint, &monitor(on_progress)).await
}

/// The exact verdict for a model of the library or the hub. The page can't name a file.
#[tauri::command]
#[specta::specta]
pub async fn fit_model(
    shell: State<'_, Shell>,
    model: String,
    options: FitOptions,
    viewpoint: Viewpoint,
    on_progress: Channel<Progress>,
) -> Result<ModelFit, Error> {
    refuse_file(&model)?;
    shell.core.clone()?.fit(&model, options, &viewpoint, &monitor(on_progress)).await
}

#[tauri::command(async)]
#[specta::specta]
pub fn preferences(shell: State<'_, Shell>) -> Result<Preferences, Error> {
    shell.core.clone()?.preferences()
}

#[tauri::command(async)]
#[specta::specta]
pub fn set_preferences(shell: State<'_, Shell>, preferences: Preferences) -> Result<(), Error> {
    shell.core.clone()?.set_preferences(preferences)
}

#[tauri::command(async)]
#[specta::specta]
pub fn forget_rates(shell: State<'_, Shell>) -> Result<(), Error> {
    shell.core.clone()?.forget_rates()
}

/// Asks where to save, and returns null if the user declined.
#[tauri::command]
#[specta::specta]
pub async fn export_diagnostics(
    app: AppHandle,
    shell: State<'_, Shell>,
) -> Result<Option<bool>, Error> {
    let report = shell.core.clone()?.diagnostics().await;
    let write = move |file: &mut File| Ok(file.write_all(report.as_bytes()).map(|()| true)?);
    blocking(move || save_as(&app, "headroom-diagnostics.json", write)).await
}
