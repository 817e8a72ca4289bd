use headroom_core::results::word;
use headroom_core::{CacheOffer, Fit, Forecast, ModelFit, Trial, Verdict};
use serde::Serialize;

use super::facts::{Fact, budgets, imported, table};
use crate::Result;
use crate::args::{FitArgs, ViewpointArgs};
use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {
    /// A GGUF file, or owner/repo[:QUANT], of which only the header is fetched
    model: String,
    #[command(flatten)]
    fit: FitArgs,
    #[command(flatten)]
    viewpoint: ViewpointArgs,
    /// If it fits, pull and run it, and show what it really took
    #[arg(long, conflicts_with = "handset")]
    check: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Found {
    #[serde(flatten)]
    judged: ModelFit,
    #[serde(skip_serializing_if = "Option::is_none")]
    measured: Option<Trial>,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let Context { headroom, monitor, .. } = context;
    let (mut options, viewpoint) = (args.fit.options(), args.viewpoint.viewpoint());
    let judged = headroom.fit(&args.model, options, &viewpoint, monitor).await?;
    let mut measured = None;
    if let Some(plan) =
        judged.fit.plan.filter(|_| args.check && judged.fit.verdict <= Verdict::Partial)
    {
        (options.context, options.gpu_layers) = (judged.fit.context, Some(plan.gpu_layers));
        measured = Some(headroom.trial(&args.model, options, viewpoint.target, monitor).await?);
    }
    let found = Found { judged, measured };
    context.print(&if args.json { serde_json::to_string_pretty(&found)? } else { describe(found) })
}

fn describe(Found { judged, measured }: Found) -> String {
    let ModelFit { fit, capacity, best_variant, imported_speed, .. } = judged;
    let mut facts: Vec<Fact> = vec![("Verdict", Some(verdict(&fit))), ("", Some(fit.reason))];
    if let Some(plan) = fit.plan {
        let sizes = [
            ("Weights", plan.weights_bytes),
            ("KV cache", plan.cache_bytes),
            ("Scratch", plan.scratch_bytes),
            ("GPU slack", plan.slack_bytes),
            ("App", plan.app_bytes),
            ("Total", plan.total_bytes),
        ];
        facts.extend(sizes.map(|(name, bytes)| (name, Some(mebibytes(bytes)))));
        let longest = fit.longest_context.map_or("none".into(), |tokens| tokens.to_string());
        facts.push(("Longest context", Some(longest)));
    }
    facts.extend(fit.smaller_cache.map(|CacheOffer { cache_type, context }| {
        ("Would fit with", Some(format!("-c {context} -ctk {cache_type} -ctv {cache_type}")))
    }));
    facts.extend(fit.forecast.map(|forecast| ("Forecast", Some(speed(forecast)))));
    facts.extend(imported_speed.map(|speed| ("Imported speed", Some(imported(&speed)))));
    facts.extend(best_variant.map(|name| ("Best variant", Some(name))));
    facts.extend(budgets(&capacity));
    if let Some(Trial { report, driver_growth_bytes, process_growth_bytes, .. }) = measured {
        let on_gpu =
            [("Allocator took", report.allocated_bytes), ("Driver took", driver_growth_bytes)];
        let taken = on_gpu.into_iter().filter(|_| report.gpu_layers > 0);
        let taken = taken.chain([("Process took", process_growth_bytes)]);
        facts.extend(taken.map(|(name, bytes)| (name, bytes.map(mebibytes))));
    }
    table(facts)
}

fn verdict(fit: &Fit) -> String {
    word(fit.verdict) + if fit.estimate { " (an estimate, without the file's header)" } else { "" }
}

fn speed(Forecast { tokens_per_second, corrected_by }: Forecast) -> String {
    let runs = match corrected_by {
        0 => String::new(),
        1 => ", corrected by 1 run".into(),
        runs => format!(", corrected by {runs} runs"),
    };
    format!("about {tokens_per_second:.0} tokens/s of decode{runs}")
}

fn mebibytes(bytes: u64) -> String {
    format!("{:7.1} MiB", bytes as f64 / f64::from(1 << 20))
}
