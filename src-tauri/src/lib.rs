//! The window: it hands the page's commands to the core, and the core's progress to the page.

mod commands;
mod device;
mod jobs;
mod library;
mod lifecycle;
mod replies;
mod results;
mod save;
mod study;

use headroom_core::{ChatSettings, Error, ErrorCode, Headroom, STARTER_MODEL};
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
            library::watch_downloads,
            library::add_download,
            library::allow_metered,
            library::pause_download,
            library::cancel_download,
            library::remove_model,
            library::models_in_other_apps,
            library::watch_drops,
            library::import_models,
            library::cancel_import,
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
            commands::device_card,
            study::plan_study,
            study::start_study,
            study::resume_study,
            study::pause_study,
            study::cancel_study,
            study::watch_study
        ])
        .constant("STARTER_MODEL", STARTER_MODEL)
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
        .on_window_event(library::on_window_event)
        .invoke_handler(api().invoke_handler())
        .setup(|app| {
            app.manage(replies::Replies::default());
            let core = open_core(app);
            if let Ok(core) = &core {
                lifecycle::start(app, core);
            }
            app.manage(library::Shelves::new(&core));
            app.manage(study::Studies::default());
            app.manage(commands::Shell::new(core));
            Ok(())
        })
        .build(tauri::generate_context!())
        .expect("the window could not be opened")
        .run(|app, event| {
            if let RunEvent::Exit = event {
                app.state::<replies::Replies>().stop();
                app.state::<study::Studies>().stop();
                app.state::<commands::Shell>().close();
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
