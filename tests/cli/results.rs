//! `results/v1.*` are what version 1 wrote. They are never rewritten: every release must read them.

use headroom_core::results::{FailureKind, Run, RunRequest, Store};
use serde_json::{Value, json};

use crate::sandbox::Sandbox;

pub const DATABASE: &str = "home/results.sqlite";
pub const V1_DATABASE: &[u8] = include_bytes!("results/v1.sqlite");
pub const V1_EXPORT: &str = include_str!("results/v1.json");
const BENCH_JSON: &str = include_str!("results/llama-bench.json");
const BENCH_CSV: &str = include_str!("results/llama-bench.csv");

pub fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

pub fn exported(sandbox: &Sandbox) -> Value {
    parsed(&sandbox.succeed("results export").out)
}

/// Without the fields that were added since, which version 1's runs have as null.
pub fn as_version_1(mut export: Value) -> Value {
    for run in export["runs"].as_array_mut().unwrap() {
        let added = run.as_object_mut().unwrap().remove("planned_total_bytes");
        assert_eq!(added.unwrap_or_default(), Value::Null);
    }
    export
}

fn holding(file: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("file", file);
    sandbox.succeed("results import file");
    sandbox
}

#[test]
fn version_1_is_read_whole() {
    let stored = Sandbox::new();
    stored.write(DATABASE, V1_DATABASE);
    for sandbox in [stored, holding(V1_EXPORT)] {
        assert_eq!(as_version_1(exported(&sandbox)), parsed(V1_EXPORT));
        assert!(sandbox.succeed("results").out.contains("speed invalid"));
    }
}

#[test]
fn the_schema_names_every_field() {
    fn compare(value: &Value, shape: &Value, schema: &Value) {
        let shape = shape.get("anyOf").map_or(shape, |choices| &choices[0]);
        let shape = shape["$ref"].as_str().map_or(shape, |to| schema.pointer(&to[1..]).unwrap());
        if let Some(fields) = value.as_object() {
            assert_eq!(fields.len(), shape["properties"].as_object().unwrap().len(), "{value}");
            for (name, field) in fields {
                compare(field, shape["properties"].get(name).expect(name), schema);
            }
        }
        for item in value.as_array().into_iter().flatten() {
            compare(item, &shape["items"], schema);
        }
    }
    let schema = parsed(include_str!("../../docs/results.schema.json"));
    compare(&exported(&holding(V1_EXPORT)), &schema, &schema);
}

#[test]
fn a_llama_bench_test_is_added_once_in_any_format() {
    let sandbox = holding(BENCH_JSON);
    let rows = parsed(BENCH_JSON);
    sandbox.write("csv", BENCH_CSV);
    sandbox.write("jsonl", format!("{}\r\n\r\n{}\r\n", rows[0], rows[1]));
    sandbox.write("own", format!("\u{feff}{}", exported(&sandbox)));
    for file in ["file", "csv", "jsonl", "own"] {
        let said = sandbox.succeed(&format!("results import {file}")).out;
        assert_eq!(said, "Runs added: 0. Updated: 0. Already here: 2.\n");
    }
    let run = &exported(&sandbox)["runs"][0];
    assert_eq!(run["model"]["name"], "smollm2-135m-instruct-Q8_0.gguf");
    assert_eq!(run["device"]["backend"], "CPU");
    assert_eq!(run["tests"][0]["tokens_per_second"], 74.059422);
    assert_eq!(run["tests"][0]["samples"][0]["seconds"], 0.1075611);
    let count = |filter| sandbox.succeed(&format!("results {filter}")).out.lines().skip(1).count();
    let filters = ["-m SMOL", "-m %", "--device epyc", "--local", "--status failed", "--limit 1"];
    assert_eq!(filters.map(count), [2, 0, 2, 0, 0, 1]);
}

#[test]
fn csv_reads_the_same_as_spreadsheets_save_it() {
    let (head, rows) = BENCH_CSV.split_once('\n').unwrap();
    let separated =
        |by: &str| head.replace(',', by) + "\n" + &rows.replace("\",\"", &format!("\"{by}\""));
    let clean = exported(&holding(BENCH_CSV));
    for saved in [
        format!("\u{feff}{}", BENCH_CSV.replace('\n', "\r\n\r\n")),
        format!("My laptop\n{BENCH_CSV},,,\n{BENCH_CSV}"),
        format!("```csv\n{BENCH_CSV}```\n"),
        BENCH_CSV.replace("\"8\"", "\"8.0\""),
        separated("\t"),
        separated(";").replace("74.059422", "74,059422"),
    ] {
        assert_eq!(exported(&holding(&saved)), clean, "{saved}");
    }
}

#[test]
fn a_long_export_is_taken_whole_or_not_at_all_however_it_was_saved() {
    let mut export = parsed(V1_EXPORT);
    let numbered = |number: u32| {
        let mut run = export["runs"][0].clone();
        run["id"] = number.to_string().into();
        run
    };
    export["runs"] = (0..600).map(numbered).collect();
    // Its keys are sorted, which puts the version after the runs.
    let (sandbox, text) = (Sandbox::new(), format!("{export:#}"));
    for (file, cause) in [
        (text.replace("\"id\": \"599\"", "\"id\": \"\""), "result 600: this run has no id"),
        (text.replace("\"id\": \"598\"", "\"id\": 5"), "result 599 is not valid"),
        (text.replace("\"version\": 1\n", "\"version\": 2\n"), "Update Headroom"),
        (text[..text.len() - 1].into(), "not whole JSON"),
    ] {
        sandbox.write("file", file);
        sandbox.fail("results import file", &["file: ", cause]);
    }
    let utf16 =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    sandbox.write("file", utf16);
    let piped = std::fs::File::open(sandbox.path("file")).unwrap();
    let said = sandbox.command("results import -").stdin(piped).output().unwrap().stdout;
    assert_eq!(said, b"Runs added: 600. Updated: 0. Already here: 0.\n");
}

