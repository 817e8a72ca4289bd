//! What the OS tells of the processes that it killed for memory.

use serde::{Deserialize, Serialize};

/// How an earlier launch ended, by the OS's own account.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Death {
    ForMemory,
    /// It was quit or updated, or it died in the background.
    Blameless,
}

impl Death {
    /// Only Android 11 and later say. iOS gives an app daily totals, macOS writes a report that only
    /// an administrator can read, and Windows refuses memory in place of killing.
    pub fn of(process: u32) -> Option<Self> {
        crate::os::death(process)
    }

    /// From an `ApplicationExitInfo`. A crash or a bare signal could be either, and some devices
    /// report a kill for memory as a signal.
    pub fn of_android(reason: i32, importance: i32) -> Option<Self> {
        const IMPORTANCE_VISIBLE: i32 = 200;
        const LOW_MEMORY: i32 = 3;
        const PERMISSION_CHANGE: i32 = 8;
        const USER_REQUESTED: i32 = 10;
        const USER_STOPPED: i32 = 11;
        const PACKAGE_STATE_CHANGE: i32 = 15;
        const PACKAGE_UPDATED: i32 = 16;
        match reason {
            _ if importance > IMPORTANCE_VISIBLE => Some(Self::Blameless),
            LOW_MEMORY => Some(Self::ForMemory),
            PERMISSION_CHANGE | USER_REQUESTED | USER_STOPPED | PACKAGE_STATE_CHANGE
            | PACKAGE_UPDATED => Some(Self::Blameless),
            _ => None,
        }
    }
}

/// The OS's count of them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MemoryKills {
    /// The count starts again with each.
    pub boot: String,
    pub count: u64,
}

impl MemoryKills {
    /// Only Linux keeps one.
    pub fn read() -> Option<Self> {
        let text = |path| std::fs::read_to_string(path).ok();
        let counters = text("/proc/vmstat")?;
        let count = counters.lines().find_map(|line| line.strip_prefix("oom_kill "))?;
        Some(Self { boot: text("/proc/sys/kernel/random/boot_id")?, count: count.parse().ok()? })
    }

    pub fn rose_since(&self, earlier: &Self) -> bool {
        self.boot == earlier.boot && self.count > earlier.count
    }
}

#[cfg(test)]
mod tests {
    use super::Death::{self, *};

    #[test]
    fn android_blames_memory_only_for_a_kill_on_screen() {
        let (foreground, visible, cached) = (100, 200, 400);
        let (signalled, low_memory, native_crash, swiped_away, updated) = (2, 3, 5, 10, 16);
        let reasons = [low_memory, signalled, native_crash, swiped_away, updated];
        let on_screen = [Some(ForMemory), None, None, Some(Blameless), Some(Blameless)];
        assert_eq!(reasons.map(|reason| Death::of_android(reason, foreground)), on_screen);
        assert_eq!(reasons.map(|reason| Death::of_android(reason, visible)), on_screen);
        assert_eq!(reasons.map(|reason| Death::of_android(reason, cached)), [Some(Blameless); 5]);
    }
}
