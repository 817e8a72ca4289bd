//! What a version 2 control group and those above it leave to this process.
//!
//! sysinfo reads only the process's own use against the tightest limit. That misses what others
//! take of a limit that they share, as in a pod, and any limit above a group with no controller.

use std::fs::read_to_string;
use std::path::Path;

use crate::{Allowance, Bound};

/// `membership` is the text of `/proc/self/cgroup`, and `root` is where the groups are mounted.
pub(crate) fn allowance(root: &Path, membership: &str) -> Option<Allowance> {
    let own = root.join(membership.lines().find_map(|line| line.strip_prefix("0::/"))?);
    own.ancestors().take_while(|group| group.starts_with(root)).filter_map(left_in).min()
}

fn left_in(group: &Path) -> Option<Allowance> {
    let text = |name| read_to_string(group.join(name)).ok();
    // Past `memory.high` a process is not killed, but it all but stops. No limit reads "max".
    let limits = ["memory.max", "memory.high"].map(|name| text(name)?.trim().parse::<u64>().ok());
    let limit = limits.into_iter().flatten().min()?;
    // Cached files give way, unless they live in memory.
    let stays = |line: &str| match line.split_once(' ')? {
        ("anon" | "shmem", bytes) => bytes.parse::<u64>().ok(),
        _ => None,
    };
    let used = text("memory.stat")?.lines().filter_map(stays).sum();
    Some(Allowance { bytes: limit.saturating_sub(used), bound: Bound::Container(limit) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::MIB;

    #[test]
    fn the_tightest_group_on_the_way_up_counts_with_all_that_it_holds() {
        let root = tempfile::tempdir().unwrap();
        let group = |name: &str, max: &str, high: &str, anon_mib: u64| {
            let (anon, shmem) = (anon_mib * MIB, 2 * MIB);
            let stat = format!("anon {anon}\nfile 900000000\nshmem {shmem}\nanon_thp 4194304");
            let folder = root.path().join(name);
            std::fs::create_dir_all(&folder).unwrap();
            for (file, text) in [("memory.max", max), ("memory.high", high), ("memory.stat", &stat)]
            {
                std::fs::write(folder.join(file), format!("{text}\n")).unwrap();
            }
        };
        let left = |membership| {
            let Allowance { bytes, bound } = allowance(root.path(), membership)?;
            let Bound::Container(limit) = bound else { return None };
            Some((bytes / MIB, limit / MIB))
        };
        group("user.slice", "max", "max", 500);
        group("user.slice/run.scope", "1073741824", "max", 98);
        group("user.slice/slow.scope", "1073741824", "536870912", 10);
        group("pod", "2147483648", "max", 1798);
        group("pod/container", "1073741824", "max", 10);
        assert_eq!([left("0::/user.slice\n"), left("0::/\n"), left("4:memory:/pod\n")], [None; 3]);
        assert_eq!(left("0::/user.slice/run.scope\n"), Some((924, 1024)));
        assert_eq!(left("1:cpu:/\n0::/user.slice/run.scope/no-controller\n"), Some((924, 1024)));
        assert_eq!(left("0::/user.slice/slow.scope\n"), Some((500, 512)));
        assert_eq!(left("0::/pod/container\n"), Some((248, 2048)));
        // A container sees its own group as the root.
        group("", "314572800", "max", 4);
        assert_eq!(left("0::/\n"), Some((294, 300)));
    }
}