#[test]
fn a_bad_file_is_refused_whole() {
    let sandbox = Sandbox::new();
    for (file, cause) in [
        (BENCH_CSV.replace("61.157387", "61157387"), "line 3: avg_ts is 61157387"),
        (BENCH_JSON[..BENCH_JSON.len() - 9].into(), "not whole JSON"),
        (V1_EXPORT.replacen("\"version\":1", "\"version\":2", 1), "Update Headroom"),
        (V1_EXPORT.replacen("\"version\":1", "\"version\":\"1\"", 1), "not a whole number"),
        (format!("My phone\n{V1_EXPORT}"), "other text comes before"),
        (String::new(), "no results"),
    ] {
        sandbox.write("file", file);
        sandbox.fail("results import file", &[cause]);
    }
    assert_eq!(exported(&sandbox)["runs"], json!([]));
}

#[test]
fn exports_hold_no_folder_token_or_formula() {
    let sandbox = Sandbox::new();
    let model = "/home/ada/=cmd;@x|<b>.gguf".into();
    let mut run = Run::queued(RunRequest { model, ..RunRequest::default() });
    let reason = r"C:\Users\ada l\a.gguf: /Users/ada/App Support/b.gguf: https://ada:pw@example.org/c hf_adaadaadaadaadaada";
    run.fail(FailureKind::Other, reason.into());
    Store::new(&sandbox.path("home")).save(&run).unwrap();
    let export = exported(&sandbox);
    assert_eq!(export["runs"][0]["reason"], "a.gguf: b.gguf: [address] [token]");
    assert!(!export.to_string().contains("/home"));
    assert!(sandbox.succeed("results export --format csv").out.contains(",'=cmd;'@x|<b>.gguf,"));
    assert!(sandbox.succeed("results export --format md").out.contains(r"@x\|\<b>"));
}

#[test]
fn a_failed_study_exports_neither_the_bare_user_name_nor_a_token_of_any_shape() {
    let sandbox = Sandbox::new();
    for name in ["Lovelace", "lovelace_7b.gguf", "lovelaces.gguf", "s3cret.gguf"] {
        sandbox.write(name, "not a model");
    }
    let line = "study Lovelace lovelace_7b.gguf lovelaces.gguf s3cret.gguf --device cpu --no-probe";
    let mut study = sandbox.command(line);
    study.env("USER", "lovelace").env("HF_TOKEN", "s3cret").output().unwrap();
    for format in ["json", "csv", "md"] {
        let export = sandbox.succeed(&format!("results export --format {format}")).out;
        let export = export.to_lowercase().replace('\\', "");
        assert!(export.contains("[user]_7b.gguf") && export.contains("lovelaces.gguf"), "{export}");
        let rest = export.replace("lovelaces", "");
        assert!(!rest.contains("lovelace") && !rest.contains("s3cret"), "{export}");
    }
}

#[test]
fn runs_are_deleted_by_id_or_by_filter_and_never_by_a_slip() {
    let sandbox = holding(BENCH_JSON);
    let store = Store::new(&sandbox.path("home"));
    let (claim, mut running) = (store.claim().unwrap(), Run::queued(RunRequest::default()));
    running.start();
    store.save(&running).unwrap();
    for slip in ["results rm", "results rm --imported", "results rm 0 --all", "results rm 0 -m a"] {
        assert_eq!(sandbox.run(slip).status, Some(2), "{slip}");
    }
    let listed = sandbox.succeed("results --imported").out;
    let id = listed.lines().nth(1).unwrap().split(' ').next().unwrap();
    sandbox.fail(&format!("results rm {id} nothing"), &["no run has the id \"nothing\""]);
    sandbox.fail("results rm ", &["Give more of it"]);
    sandbox.fail("results rm --all", &["under way"]);
    assert_eq!(sandbox.succeed(&format!("results rm {id}")).out, "Runs deleted: 1.\n");
    assert!(!sandbox.succeed("results").out.contains(id));
    drop(claim);
    assert_eq!(sandbox.succeed("results rm --all --local").out, "Runs deleted: 1.\n");
    assert_eq!(exported(&sandbox)["runs"].as_array().unwrap().len(), 1);
    assert!(sandbox.succeed("results import file").out.starts_with("Runs added: 1."));
}

#[test]
fn one_huge_result_is_refused_before_it_is_parsed() {
    let (sandbox, zeros) = (Sandbox::new(), "0,".repeat(2 << 20));
    for text in [format!(r#"{{"avg_ts":[{zeros}0]}}"#), format!("avg_ts,{zeros}")] {
        sandbox.write("huge", text);
        sandbox.fail("results import huge", &["one result", "2 MiB"]);
    }
}
