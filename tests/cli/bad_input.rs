use headroom_engine::standin::StandIn;
use headroom_gguf::TensorType;

use crate::sandbox::{Sandbox, model, text_metadata};

#[track_caller]
fn every_command_refuses(file: &[u8], words: &[&str]) {
    let sandbox = Sandbox::new();
    sandbox.write("bad.gguf", file);
    sandbox.write("ids", "1 2");
    for command in ["run -p hi", "bench", "logits --ids ids --out out"] {
        sandbox.fail(&format!("{command} -m bad.gguf"), &[&["bad.gguf"], words].concat());
    }
    assert!(!sandbox.path("out").exists());
}

#[test]
fn a_truncated_file() {
    let file = model();
    for kept in [10, 1000, file.len() / 2, file.len() - 100] {
        every_command_refuses(&file[..kept], &["truncated", "Download it again"]);
    }
}

#[test]
fn a_file_that_is_not_gguf() {
    every_command_refuses(b"<!doctype html><title>Sign in</title>", &["not a GGUF file"]);
    every_command_refuses(b"", &["not a GGUF file"]);
}

#[test]
fn an_unknown_architecture() {
    let file = StandIn::tiny("mamba\x1b[2J", &[TensorType::F16]).write(text_metadata()).unwrap();
    every_command_refuses(&file, &["\"mamba\\u{1b}[2J\"", "llama"]);
}

#[test]
fn a_missing_file_or_a_folder() {
    let sandbox = Sandbox::new();
    sandbox.fail("run -p hi -m gone.gguf", &["no file", "gone.gguf"]);
    sandbox.fail("run -p hi -m .", &["directory"]);
}

#[test]
fn an_over_long_prompt_is_refused_with_both_counts_before_a_gpu_is_sought() {
    let sandbox = Sandbox::new();
    let run =
        |flags: &str, letters| format!("run -m m.gguf --raw {flags} -p {}", "a".repeat(letters));
    sandbox.fail(&run("--device gpu99", 5000), &["5001 tokens", "4096"]);
    sandbox.fail(&run("-c 16", 16), &["17 tokens", "16"]);
    sandbox.succeed(&run("-c 16", 15));
    sandbox.fail(&run("-c 40000", 1), &["40000", "32768"]);
}

#[test]
fn settings_out_of_range() {
    let sandbox = Sandbox::new();
    sandbox.fail("run -m m.gguf -p ", &["prompt is empty"]);
    sandbox.fail("run -m m.gguf -p hi --temp -1", &["temperature"]);
    sandbox.fail("run -m m.gguf -p hi --top-p 2", &["top-p", "0 to 1"]);
    sandbox.fail("run -m m.gguf -p hi --temp nan", &["temperature"]);
    sandbox.fail("run -m m.gguf -p hi --device gpu99", &["GPU"]);
    sandbox.fail("bench -m m.gguf -d 4294967295", &["context"]);
    sandbox.fail("bench -m m.gguf -p 0 -n 0", &["nothing to time"]);
    sandbox.fail("bench -m m.gguf -p 1-1000 -d 1-1000", &["Shorten"]);
    sandbox.fail("study -p 0 -n 0", &["nothing to time"]);
}

#[test]
fn wrong_usage_has_status_2_and_names_the_flag() {
    let sandbox = Sandbox::new();
    let cases = [
        ("run -p hi", "--model"),
        ("run -m m.gguf -p hi --device tpu", "--device"),
        ("run -m m.gguf -p hi -n -1", "--n-predict"),
        ("bench -m m.gguf -ngl -1", "--n-gpu-layers"),
        ("bench -m m.gguf -mg 0", "-mg"),
        ("bench -m m.gguf --numa isolate", "--numa"),
        ("bench -m m.gguf -fa 0,1", "--flash-attn"),
        ("bench -m m.gguf -ctk q5_1", "--cache-type-k"),
        ("bench -m m.gguf -b 0", "--batch-size"),
    ];
    for (line, flag) in cases {
        let outcome = sandbox.run(line);
        assert!(outcome.status == Some(2) && outcome.err.contains(flag), "{line}\n{}", outcome.err);
    }
}
