//! What goes wrong around the command: its disk, its files, its driver, its reader and its user.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, interrupt, model};

const STUDY: &str = "study m.gguf -p 4 -n 2 -d 0 -r 1 --device cpu --no-probe";

fn status_and_error(command: &mut Command) -> (Option<i32>, String) {
    let output = command.output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn looking_makes_no_data_folder() {
    let sandbox = Sandbox::new();
    for line in ["results", "results export", "models --as ipad", "fit m.gguf --as ipad"] {
        sandbox.succeed(line);
    }
    assert!(!sandbox.path("home").exists());
}

#[test]
fn a_data_folder_that_cannot_be_written_is_named_and_models_still_run() {
    let sandbox = Sandbox::new();
    sandbox.write("home", "a file");
    for line in ["import m.gguf", "pull a/b", "device --use cpu"] {
        sandbox.fail(line, &["home", "a file is in the way", "HEADROOM_HOME"]);
    }
    assert!(sandbox.run(STUDY).err.contains("HEADROOM_HOME"));
    sandbox.succeed("run -m m.gguf -p hi -n 1 --device cpu");
}

/// Permissions don't bind root, so folders in the files' places stand in for a read-only disk.
#[test]
fn results_are_read_where_nothing_can_be_written() {
    for unwritable in ["results.lock", "results.sqlite-shm"] {
        let sandbox = Sandbox::new();
        sandbox.succeed(STUDY);
        let (export, path) = (sandbox.succeed("results export").out, format!("home/{unwritable}"));
        fs::remove_file(sandbox.path(&path)).ok();
        fs::create_dir(sandbox.path(&path)).unwrap();
        assert_eq!(sandbox.succeed("results export").out, export);
        assert_eq!(sandbox.run("results rm --all").status, Some(1));
    }
}

#[test]
fn a_full_output_is_an_error_and_a_closed_pipe_is_not() {
    let sandbox = Sandbox::new();
    sandbox.write("text", "a\nb\n");
    for line in [
        STUDY,
        "results",
        "results export --format csv",
        "models --as ipad",
        "run -m m.gguf -p hi -n 2 --device cpu",
        "batch -m m.gguf text -n 2 --device cpu",
        "bench -m m.gguf -p 2 -n 0 -r 1 -dev cpu",
        "tokenize -m m.gguf -f text",
        "completions bash",
    ] {
        let full = File::create("/dev/full").unwrap();
        let (status, error) = status_and_error(sandbox.command(line).stdout(full));
        assert!(
            status == Some(1) && error.contains("standard output: No space"),
            "{line}: {error}"
        );
        let (_, unread) = std::io::pipe().unwrap();
        let (status, error) = status_and_error(sandbox.command(line).stdout(unread));
        assert!(status == Some(0) && !error.contains("error"), "{line}: {error}");
    }
}

#[test]
fn without_a_gpu_driver_the_cpu_runs_and_a_gpu_is_refused() {
    let sandbox = Sandbox::new();
    let run = |line: &str| status_and_error(sandbox.command(line).env("VK_DRIVER_FILES", "none"));
    for line in ["device --no-probe", "run -m m.gguf -p hi -n 1", "bench -m m.gguf -p 2 -n 0"] {
        assert_eq!(run(line).0, Some(0), "{line}");
    }
    for line in ["run -m m.gguf -p hi", "study m.gguf", "fit m.gguf"] {
        let (status, error) = run(&format!("{line} --device gpu"));
        assert!(status == Some(1) && error.contains("Install a GPU driver"), "{line}: {error}");
    }
}

#[test]
fn a_listed_model_that_was_deleted_is_shown_as_missing_and_can_be_removed() {
    let sandbox = Sandbox::new();
    sandbox.succeed("import --in-place m.gguf");
    sandbox.write("home/models/v1/owner--tiny/Q8_0.partial/abc", [0; 2048]);
    fs::remove_file(sandbox.path("m.gguf")).unwrap();
    let listing = sandbox.succeed("models --as ipad").out;
    for fact in ["Missing         local:m,", "owner/tiny:Q8_0, 2.00 KiB so far", "2.00 KiB used"] {
        assert!(listing.contains(fact), "{listing}");
    }
    sandbox.fail("run -m local:m -p hi", &["is gone", "remove the model"]);
    sandbox.succeed("rm local:m");
}

#[test]
fn a_pipe_is_no_model() {
    let sandbox = Sandbox::new();
    assert!(Command::new("mkfifo").arg(sandbox.path("p.gguf")).status().unwrap().success());
    for line in ["run -p hi -m p.gguf", "fit p.gguf", "bench -m p.gguf", "import p.gguf"] {
        sandbox.fail(line, &["p.gguf", "is a pipe"]);
    }
}

#[test]
fn a_model_that_is_overwritten_while_it_runs_ends_in_a_message() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("run -m m.gguf -p hi --ignore-eos -c 32768 --device cpu");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    sandbox.write("m.gguf", "");
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("was overwritten"));
}

