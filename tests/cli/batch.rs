use serde_json::Value;

use crate::sandbox::Sandbox;

/// Flat enough that rows stop at all lengths, and that the draw, not a near tie, decides each token.
const SAMPLING: &str = "-m m.gguf --temp 8 --top-k 0 --top-p 1 --min-p 0";

fn prompts(count: usize, longest: usize) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(6);
    let prompt = |_| (0..random.usize(1..=longest)).map(|_| random.lowercase()).collect();
    (0..count).map(prompt).collect()
}

/// The rows, and the closing line.
fn batch(sandbox: &Sandbox, prompts: &[String], flags: &str) -> (Vec<Value>, String) {
    sandbox.write("list.txt", prompts.join("\n"));
    let outcome = sandbox.succeed(&format!("batch list.txt {SAMPLING} {flags}"));
    let rows: Vec<Value> =
        outcome.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(rows.iter().map(|row| &row["prompt"]).eq(prompts), "{}", outcome.out);
    (rows, outcome.err)
}

#[track_caller]
fn assert_same_but_for_near_ties(rows: &[Value], alone: &[Value]) {
    let differing = rows.iter().zip(alone).filter(|(row, alone)| row != alone).count();
    assert!(differing * 20 <= rows.len(), "{differing} of {} rows differ", rows.len());
}

#[test]
fn each_of_200_rows_gives_what_it_gives_alone() {
    let (sandbox, prompts) = (Sandbox::new(), prompts(200, 90));
    let (rows, summary) = batch(&sandbox, &prompts, "--device cpu -s 5 -n 20");
    assert!(summary.starts_with("rows: 200, 32 at a time; "), "{summary}");
    assert_same_but_for_near_ties(
        &rows,
        &batch(&sandbox, &prompts, "--device cpu -s 5 -n 20 -np 1").0,
    );
    let generated: u64 = rows.iter().map(|row| row["generated_tokens"].as_u64().unwrap()).sum();
    assert!(summary.contains(&format!("generated: {generated} tokens at ")), "{summary}");
    assert!(rows.iter().any(|row| row["finish"] == "stop"));
    assert!(rows.iter().all(|row| row["finish"] == "stop" || row["generated_tokens"] == 20));
}

#[test]
fn a_row_that_outgrows_its_place_is_run_on_to_where_it_ends_alone() {
    let (sandbox, prompts) = (Sandbox::new(), prompts(8, 4));
    // The first places hold 64 positions.
    let flags = "--device cpu -s 6 -c 100";
    let (rows, _) = batch(&sandbox, &prompts, &format!("{flags} -np 3"));
    let is_as_alone = |(row, prompt): &(&Value, &String)| {
        let count = |name: &str| row[name].as_u64().unwrap();
        assert_eq!(row["finish"], "context_full");
        assert_eq!(count("prompt_tokens") + count("generated_tokens"), 101);
        let spell = |c: char| match c.is_control() && !"\n\t".contains(c) {
            true => format!("\\u{:04x}", c as u32),
            false => c.into(),
        };
        let text: String = row["text"].as_str().unwrap().chars().map(spell).collect();
        text + "\n" == sandbox.succeed(&format!("run {SAMPLING} {flags} -p {prompt}")).out
    };
    // A row that is run on is read again by the prefill kernels, which can tip a near tie.
    assert!(rows.iter().zip(&prompts).filter(is_as_alone).count() >= 6);
}

#[test]
fn a_gpu_runs_as_many_rows_as_it_can_bind() {
    let (sandbox, prompts) = (Sandbox::new(), prompts(40, 20));
    let flags = "--device gpu --limits webgpu -s 5 -n 4";
    // One KV head's keys take 64 positions of 64 halves in each place.
    let (rows, summary) = batch(&sandbox, &prompts, &format!("{flags} --binding-limit 131072"));
    assert!(summary.starts_with("rows: 40, 16 at a time; "), "{summary}");
    assert_same_but_for_near_ties(
        &rows,
        &batch(&sandbox, &prompts, "--device cpu -s 5 -n 4 -np 1").0,
    );
}

#[test]
fn the_budget_caps_the_rows_at_a_time() {
    let (sandbox, prompts) = (Sandbox::new(), prompts(32, 4));
    sandbox.succeed("device --device cpu --no-probe --host-budget 256");
    // Each place takes 16 MiB, and the app half of the budget.
    let (_, summary) = batch(&sandbox, &prompts, "--device cpu -s 5 -c 16384 -n 16384");
    let at_a_time: u32 = summary.split(' ').nth(2).unwrap().parse().unwrap();
    assert!((2..=6).contains(&at_a_time), "{summary}");
}

#[test]
fn ids_come_back_and_a_long_prompt_is_refused_by_its_line() {
    let sandbox = Sandbox::new();
    sandbox.write("a.jsonl", format!("{{\"id\":7,\"prompt\":\"hi\"}}\n\n\"{}\"", "x".repeat(70)));
    let line = "batch -m m.gguf --device cpu --raw -n 1 a.jsonl";
    assert!(sandbox.succeed(line).out.starts_with("{\"id\":7,\"prompt\":\"hi\",\"index\":0,"));
    sandbox.fail(&format!("{line} -c 64"), &["line 3: ", "71 tokens", "holds 64"]);
    sandbox.write("a.jsonl", format!("\"{}\"", "x".repeat(2 << 20)));
    sandbox.fail(line, &["line 1: ", "has at least"]);
    sandbox.fail("batch -m m.gguf none.txt", &["none.txt"]);
}
