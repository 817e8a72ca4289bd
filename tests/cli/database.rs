//! The results' database when it is newer or damaged, or its disk is full or read-only.

use std::fs;

use headroom_core::results::Store;
use serde_json::json;

use crate::results::{DATABASE, V1_DATABASE, V1_EXPORT, as_version_1, exported, parsed};
use crate::sandbox::Sandbox;

#[test]
fn a_newer_database_is_left_alone() {
    let (sandbox, mut bytes) = (Sandbox::new(), V1_DATABASE.to_vec());
    // The last byte of SQLite's user_version.
    bytes[63] = 99;
    sandbox.write(DATABASE, &bytes);
    sandbox.write("file", V1_EXPORT);
    for line in ["results", "results import file", "results rm --all", "study --resume"] {
        sandbox.fail(line, &["newer Headroom"]);
    }
    assert!(fs::read(sandbox.path(DATABASE)).unwrap() == bytes);
}

fn damaged_at(place: usize, length: usize, byte: u8) -> (Sandbox, Vec<u8>) {
    let (sandbox, mut bytes) = (Sandbox::new(), V1_DATABASE.to_vec());
    bytes[place..][..length].fill(byte);
    sandbox.write(DATABASE, &bytes);
    (sandbox, bytes)
}

fn place_of(text: &str) -> usize {
    V1_DATABASE.windows(text.len()).position(|bytes| bytes == text.as_bytes()).unwrap()
}

#[test]
fn a_damaged_database_is_kept_and_the_runs_that_can_be_read_are_carried_over() {
    let (summary, record) = (place_of("\"speeds\":"), place_of("\"skipped_depths\":"));
    // The second page is the list of runs, which the records outlive. SQLite misses the rest.
    for (place, length, byte, line, survives) in [
        (4096, 4096, 0xff, "results", true),
        (summary, 1, 0, "results", true),
        (summary + 1, 1, 0xff, "results rm --all", true),
        (record, 1, 0, "results export", false),
        (0, 100, 7, "results", false),
    ] {
        let (sandbox, bytes) = damaged_at(place, length, byte);
        sandbox.fail(line, &["damaged", "kept as"]);
        let runs = if survives { parsed(V1_EXPORT)["runs"].take() } else { json!([]) };
        assert_eq!(as_version_1(exported(&sandbox))["runs"], runs, "{place}");
        let kept = Store::new(&sandbox.path("home")).damaged();
        assert!(kept.len() == 1 && fs::read(&kept[0]).unwrap() == bytes);
    }
}

/// The status and all output of `line`, with the data folder moved for that long to a small disk
/// that the shell command `spoil` has been run on. `None` where the system allows no private mount.
#[cfg(target_os = "linux")]
fn on_disk(sandbox: &Sandbox, spoil: &str, line: &str) -> Option<(i32, String)> {
    let script = format!(
        "mkdir -p disk && mount -t tmpfs -o size=2m none disk || exit; echo mounted
        cp -r home disk; {spoil}; HEADROOM_HOME=disk/home HF_ENDPOINT=none \"$0\" {line} 2>&1
        status=$?; rm -r home; cp -r disk/home .; exit $status"
    );
    let mut shell = std::process::Command::new("unshare");
    shell.args(["-Urm", "sh", "-c", &script, env!("CARGO_BIN_EXE_headroom")]);
    let output = shell.current_dir(sandbox.path("")).output().ok()?;
    let said = String::from_utf8(output.stdout).unwrap().strip_prefix("mounted")?.to_owned();
    Some((output.status.code().unwrap(), said))
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_or_read_only_disk_is_named_and_loses_nothing() {
    const FILL: &str = "cat /dev/zero > disk/fill";
    let (sandbox, _) = damaged_at(4096, 4096, 0xff);
    let nearly_full = format!("{FILL}; truncate -s -40K disk/fill");
    let Some((status, said)) = on_disk(&sandbox, &nearly_full, "results") else {
        return eprintln!("skipped: this system allows no private mount");
    };
    assert!(status == 1 && said.contains("too full to repair"), "{said}");
    sandbox.fail("results", &["damaged", "kept as"]);

    sandbox.write("file", include_str!("results/llama-bench.csv"));
    for (spoil, cause) in [(FILL, "Free some space"), ("mount -o remount,ro disk", "read-only")] {
        let run = |line| on_disk(&sandbox, spoil, line).unwrap();
        assert!(run("results").1.contains("speed invalid"));
        assert_eq!(run("run -m m.gguf -p hi -n 1 --device cpu").0, 0);
        for line in [
            "results import file",
            "results rm --all",
            "import m.gguf",
            "device --use cpu",
            "study m.gguf --device cpu --no-probe",
        ] {
            let (status, said) = run(line);
            assert!(status == 1 && said.contains(cause), "{line}: {said}");
        }
        assert_eq!(as_version_1(exported(&sandbox)), parsed(V1_EXPORT));
    }
}
