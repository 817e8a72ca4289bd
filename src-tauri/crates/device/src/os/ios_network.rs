use std::sync::mpsc;
use std::time::Duration;

use block2::{DynBlock, RcBlock};
use dispatch2::DispatchQueue;
use objc2::rc::Retained;
use objc2::runtime::NSObject;

#[link(name = "Network", kind = "framework")]
unsafe extern "C" {
    fn nw_path_monitor_create() -> *mut NSObject;
    fn nw_path_monitor_set_queue(monitor: &NSObject, queue: &DispatchQueue);
    fn nw_path_monitor_set_update_handler(
        monitor: &NSObject,
        handler: &DynBlock<dyn Fn(*mut NSObject)>,
    );
    fn nw_path_monitor_start(monitor: &NSObject);
    fn nw_path_monitor_cancel(monitor: &NSObject);
    fn nw_path_is_expensive(path: *mut NSObject) -> bool;
    fn nw_path_is_constrained(path: *mut NSObject) -> bool;
}

/// A monitor reports the present path as soon as it starts.
pub fn is_metered() -> Option<bool> {
    let (sender, answers) = mpsc::channel();
    let handler = RcBlock::new(move |path: *mut NSObject| {
        // SAFETY: the monitor passes a path that lives for this call.
        sender.send(unsafe { nw_path_is_expensive(path) || nw_path_is_constrained(path) }).ok();
    });
    let queue = DispatchQueue::new("headroom.network", None);
    // SAFETY: the new monitor is ours to release, and it keeps its own hold on the queue and on the
    // handler, which may be called from any thread.
    unsafe {
        let monitor = Retained::from_raw(nw_path_monitor_create())?;
        nw_path_monitor_set_queue(&monitor, &queue);
        nw_path_monitor_set_update_handler(&monitor, &handler);
        nw_path_monitor_start(&monitor);
        let answer = answers.recv_timeout(Duration::from_secs(1));
        nw_path_monitor_cancel(&monitor);
        answer.ok()
    }
}
