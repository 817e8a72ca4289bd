//! Asks the desktop's portal. GTK's own request needs an application id, with which a second
//! Headroom would not open.

use std::cell::Cell;

use gtk::gio::{self, BusType, DBusCallFlags};
use gtk::glib::variant::{ObjectPath, ToVariant};
use gtk::glib::{self, JoinHandle, Variant, VariantDict};
use tauri::WebviewWindow;

const SUSPEND: u32 = 4;

thread_local! {
    /// The latest change, which gives the request that stands after it.
    static CHANGE: Cell<Option<JoinHandle<Option<ObjectPath>>>> = const { Cell::new(None) };
}

pub fn keep_awake(_window: &WebviewWindow, awake: bool) {
    let before = CHANGE.take();
    CHANGE.set(Some(glib::spawn_future_local(async move {
        if let Some(before) = before
            && let Ok(Some(request)) = before.await
        {
            ask(&request, "Request", "Close", ().to_variant()).await;
        }
        if awake { inhibit().await } else { None }
    })));
}

async fn inhibit() -> Option<ObjectPath> {
    let options = VariantDict::new(None);
    options.insert("reason", "A study is running");
    let arguments =
        Variant::tuple_from_iter(["".to_variant(), SUSPEND.to_variant(), options.end()]);
    let reply = ask("/org/freedesktop/portal/desktop", "Inhibit", "Inhibit", arguments).await?;
    reply.try_child_get(0).ok()?
}

/// Gives `None` on a desktop that has no portal, which then sleeps as it would.
async fn ask(object: &str, interface: &str, method: &str, arguments: Variant) -> Option<Variant> {
    let bus = gio::bus_get_future(BusType::Session).await.ok()?;
    let (portal, flags) = (Some("org.freedesktop.portal.Desktop"), DBusCallFlags::NONE);
    let interface = format!("org.freedesktop.portal.{interface}");
    let call =
        bus.call_future(portal, object, &interface, method, Some(&arguments), None, flags, -1);
    call.await.inspect_err(|error| tracing::warn!(%error, method, "the portal refused")).ok()
}
