use block2::RcBlock;
use objc2::MainThreadMarker;
use objc2_foundation::{NSNotificationCenter, NSNotificationName};
use objc2_ui_kit::{
    UIApplication, UIApplicationDidBecomeActiveNotification,
    UIApplicationDidReceiveMemoryWarningNotification, UIApplicationWillResignActiveNotification,
};
use tauri::WebviewWindow;

use super::phone::Phone;

/// Tauri's own `Resumed` doesn't come when Control Centre closes, though `Suspended` came as it opened.
pub fn listen(_window: &WebviewWindow, phone: Phone) {
    // SAFETY: they are constants of UIKit.
    let (leaves, returns, warning) = unsafe {
        (
            UIApplicationWillResignActiveNotification,
            UIApplicationDidBecomeActiveNotification,
            UIApplicationDidReceiveMemoryWarningNotification,
        )
    };
    observe(leaves, phone.clone(), |phone| phone.set_in_background(true));
    observe(returns, phone.clone(), |phone| phone.set_in_background(false));
    observe(warning, phone, Phone::free_memory);
}

/// The centre keeps the observer for the rest of the process.
fn observe(name: &NSNotificationName, phone: Phone, react: fn(&Phone)) {
    let block = RcBlock::new(move |_| react(&phone));
    let centre = NSNotificationCenter::defaultCenter();
    // SAFETY: what the block holds may be used from any thread.
    unsafe { centre.addObserverForName_object_queue_usingBlock(Some(name), None, None, &block) };
}

pub fn keep_awake(_window: &WebviewWindow, awake: bool) {
    if let Some(main_thread) = MainThreadMarker::new() {
        UIApplication::sharedApplication(main_thread).setIdleTimerDisabled(awake);
    }
}
