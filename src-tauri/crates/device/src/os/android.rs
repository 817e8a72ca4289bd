use jni::errors::Result;
use jni::objects::JObject;
use jni::{JNIEnv, JavaVM};

use super::Machine;
use crate::{Allowance, Death, Thermal, Vitals};

pub fn machine() -> Machine {
    Machine::portable()
}

/// What is available before Android starts killing. The Java heap class says nothing of native memory.
pub fn allowances() -> Vec<Allowance> {
    let reported = with_service("activity", |java, manager| {
        let info = java.new_object("android/app/ActivityManager$MemoryInfo", "()V", &[])?;
        let signature = "(Landroid/app/ActivityManager$MemoryInfo;)V";
        java.call_method(manager, "getMemoryInfo", signature, &[(&info).into()])?;
        let mut field = |name| java.get_field(&info, name, "J")?.j();
        Ok((field("availMem")? - field("threshold")?).max(0) as u64)
    });
    let available = reported.or_else(|| Some(crate::memory::system()?.available_memory()));
    available.map(Allowance::of_system).into_iter().collect()
}

pub fn vitals() -> Vitals {
    // The method is missing before API level 29.
    let status = with_service("power", |java, manager| {
        java.call_method(manager, "getCurrentThermalStatus", "()I", &[])?.i()
    });
    Vitals {
        thermal: status.and_then(Thermal::of_android),
        low_power: flag("power", "isPowerSaveMode"),
        on_battery: flag("batterymanager", "isCharging").map(|charging| !charging),
    }
}

pub fn is_metered() -> Option<bool> {
    flag("connectivity", "isActiveNetworkMetered")
}

/// The method is missing before API level 30, and `get` throws if the process is not on record.
pub fn death(process: u32) -> Option<Death> {
    let (reason, importance) = with_service("activity", |java, manager| {
        let (own_package, signature) = (JObject::null(), "(Ljava/lang/String;II)Ljava/util/List;");
        let newest = [(&own_package).into(), (process as i32).into(), 1.into()];
        let exits =
            java.call_method(manager, "getHistoricalProcessExitReasons", signature, &newest)?;
        let exit =
            java.call_method(exits.l()?, "get", "(I)Ljava/lang/Object;", &[0.into()])?.l()?;
        let mut number = |method| java.call_method(&exit, method, "()I", &[])?.i();
        Ok((number("getReason")?, number("getImportance")?))
    })?;
    Death::of_android(reason, importance)
}

fn flag(service: &str, method: &str) -> Option<bool> {
    with_service(service, |java, manager| java.call_method(manager, method, "()Z", &[])?.z())
}

fn with_service<T>(name: &str, ask: impl FnOnce(&mut JNIEnv, &JObject) -> Result<T>) -> Option<T> {
    // It panics in a process that has no activity, such as the command line under adb.
    let android = std::panic::catch_unwind(ndk_context::android_context).ok()?;
    // SAFETY: the window's start-up stored the process's VM and a global reference to its context.
    let (vm, context) = unsafe {
        (JavaVM::from_raw(android.vm().cast()).ok()?, JObject::from_raw(android.context().cast()))
    };
    let mut java = vm.attach_current_thread().ok()?;
    let answer = java.with_local_frame(8, |java| {
        let (name, signature) = (java.new_string(name)?, "(Ljava/lang/String;)Ljava/lang/Object;");
        let manager = java.call_method(&context, "getSystemService", signature, &[(&name).into()]);
        ask(java, &manager?.l()?)
    });
    java.exception_clear().ok()?;
    answer.ok()
}
