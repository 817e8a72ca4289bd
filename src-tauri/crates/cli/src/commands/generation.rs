//! What the commands that generate text share.

use std::io::{Write, stdout};

use clap::value_parser;
use headroom_core::escape::plain;
use headroom_core::{Reply, Report, Sampling};

use crate::Result;
use crate::args::{FitArgs, TargetArgs};
use crate::context::{Context, Sender};

#[derive(clap::Args)]
pub struct GenerationArgs {
    /// The most tokens to generate [default: until the reply ends or the context is full]
    #[arg(short, long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    n_predict: Option<u32>,
    #[command(flatten)]
    pub fit: FitArgs,
    /// Run a model that does not fit, at the risk of being killed for it
    #[arg(long)]
    pub force: bool,
    /// Go on past the tokens that end a reply
    #[arg(long)]
    ignore_eos: bool,
    /// 0 always takes the likeliest token
    #[arg(long, value_name = "T", default_value_t = Sampling::default().temperature)]
    temp: f32,
    /// Draw from the K likeliest tokens; 0 is off
    #[arg(long, value_name = "K", default_value_t = Sampling::default().top_k)]
    top_k: u32,
    /// Draw from the likeliest tokens that add up to P; 1 is off
    #[arg(long, value_name = "P", default_value_t = Sampling::default().top_p)]
    top_p: f32,
    /// Drop tokens under P times as likely as the best; 0 is off
    #[arg(long, value_name = "P", default_value_t = Sampling::default().min_p)]
    min_p: f32,
    /// Penalise the last 64 tokens; 1 is off
    #[arg(long, value_name = "X", default_value_t = Sampling::default().repetition_penalty)]
    repeat_penalty: f32,
    /// Repeats an earlier run [default: random]
    #[arg(short, long, value_name = "S")]
    seed: Option<u32>,
    #[command(flatten)]
    pub target: TargetArgs,
}

impl GenerationArgs {
    /// Without `--seed`, each call draws a new one.
    pub fn reply(&self) -> Reply {
        let sampling = Sampling {
            temperature: self.temp,
            top_k: self.top_k,
            top_p: self.top_p,
            min_p: self.min_p,
            repetition_penalty: self.repeat_penalty,
            seed: self.seed.unwrap_or_else(|| fastrand::u32(..)),
        };
        Reply { sampling, limit: self.n_predict.unwrap_or(u32::MAX), ignore_stop: self.ignore_eos }
    }
}

/// Streams the text that `job` sends to standard output, and ends its line.
pub async fn show_reply<T, Job: Future<Output = headroom_core::Result<T>>>(
    context: &Context,
    job: impl FnOnce(Sender<String>) -> Job,
) -> Result<T> {
    let mut started = false;
    let show = |text: String| {
        context.bar.clear();
        started = true;
        write!(stdout(), "{}", plain(&text))?;
        Ok(stdout().flush()?)
    };
    let outcome = context.stream(job, show).await;
    if started {
        context.print("")?;
    }
    outcome
}

pub fn tokens_at(count: u64, rate: Option<f64>) -> String {
    let rate = rate.map(|rate| format!(" at {rate:.1} tokens/s"));
    format!("{count} tokens{}", rate.unwrap_or_default())
}

pub fn placement(report: &Report) -> String {
    match report.gpu_layers {
        0 => "CPU".to_owned(),
        all if all == report.layers => "GPU".to_owned(),
        some => format!("{some} of {} layers on the GPU", report.layers),
    }
}

pub fn seed_note(sampling: &Sampling) -> String {
    if sampling.temperature > 0.0 { format!("; seed {}", sampling.seed) } else { String::new() }
}
