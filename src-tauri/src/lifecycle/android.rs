use std::sync::OnceLock;

use jni::objects::JObject;
use jni::{EnvUnowned, JavaVM};
use tauri::{WebviewWindow, WindowEvent};

use super::phone::Phone;

static PHONE: OnceLock<Phone> = OnceLock::new();

pub fn listen(window: &WebviewWindow, phone: Phone) {
    if let Err(error) = trust_system_certificates() {
        tracing::error!(%error, "certificates can't be checked, so downloads will fail");
    }
    let phone = PHONE.get_or_init(|| phone);
    window.on_window_event(move |event| match event {
        WindowEvent::Suspended => phone.set_in_background(true),
        WindowEvent::Resumed => phone.set_in_background(false),
        _ => {}
    });
}

/// MainActivity.kt calls it, since Tauri passes no memory warning on.
#[unsafe(no_mangle)]
extern "system" fn Java_app_headroom_desktop_MainActivity_freeMemory(_: EnvUnowned, _: JObject) {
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

/// rustls asks Android about each certificate, and can't until it has the app's context.
fn trust_system_certificates() -> jni::errors::Result<()> {
    let android = ndk_context::android_context();
    // SAFETY: the activity's start-up stored the process's VM.
    let vm = unsafe { JavaVM::from_raw(android.vm().cast()) };
    vm.attach_current_thread(|java| {
        // SAFETY: it stored a global reference to the context too, which a `JObject` never deletes.
        let context = unsafe { JObject::from_raw(java, android.context().cast()) };
        rustls_platform_verifier::android::init_with_env(java, context)
    })
}
