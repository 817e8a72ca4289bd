use headroom_engine::standin::StandIn;
use headroom_gguf::TensorType;
use serde_json::{Value, json};

use crate::sandbox::{Sandbox, text_metadata};

fn parsed(sandbox: &Sandbox, line: &str) -> Value {
    serde_json::from_str(&sandbox.succeed(&format!("{line} --json")).out).unwrap()
}

#[test]
fn another_device_is_planned_for_from_here() {
    let sandbox = Sandbox::new();
    let card = parsed(&sandbox, "device --as android:8");
    let budget = &card["budget"];
    let found = json!([card["family"], card["tier"], budget["gpu_mib"], budget["host_mib"]]);
    assert_eq!(found, json!(["android", "mobile", 2200, 800]));
    assert!(card["gpu_probe"].is_null() && card["host_probe"].is_null());

    let fit = parsed(&sandbox, "fit m.gguf --as iphone -c 1024 -ctk q8_0");
    let found =
        json!([fit["verdict"], fit["estimate"], fit["plan"]["cache_bytes"], fit["forecast"]]);
    assert_eq!(found, json!(["fits", false, 1024 * 2 * (4 * 36 + 128 * 2), null]));
    let listing = sandbox.succeed("models --as ipad").out;
    assert!(listing.contains("Recommended     prism-ml/Bonsai-1.7B-gguf:Q1_0"), "{listing}");
    for line in ["device --as watch", "fit m.gguf --as ipad --check", "fit m.gguf --as ipad -c 0"] {
        assert_eq!(sandbox.run(line).status, Some(2), "{line}");
    }
}

#[test]
fn another_device_shows_only_the_speeds_imported_from_such_a_device() {
    let sandbox = Sandbox::new();
    sandbox.succeed("study m.gguf -p 0 -n 2 -d 0 -r 1 --device cpu --no-probe");
    let mut export = parsed(&sandbox, "results");
    let own = export["runs"][0].clone();
    let run = |id: &str, model: Value, ram_gb: f64, valid: bool, rate: f64| {
        let mut run = own.clone();
        (run["id"], run["model"], run["valid"]) = (id.into(), model, valid.into());
        let ram_bytes = (ram_gb * 1e9) as u64;
        run["device"] = json!({"family": "iphone", "model": id, "ram_bytes": ram_bytes});
        run["tests"][0]["tokens_per_second"] = rate.into();
        run
    };
    let starter = json!({"name": "HuggingFaceTB/SmolLM2-135M-Instruct", "variant": "Q8_0"});
    export["runs"] = json!([
        run("wrong", own["model"].clone(), 5.9, false, 99.0),
        run("six", own["model"].clone(), 5.9, true, 31.0),
        run("eight", starter, 8.0, true, 42.0),
    ]);
    sandbox.write("phones.json", export.to_string());
    sandbox.succeed("results import phones.json");

    let speed = |flags| parsed(&sandbox, &format!("fit m.gguf {flags}"))["imported_speed"].take();
    assert_eq!(speed("--as iphone:6")["tokens_per_second"], 31.0);
    assert_eq!(speed("--as iphone")["run"], "six");
    for flags in ["--as iphone:8", "--as ipad:6", "--device cpu --no-probe"] {
        assert_eq!(speed(flags), Value::Null, "{flags}");
    }
    let listing = sandbox.succeed("models --as iphone:8").out;
    let measured: Vec<_> = listing.lines().filter(|line| line.contains("measured on")).collect();
    assert!(matches!(measured[..], [line] if line.contains("135M-Instruct:Q8_0 ")), "{listing}");
    assert!(measured[0].contains("42.0 tokens/s measured on eight"));
}

#[test]
fn bad_models_get_a_verdict_or_one_message() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "new.gguf",
        StandIn::tiny("novel", &[TensorType::Q8_0]).write(text_metadata()).unwrap(),
    );
    let fit = parsed(&sandbox, "fit new.gguf --as ipad");
    assert_eq!((&fit["verdict"], &fit["plan"]), (&json!("unsupported"), &Value::Null));
    assert!(fit["reason"].as_str().unwrap().contains("novel"));
    sandbox.write("empty.gguf", "");
    sandbox.fail("fit empty.gguf --as ipad", &["empty.gguf", "not a GGUF"]);
    sandbox.fail("fit m.gguf --as ipad -c 40000", &["40000", "32768"]);
}

