use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Stdio;

use headroom_core::STARTER_MODEL;
use headroom_core::results::{Filter, Run, RunRequest, RunStatus, Store};
use headroom_engine::standin::StandIn;
use headroom_gguf::TensorType;
use serde_json::{Value, json};

use crate::sandbox::{Sandbox, model, text_metadata};

const STARTER: &str =
    "home/models/v1/huggingfacetb--smollm2-135m-instruct/smollm2-135m-instruct-Q8_0.gguf";

fn with_starter() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(STARTER, model());
    sandbox
}

fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[test]
fn a_study_times_and_checks_each_depth_and_skips_only_those_that_cannot_fit() {
    for device in ["cpu", "gpu"] {
        let line =
            format!("study --quick -p 16 -n 4 -d 40,0,32740,32760 -r 3 --json --device {device}");
        let outcome = with_starter().succeed(&line);
        let run = &serde_json::from_str::<Value>(&outcome.out).unwrap()["runs"][0];
        assert_eq!(each(&run["tests"], "prompt"), json!([16, 0, 16, 0]));
        assert_eq!(each(&run["tests"], "depth"), json!([0, 0, 40, 40]));
        assert_eq!(run["tests"][3]["samples"].as_array().unwrap().len(), 3);
        assert_eq!(each(&run["skipped_depths"], "depth"), json!([32740, 32760]));
        assert_eq!(each(&run["agreement"], "depth"), json!([0, 40]));
        // At a depth, the end of the prompt is compared too.
        assert_eq!(each(&run["agreement"], "tokens"), json!([4, 191 + 4]));
        assert_eq!((&run["valid"], &run["report"]["fallback"]), (&json!(true), &Value::Null));
        let beside_buffers = run["planned_total_bytes"].as_u64().zip(run["planned_bytes"].as_u64());
        assert!(beside_buffers.is_some_and(|(total, buffers)| total >= buffers + (128 << 20)));
        assert_eq!(run["device"]["gpu"].is_null(), device == "cpu");
        assert!(outcome.err.contains("\nTiming tg4 @ d40\n"), "{}", outcome.err);
    }
}

#[test]
fn a_study_reads_as_a_table() {
    let out = with_starter().succeed("study -p 16 -n 4 -d 0 --device cpu").out;
    assert!(out.contains("\npp16 ") && out.contains("of 4 tokens with the CPU reference"), "{out}");
}

#[test]
fn a_run_is_recorded_under_one_name_however_its_model_was_given() {
    let sandbox = with_starter();
    let names = "huggingfacetb/smollm2-135m-instruct https://huggingface.co/HuggingFaceTB/SmolLM2-135M-Instruct";
    sandbox.succeed(&format!("study {names} -p 0 -n 2 -d 0 -r 1 --device cpu --no-probe"));
    let store = Store::new(&sandbox.path("home"));
    let labels: Vec<_> =
        store.list(&Filter::default()).unwrap().iter().map(|run| run.label()).collect();
    assert_eq!(labels, [STARTER_MODEL; 2]);
    assert_eq!(store.measured(None).unwrap()[0].model, STARTER_MODEL);
}

#[test]
fn a_run_that_comes_back_by_import_is_not_resumed() {
    let sandbox = Sandbox::new();
    let request = RunRequest {
        model: "m.gguf".into(),
        device: "cpu".into(),
        generated_tokens: Some(2),
        prompt_tokens: Some(0),
        depths: Some(vec![0]),
        ..RunRequest::default()
    };
    let mut queue = [(); 2].map(|()| Run::queued(request.clone()));
    Store::new(&sandbox.path("home")).add_study(&mut queue).unwrap();
    sandbox.write("backup", sandbox.succeed("results export").out);
    sandbox.succeed(&format!("results rm {}", queue[0].id));
    sandbox.succeed("results import backup");
    let resumed: Value =
        serde_json::from_str(&sandbox.succeed("study --resume --json").out).unwrap();
    assert_eq!(each(&resumed["runs"], "id"), json!([queue[1].id]));
}

#[test]
fn the_cpu_is_timed_beside_the_gpu_against_one_reference() {
    let line = "study m.gguf -p 8 -n 4 -d 0 -r 1 --device gpu --cpu-too --no-probe";
    let outcome = Sandbox::new().succeed(line);
    let last = outcome.out.lines().last().unwrap();
    assert!(last.starts_with("Use the ") && last.contains("its decode is"), "{last}");
    assert_eq!(outcome.err.matches("Running the reference").count(), 1);
    assert_eq!(outcome.err.matches("Checking agreement").count(), 2);
}

