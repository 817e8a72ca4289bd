use tauri::WebviewWindow;
use windows_sys::Win32::System::Power::{
    ES_CONTINUOUS, ES_SYSTEM_REQUIRED, SetThreadExecutionState,
};

/// The state belongs to the calling thread, which is always the main one.
pub fn keep_awake(_window: &WebviewWindow, awake: bool) {
    let need = if awake { ES_SYSTEM_REQUIRED } else { 0 };
    // SAFETY: it takes only flags.
    unsafe { SetThreadExecutionState(ES_CONTINUOUS | need) };
}
