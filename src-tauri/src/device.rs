//! The commands that say what this device is, and what fits it.

use std::fs::File;
use std::io::Write;

use headroom_core::{
    Capacity, DeviceCard, Error, FitOptions, Listing, ModelFit, Preferences, Progress, Viewpoint,
    Vitals,
};
use tauri::ipc::Channel;
use tauri::{AppHandle, State};

use crate::jobs::{blocking, monitor};
use crate::save::save_as;
use crate::shell::{Shell, refuse_file};

#[tauri::command]
#[specta::specta]
pub async fn device_card(shell: State<'_, Shell>) -> Result<DeviceCard, Error> {
    shell.core()?.device_card().await
}

/// The first call on a desktop probes, which takes a few seconds.
#[tauri::command]
#[specta::specta]
pub async fn capacity(shell: State<'_, Shell>, viewpoint: Viewpoint) -> Result<Capacity, Error> {
    shell.core()?.capacity(&viewpoint).await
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
    shell.core()?.models(options, &viewpoint, &monitor(on_progress)).await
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
    shell.core()?.fit(&model, options, &viewpoint, &monitor(on_progress)).await
}

#[tauri::command(async)]
#[specta::specta]
pub fn preferences(shell: State<'_, Shell>) -> Result<Preferences, Error> {
    shell.core()?.preferences()
}

#[tauri::command(async)]
#[specta::specta]
pub fn set_preferences(shell: State<'_, Shell>, preferences: Preferences) -> Result<(), Error> {
    shell.core()?.set_preferences(preferences)
}

#[tauri::command(async)]
#[specta::specta]
pub fn forget_rates(shell: State<'_, Shell>) -> Result<(), Error> {
    shell.core()?.forget_rates()
}

/// Asks where to save, and returns null if the user declined.
#[tauri::command]
#[specta::specta]
pub async fn export_diagnostics(
    app: AppHandle,
    shell: State<'_, Shell>,
) -> Result<Option<bool>, Error> {
    let report = shell.core()?.diagnostics().await;
    let write = move |file: &mut File| Ok(file.write_all(report.as_bytes()).map(|()| true)?);
    blocking(move || save_as(&app, "headroom-diagnostics.json", write)).await
}