/// A hub on loopback that has nothing.
fn empty_hub() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            write!(stream, "HTTP/1.1 404 Not Found\r\nconnection: close\r\n\r\n").ok();
        }
    });
    address
}

#[test]
fn each_failure_is_a_result_of_its_own_kind_and_the_rest_finish() {
    let sandbox = Sandbox::new();
    sandbox.write("corrupt.gguf", &model()[..20_000]);
    let large = StandIn {
        layers: 24,
        kv_heads: 128,
        heads: 128,
        ..StandIn::tiny("llama", &[TensorType::Q4_0])
    };
    sandbox.write("large.gguf", large.write(text_metadata()).unwrap());
    sandbox.succeed("device --host-budget 256 --device cpu --no-probe");
    let line = "study corrupt.gguf large.gguf nobody/nothing:Q8_0 m.gguf -p 8 -n 4 -d 0 -r 1 \
                --device cpu --no-probe --json";
    let mut command = sandbox.command(line);
    let output = command.env("HF_ENDPOINT", empty_hub()).env("HF_TOKEN", "").output().unwrap();
    let err = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(1) && err.contains("error: 3 runs failed"), "{err}");
    let runs = &serde_json::from_slice::<Value>(&output.stdout).unwrap()["runs"];
    let names = json!(["m.gguf", "large.gguf", "corrupt.gguf", "nobody/nothing"]);
    assert_eq!(each(&each(runs, "model"), "name"), names);
    assert_eq!(each(runs, "status"), json!(["done", "failed", "failed", "failed"]));
    assert_eq!(each(runs, "failure"), json!([null, "out_of_memory", "other", "download_failed"]));
}

#[test]
fn a_kill_at_any_stage_loses_no_finished_run_and_the_rest_resume() {
    let mut interrupted = 0;
    for stage in ["Hashing", "Loading", "Warming", "Timing", "Answering", "Running", "Checking"] {
        let sandbox = Sandbox::new();
        for (name, layers) in [("a.gguf", 1), ("c.gguf", 3)] {
            let model = StandIn { layers, ..StandIn::tiny("llama", &[TensorType::Q8_0]) };
            sandbox.write(name, model.write(text_metadata()).unwrap());
        }
        let line = "study a.gguf m.gguf c.gguf -p 16 -n 8 -d 0 -r 2 --device cpu --no-probe";
        let mut command = sandbox.command(line);
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        lines.find(|line| line.starts_with("Checking")).unwrap();
        lines.find(|line| line.starts_with(stage)).unwrap();
        child.kill().unwrap();
        child.wait().unwrap();

        let runs = || Store::new(&sandbox.path("home")).runs(&Filter::default()).unwrap();
        let before = runs();
        assert_eq!((before.len(), before[0].status), (3, RunStatus::Done), "{stage}");
        let stopped = before.iter().filter(|run| run.status == RunStatus::Interrupted).count();
        interrupted += stopped;
        // The process may have got further before the signal came.
        if before[2].status == RunStatus::Done {
            continue;
        }
        let out = sandbox.succeed("study --resume").out;
        assert_eq!(out.matches("\ninterrupted").count(), stopped, "{stage}: {out}");
        let after = runs();
        assert_eq!(after[0], before[0]);
        for name in ["m.gguf", "c.gguf"] {
            let last = after.iter().rfind(|run| run.model.name == name).unwrap();
            assert!(last.status == RunStatus::Done || last.failure.is_some(), "{stage}: {last:?}");
        }
        assert!(after.iter().filter(|run| run.failure.is_some()).count() <= stopped);
    }
    assert!(interrupted > 0);
}

#[test]
fn a_plan_runs_nothing_and_leaves_nothing_to_resume() {
    let sandbox = Sandbox::new();
    let out = sandbox.succeed("study --standard --plan --device cpu --no-probe").out;
    let listed = out.matches("Queued  ").count() + out.matches("Left out  ").count();
    assert!(listed == 13 && out.contains("\nDownload  "), "{out}");
    sandbox.fail("study --resume", &["no study is unfinished"]);
    assert_eq!(sandbox.run("study --resume -r 2").status, Some(2));
}
