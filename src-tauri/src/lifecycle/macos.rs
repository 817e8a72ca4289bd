use std::cell::Cell;

use objc2::rc::Retained;
use objc2::runtime::{NSObjectProtocol, ProtocolObject};
use objc2_foundation::{NSActivityOptions, NSProcessInfo, ns_string};
use tauri::WebviewWindow;

thread_local! {
    static ACTIVITY: Cell<Option<Retained<ProtocolObject<dyn NSObjectProtocol>>>> =
        const { Cell::new(None) };
}

/// It also holds off App Nap, which would slow a study whose window is hidden.
pub fn keep_awake(_window: &WebviewWindow, awake: bool) {
    let (process, reason) = (NSProcessInfo::processInfo(), ns_string!("A study is running"));
    let begin =
        || process.beginActivityWithOptions_reason(NSActivityOptions::UserInitiated, reason);
    if let Some(earlier) = ACTIVITY.replace(awake.then(begin)) {
        // SAFETY: it is an activity that this process began.
        unsafe { process.endActivity(&earlier) };
    }
}