#[test]
fn ctrl_c_at_any_stage_of_a_study_leaves_it_to_resume() {
    let mut cancelled = 0;
    for stage in ["Hashing", "Loading", "Warming", "Timing", "Answering", "Running", "Checking"] {
        let sandbox = Sandbox::new();
        sandbox.write("n.gguf", model());
        let line = "study m.gguf n.gguf -p 16 -n 8 -d 0 -r 2 --device cpu --no-probe";
        let mut command = sandbox.command(line);
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        lines.find(|line| line.starts_with(stage)).unwrap();
        interrupt(&child);
        // The study may have ended before the signal came.
        if lines.any(|line| line == "cancelled") {
            assert_eq!(child.wait().unwrap().code(), Some(130), "{stage}");
            sandbox.run("study --resume");
            cancelled += 1;
        }
        child.wait().unwrap();
        let export: Value = serde_json::from_str(&sandbox.succeed("results --json").out).unwrap();
        let statuses = export["runs"].as_array().unwrap().iter().map(|run| &run["status"]);
        assert_eq!(json!(statuses.collect::<Vec<_>>()), json!(["done", "done"]), "{stage}");
    }
    assert!(cancelled > 0);
}

#[test]
fn ctrl_c_leaves_whole_output_and_no_stray_file() {
    let sandbox = Sandbox::new();
    sandbox.write("ids", "7 ".repeat(30_000));
    sandbox.write("prompts", "hi\n".repeat(100_000));
    let start =
        |line| sandbox.command(line).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let rest = |line| {
        let (mut child, mut first) = (start(line), [0]);
        child.stdout.as_mut().unwrap().read_exact(&mut first).unwrap();
        interrupt(&child);
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(130), "{line}");
        String::from_utf8([&first, &*output.stdout].concat()).unwrap()
    };
    let tests = rest("bench -m m.gguf -dev cpu -p 2,30000 -n 0 -o json");
    assert_eq!(serde_json::from_str::<Vec<Value>>(&tests).unwrap().len(), 1);
    let rows = rest("batch -m m.gguf --device cpu -n 4 prompts");
    assert!(rows.lines().all(|row| serde_json::from_str::<Value>(row).is_ok()), "{rows}");

    let files = || fs::read_dir(sandbox.path("")).unwrap().count();
    let before = files();
    let mut child = start("logits -m m.gguf --device cpu --ids ids --out out -ub 1");
    while files() == before {
        assert_eq!(child.try_wait().unwrap(), None);
    }
    interrupt(&child);
    assert_eq!((child.wait().unwrap().code(), files()), (Some(130), before));
}

#[test]
fn ctrl_c_is_heard_while_a_pipe_holds_the_command_up() {
    let sandbox = Sandbox::new();
    let start = |line| {
        let mut command = sandbox.command(line);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap()
    };
    let status = |mut child: std::process::Child| {
        let ended = (0..300).find_map(|_| {
            interrupt(&child);
            std::thread::sleep(std::time::Duration::from_millis(100));
            child.try_wait().unwrap()
        });
        child.kill().unwrap();
        ended.and_then(|status| status.code())
    };
    // More than a pipe holds, so that the command has begun to read or write, and can't finish.
    let text = "1 ".repeat(100_000);
    sandbox.write("text", &text);
    let mut writing = start("tokenize -m m.gguf -f text");
    writing.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    assert_eq!(status(writing), Some(130));
    for line in ["tokenize -m m.gguf -f -", "batch -m m.gguf -", "results import -"] {
        let mut reading = start(line);
        reading.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
        assert_eq!(status(reading), Some(130), "{line}");
    }
}

#[test]
fn no_control_sequence_from_a_file_or_its_name_is_written_out() {
    let (sandbox, name) = (Sandbox::new(), "a\x1b[2J\u{9b}1m\x07.gguf");
    sandbox.write(name, model());
    sandbox.write(&format!("bad{name}"), "\x1b[2J");
    sandbox.write("prompts", "\x1b]0;title\x07 \u{9b}2J");
    let results = include_str!("results/llama-bench.csv").replace("AMD", "\x1b[2J\u{9b}2J");
    sandbox.write("results.csv", results);
    let study = STUDY.replace("m.gguf", &format!("{name} bad{name}"));
    let formats = ["md", "csv", "json", "jsonl", "sql"];
    let benches = formats.map(|to| format!("bench -m {name} -p 2 -n 0 -r 1 -dev cpu -o {to}"));
    let exports = ["json", "csv", "md"].map(|format| format!("results export --format {format}"));
    let others = [
        format!("{study} --json"),
        study,
        format!("import {name} bad{name}"),
        format!("pull {name}"),
        format!("fit {name} --as ipad --json"),
        format!("run -m {name} -p hi -n 64 --device cpu"),
        format!("batch -m {name} prompts -n 64 --device cpu"),
        format!("logits -m {name} --ids prompts --out out"),
        format!("run -m m.gguf -p hi {name}"),
        "models --as ipad".into(),
        "results import prompts".into(),
        "results import results.csv".into(),
        "results".into(),
    ];
    for line in others.iter().chain(&benches).chain(&exports) {
        let outcome = sandbox.run(line);
        let said = outcome.out + &outcome.err;
        let is_misuse = line.starts_with("run -m m.gguf");
        let ended = if is_misuse { 2..=2 } else { 0..=1 };
        assert!(ended.contains(&outcome.status.unwrap()) && !said.is_empty(), "{line:?}: {said}");
        assert!(
            !said.contains(|c: char| c.is_control() && !"\n\t".contains(c)),
            "{line:?}: {said:?}"
        );
    }
}