#[test]
fn without_the_hub_a_catalogue_variant_is_estimated() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let sandbox = Sandbox::new();
    let mut command =
        sandbox.command("fit unsloth/Llama-3.2-1B-Instruct-GGUF:Q8_0 --as ipad --json");
    let output = command.env("HF_ENDPOINT", format!("http://{closed}")).output().unwrap();
    let fit: Value = serde_json::from_slice(&output.stdout).unwrap();
    let found = json!([fit["verdict"], fit["estimate"], fit["best_variant"]]);
    assert_eq!(found, json!(["tight", true, "unsloth/Llama-3.2-1B-Instruct-GGUF:UD-Q6_K_XL"]));
}

#[test]
fn a_file_that_the_hub_lists_but_does_not_send_is_estimated_by_its_size() {
    use std::io::{BufRead, BufReader, Write};
    let hub = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", hub.local_addr().unwrap());
    std::thread::spawn(move || {
        let sha = "0".repeat(40);
        let file = json!({ "type": "file", "path": "t-Q8_0.gguf", "size": 450 << 20, "oid": sha });
        for mut stream in hub.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request: String = lines.take_while(|line| !line.is_empty()).collect();
            let (status, body) = match request {
                _ if request.contains("/revision/") => (200, json!({ "sha": sha })),
                _ if request.contains("/tree/") => (200, json!([file])),
                _ => (429, Value::Null),
            };
            let headers = "Connection: close\r\nRetry-After: 9999";
            write!(stream, "HTTP/1.1 {status} X\r\n{headers}\r\n\r\n{body}").ok();
        }
    });
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("fit owner/Tiny:Q8_0 --as iphone --json");
    let output = command.env("HF_ENDPOINT", address).output().unwrap();
    let fit: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(json!([fit["verdict"], fit["estimate"], fit["plan"]]), json!(["tight", true, null]));
    assert!(fit["reason"].as_str().unwrap().contains("650 MiB of the GPU budget's 700"), "{fit}");
}

#[test]
fn the_plan_is_what_a_run_takes() {
    let sandbox = Sandbox::new();
    for flags in ["--device cpu -ctk q4_0", "--device gpu -ngl 1 -ctv q8_0"] {
        let fit = parsed(&sandbox, &format!("fit m.gguf -c 24 --no-probe --check {flags}"));
        let (plan, report) = (&fit["plan"], &fit["measured"]["report"]);
        let sum = |object: &Value, names: &[&str]| -> u64 {
            names.iter().map(|name| object[name].as_u64().unwrap()).sum()
        };
        let is_split = flags.contains("gpu");
        assert_eq!(report["backends"].as_array().unwrap().len(), 1 + usize::from(is_split));
        assert_eq!(report["graph_splits"], 1 + u32::from(is_split));
        assert_eq!(report["submissions_per_token"].as_u64() > Some(0), is_split);
        assert_eq!(report["flash_attention"], true);
        let parts = ["model", "cache", "compute", "output"];
        assert_eq!(
            sum(plan, &["weights_bytes", "cache_bytes", "scratch_bytes"]),
            sum(&report["gpu_memory"], &parts) + sum(&report["host_memory"], &parts)
        );
        assert_eq!(
            report["planned_bytes"],
            sum(plan, &["weights_bytes", "cache_bytes", "scratch_bytes"])
        );
        assert!(sum(&fit["measured"], &["process_growth_bytes"]) < sum(plan, &["total_bytes"]));
    }
}

