//! Ties the core to the app's life on each platform. The files for each only pass events and settings on.

#[cfg(target_vendor = "apple")]
mod backups;
#[cfg(mobile)]
mod phone;
#[cfg_attr(target_os = "android", path = "android.rs")]
#[cfg_attr(target_os = "ios", path = "ios.rs")]
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod this;

use headroom_core::Headroom;
use tauri::{App, Manager};

pub fn start(app: &App, core: &Headroom) {
    #[cfg(target_vendor = "apple")]
    for folder in [core.library().folder(), core.library().private_folder()] {
        backups::exclude(&folder);
    }
    let Some(window) = app.get_webview_window("main") else { return };
    #[cfg(mobile)]
    this::listen(&window, phone::Phone::new(app, core));

    let keep_awake = move |awake| {
        let same = window.clone();
        // It fails only once the window is gone, which lets the device sleep too.
        window.run_on_main_thread(move || this::keep_awake(&same, awake)).ok();
    };
    let core = core.clone();
    tauri::async_runtime::spawn(async move { core.follow_work(keep_awake).await });
}
