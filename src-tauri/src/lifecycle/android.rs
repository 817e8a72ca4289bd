use std::ffi::c_void;
use std::sync::OnceLock;

use tauri::{WebviewWindow, WindowEvent};

use super::phone::Phone;

static PHONE: OnceLock<Phone> = OnceLock::new();

pub fn listen(window: &WebviewWindow, phone: Phone) {
    let phone = PHONE.get_or_init(|| phone);
    window.on_window_event(move |event| match event {
        WindowEvent::Suspended => phone.set_in_background(true),
        WindowEvent::Resumed => phone.set_in_background(false),
        _ => {}
    });
}

/// MainActivity.kt calls it, since Tauri passes no memory warning on.
#[unsafe(no_mangle)]
extern "system" fn Java_app_headroom_desktop_MainActivity_freeMemory(
    _: *mut c_void,
    _: *mut c_void,
) {
    PHONE.get().inspect(|phone| phone.free_memory());
}

/// The view's flag needs no permission, and lapses while the app is off the screen.
pub fn keep_awake(window: &WebviewWindow, awake: bool) {
    let sent = window.with_webview(move |webview| {
        webview.jni_handle().exec(move |java, _activity, view| {
            if java.call_method(view, "setKeepScreenOn", "(Z)V", &[awake.into()]).is_err() {
                java.exception_clear().ok();
            }
        });
    });
    sent.ok();
}