#[test]
fn a_run_keeps_to_the_budget_that_was_set() {
    let sandbox = Sandbox::new();
    let run = |flags| format!("run -m m.gguf -p -ngl -n 2 --temp 0 {flags}");
    sandbox.succeed("device --no-probe --use cpu --host-budget 255");
    sandbox.fail(&run("--raw"), &["255 MiB", "--force"]);
    assert!(sandbox.succeed(&run("--force")).err.contains("CPU; context 512"));
    sandbox.fail(&run("-ngl 1"), &["on the CPU"]);

    let card = parsed(&sandbox, "device --no-probe --reset --use gpu --gpu-budget 4000");
    assert_eq!(json!([card["default_adapter"], card["budget"]["gpu_mib"]]), json!([0, 4000]));
    assert!(sandbox.succeed(&run("-ngl 1")).err.contains("1 of 2 layers on the GPU; context 4096"));

    sandbox.write("home/device.json", "{");
    sandbox.fail(&run("--raw"), &["device.json", "--reset"]);
    sandbox.succeed("device --no-probe --reset");
    sandbox.write("home/device.json", "\u{feff}{\"version\": 2,\r\n\"gpu_mib\": 7, \"new\": 1}");
    assert_eq!(parsed(&sandbox, "device --no-probe")["budget"]["gpu_mib"], 7);
}

#[test]
fn a_forecast_is_measured_once_and_corrected_by_runs() {
    let sandbox = Sandbox::new();
    let forecast = |flags| parsed(&sandbox, &format!("fit m.gguf {flags}"))["forecast"].clone();
    let bench = || sandbox.succeed("bench -m m.gguf -dev cpu -p 0 -n 32 -r 1 -o json").out;
    bench();
    assert_eq!(forecast("--device cpu --no-probe"), Value::Null);
    let first = forecast("--device cpu");
    assert_eq!(first["corrected_by"], 0);
    assert_eq!(forecast("--device cpu --no-probe"), first);
    assert_eq!(forecast("--as ipad"), Value::Null);

    let timed: Value = serde_json::from_str(&bench()).unwrap();
    let corrected = forecast("--device cpu --no-probe");
    let ratio =
        corrected["tokens_per_second"].as_f64().unwrap() / timed[0]["avg_ts"].as_f64().unwrap();
    assert!(corrected["corrected_by"] == 1 && (ratio - 1.0).abs() < 1e-3, "{corrected} {timed}");
}

#[cfg(target_os = "linux")]
#[test]
fn the_probe_reports_an_address_space_limit_and_survives_it() {
    let (sandbox, program) = (Sandbox::new(), env!("CARGO_BIN_EXE_headroom"));
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", "ulimit -v 1536000 && exec \"$0\" device --device cpu --json", program]);
    let output = shell.env("HEADROOM_HOME", sandbox.path("home")).output().unwrap();
    let card: Value = serde_json::from_slice(&output.stdout).unwrap();
    let (budget, probe) = (&card["budget"], &card["host_probe"]);
    assert!(budget["host_source"].as_str().unwrap().contains("address-space limit of 1500 MiB"));
    assert!(budget["host_mib"].as_u64() < Some(1500) && probe["stop"] != "refused", "{card}");
    assert!((1..375 << 20).contains(&probe["held_bytes"].as_u64().unwrap()));
}

#[test]
fn a_failed_job_still_leaves_its_trace() {
    let sandbox = Sandbox::new();
    sandbox.fail("--trace t.json run -m m.gguf -p long -c 2 -ngl 0", &["context"]);
    let trace: Value =
        serde_json::from_slice(&std::fs::read(sandbox.path("t.json")).unwrap()).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    assert_eq!(json!([events[0]["ph"], events[0]["name"]]), json!(["B", "job"]));
    assert!(events.iter().any(|event| event["name"].as_str().unwrap().contains("ContextFull")));
}

#[test]
fn the_device_card_defaults_to_no_software_adapter() {
    let sandbox = Sandbox::new();
    let card: Value = serde_json::from_str(&sandbox.succeed("device --json").out).unwrap();
    assert_eq!(card["family"], "desktop");
    let best = card["adapters"][0]["kind"].as_str().expect("the tests need a GPU adapter");
    assert_eq!(card["default_adapter"], if best == "software" { Value::Null } else { json!(0) });
    assert!(sandbox.succeed("device").out.contains("\ngpu0: "));
}
