//! A study in words.

use std::time::Duration;

use headroom_core::results::{Run, RunAgreement, RunStatus, word};
use headroom_core::{Queued, Studied, StudyPlan, StudyResult};
use indicatif::{HumanBytes, HumanDuration};

use crate::commands::facts::title;

pub fn plan(plan: &StudyPlan) -> String {
    let left_out =
        plan.left_out.iter().map(|left| format!("Left out  {}: {}", left.model, left.reason));
    let queue = plan.queue.iter().map(|Queued { model, bytes, warning }| {
        let size = bytes.map(|bytes| format!(" ({})", HumanBytes(bytes))).unwrap_or_default();
        let warning = warning.as_ref().map(|warning| format!(", expected to fail: {warning}"));
        format!("Queued    {model}{size}{}", warning.unwrap_or_default())
    });
    let download = match plan.download_bytes {
        0 => "nothing".to_owned(),
        bytes => HumanBytes(bytes).to_string(),
    };
    let time = plan.seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds.ceil()).ok());
    let time = time.map_or("unknown".into(), |time| format!("roughly {}", HumanDuration(time)));
    let totals = [format!("Download  {download}"), format!("Time      {time}")];
    left_out.chain(queue).chain(totals).collect::<Vec<_>>().join("\n")
}

pub fn summary(studied: &Studied) -> String {
    let choices = studied.choices.iter().map(|choice| {
        let processor = if choice.use_gpu { "GPU" } else { "CPU" };
        format!("Use the {processor} for {}. {}", choice.model, choice.reason)
    });
    studied.runs.iter().map(line).chain(choices).collect::<Vec<_>>().join("\n")
}

/// `failed (out_of_memory)  big.gguf:F16 on CPU: why`
pub fn line(run: &Run) -> String {
    let kind = run.failure.map(|kind| format!(" ({})", word(kind)));
    let mut line = format!("{:26}{}", word(run.status) + &kind.unwrap_or_default(), run.model.name);
    line.extend(run.model.variant.iter().map(|variant| format!(":{variant}")));
    line.extend(run.device.backend.iter().map(|backend| format!(" on {backend}")));
    line.extend(run.reason.iter().map(|reason| format!(": {reason}")));
    line.extend(
        run.tests
            .iter()
            .filter(|_| run.status == RunStatus::Done)
            .map(|test| format!(", {} {:.1}", test.name(), test.tokens_per_second)),
    );
    line
}

pub fn result(result: &StudyResult) -> String {
    let StudyResult { model, generation, report, .. } = result;
    let cpu = || format!("the CPU, {} threads", report.threads.unwrap_or(1));
    let planned = HumanBytes(result.planned_total_bytes);
    let measured = result.measured_bytes.map(|bytes| format!(", {} measured", HumanBytes(bytes)));
    let mut lines = vec![
        format!("{} on {}\n", model.name, result.adapter.as_ref().map_or_else(cpu, title)),
        format!("{:16}{:>22}{:>6}", "Test", "Tokens a second", "Runs"),
    ];
    lines.extend(result.measurements.iter().map(|test| {
        let rate = format!("{:.1} ± {:.1}", test.tokens_per_second, test.deviation);
        let drift = test.drift.map(|drift| format!("  drifted by {:+.0}%", drift * 100.0));
        format!("{:16}{rate:>22}{:>6}{}", test.name, test.rates.len(), drift.unwrap_or_default())
    }));
    lines.extend(
        result
            .skipped
            .iter()
            .map(|skip| format!("Depth {} was skipped: {}", skip.depth, skip.reason)),
    );
    lines.extend([
        format!(
            "\nLoad         {:.2} s, {planned} planned{}",
            result.load_seconds,
            measured.unwrap_or_default()
        ),
        format!(
            "First token  {:.0} ms, after a real prompt of {} tokens",
            generation.first_token_seconds * 1e3,
            generation.prompt_tokens
        ),
    ]);
    lines.extend(
        generation.tokens_per_second.map(|rate| format!("Its reply    {rate:.1} tokens a second")),
    );
    lines.extend(result.agreement.iter().map(agreement));
    lines.join("\n")
}

fn agreement(found: &RunAgreement) -> String {
    let reference =
        if found.reference_on_gpu { "the GPU's safe kernels" } else { "the CPU reference" };
    let top1 = found.top1_rate * 100.0;
    let mut line = format!(
        "Agreement    depth {}: {top1:.1}% of {} tokens with {reference}",
        found.depth, found.tokens
    );
    line.extend(found.first_disagreement.map(|token| format!(", first differing at {token}")));
    line.extend(found.mean_kl.map(|kl| format!(", mean KL {kl:.1e}")));
    line.extend(found.fault.iter().map(|fault| format!(". WRONG: {fault}")));
    line
}
