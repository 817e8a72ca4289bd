use std::cell::Cell;

use gtk::ApplicationInhibitFlags;
use gtk::prelude::{GtkApplicationExt, GtkWindowExt};
use tauri::WebviewWindow;

thread_local! {
    /// GTK gives 0 where the desktop has nobody to ask.
    static COOKIE: Cell<u32> = const { Cell::new(0) };
}

pub fn keep_awake(window: &WebviewWindow, awake: bool) {
    let Ok(window) = window.gtk_window() else { return };
    let Some(app) = window.application() else { return };
    if let cookie @ 1.. = COOKIE.take() {
        app.uninhibit(cookie);
    }
    if awake {
        let reason = Some("A study is running");
        COOKIE.set(app.inhibit(Some(&window), ApplicationInhibitFlags::SUSPEND, reason));
    }
}
