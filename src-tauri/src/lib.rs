//! The window: it hands the page's commands to the core, and the core's progress to the page.

mod device;
mod downloads;
mod imports;
mod jobs;
mod library;
mod lifecycle;
mod replies;
mod results;
mod save;
mod shell;
mod study;

use headroom_core::{ChatSettings, Error, ErrorCode, Headroom};
use tauri::{App, Manager, RunEvent, Wry};
use tauri_specta::{Builder, collect_commands};

/// All that the page can call, and the source of ui/src/bindings.ts.
pub fn api() -> Builder<Wry> {
    Builder::new()
        .commands(collect_commands![
            replies::converse,
            replies::conversations,
            replies::conversation,
            replies::delete_conversation,
            replies::stop_reply,
            replies::close_chat,
            replies::read_prompts,
            replies::run_batch,
            replies::cancel_batch,
            library::catalogue,
            library::storage,
            library::hub_account,
            library::set_hub_account,
            library::search_hub,
            library::hub_variants,
            library::allow_metered,
            library::remove_model,
            downloads::watch_downloads,
            downloads::add_download,
            downloads::pause_download,
            downloads::cancel_download,
            imports::models_in_other_apps,
            imports::watch_drops,
            imports::import_models,
            imports::cancel_import,
            results::list_runs,
            results::chart_runs,
            results::measured_speeds,
            results::runs_as_markdown,
            results::read_runs,
            results::delete_runs,
            results::damaged_results,
            results::export_runs,
            results::import_runs,
            device::capacity,
            device::vitals,
            device::model_verdicts,
            device::fit_model,
            device::preferences,
            device::set_preferences,
            device::forget_rates,
            device::export_diagnostics,
            device::device_card,
            study::plan_study,
            study::start_study,
            study::resume_study,
            study::pause_study,
            study::cancel_study,
            study::watch_study
        ])
        .constant("CHAT_DEFAULTS", ChatSettings::default())
        // Counts of bytes and weights stay far below 2^53.
        .dangerously_cast_bigints_to_number()
        .disable_serde_phases()
}

#[cfg_attr(mobile, tauri::mobile_entry_point)]
pub fn run() {
    tauri::Builder::default()
        .plugin(tauri_plugin_fs::init())
        .plugin(tauri_plugin_dialog::init())
        .on_window_event(imports::on_window_event)
        .invoke_handler(api().invoke_handler())
        .setup(|app| {
            app.manage(replies::Replies::default());
            app.manage(imports::Imports::default());
            app.manage(study::Studies::default());
            let shell = shell::Shell(open_core(app));
            if let Ok(core) = shell.core() {
                lifecycle::start(app, &core);
            }
            app.manage(downloads::Queue::new(&shell));
            app.manage(shell);
            Ok(())
        })
        .build(tauri::generate_context!())
        .expect("the window could not be opened")
        .run(|app, event| {
            if let RunEvent::Exit = event {
                app.state::<replies::Replies>().stop();
                app.state::<study::Studies>().stop();
                app.state::<shell::Shell>().close();
            }
        });
}

fn open_core(app: &App) -> Result<Headroom, Error> {
    if cfg!(desktop) {
        return Headroom::open();
    }
    // Only the platform knows where a phone keeps an app's files.
    let home = app.path().app_local_data_dir();
    Headroom::at(home.map_err(|error| Error::new(ErrorCode::Storage, error))?)
}
