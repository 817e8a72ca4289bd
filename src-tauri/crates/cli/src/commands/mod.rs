mod batch;
mod bench;
mod chat;
mod completions;
mod device;
mod facts;
mod fit;
mod generation;
mod import;
mod logits;
mod models;
mod pull;
mod results;
mod rm;
mod run;
mod study;
mod tokenize;

use clap::Subcommand;

use crate::Result;
use crate::context::Context;

#[derive(Subcommand)]
pub enum Command {
    /// Measure how fast and how correctly a real model runs here
    Study(study::Args),
    /// List, export, import and delete the results of studies
    Results(results::Args),
    /// Generate a reply to a prompt
    Run(run::Args),
    /// Talk with a model
    Chat(chat::Args),
    /// Reply to a list of prompts, many at a time
    Batch(batch::Args),
    /// Time prefill and decode, with llama-bench's flags and formats
    Bench(Box<bench::Args>),
    /// Show this device, its budgets and its GPUs
    Device(device::Args),
    /// Say whether a model fits, and how fast it should run
    Fit(fit::Args),
    /// List the catalogue and the library, with verdicts and a recommendation
    Models(models::Args),
    /// Write the logits after each of a list of tokens
    Logits(logits::Args),
    /// Download a model into the library, and print its file's path
    Pull(pull::Args),
    /// Add your own GGUF files to the library, and print their names there
    Import(import::Args),
    /// Remove a model from the library. Your own files are never deleted
    Rm(rm::Args),
    /// Print a text's token ids as a JSON array
    Tokenize(tokenize::Args),
    /// Print a script that completes headroom's commands and flags in a shell
    Completions(completions::Args),
}

impl Command {
    pub async fn run(self, context: &Context) -> Result {
        match self {
            Self::Study(args) => study::run(args, context).await,
            Self::Results(args) => results::run(args, context),
            Self::Run(args) => run::run(args, context).await,
            Self::Chat(args) => chat::run(args, context).await,
            Self::Batch(args) => batch::run(args, context).await,
            Self::Bench(args) => bench::run(*args, context).await,
            Self::Device(args) => device::run(args, context).await,
            Self::Fit(args) => fit::run(args, context).await,
            Self::Models(args) => models::run(args, context).await,
            Self::Logits(args) => logits::run(args, context).await,
            Self::Pull(args) => pull::run(args, context).await,
            Self::Import(args) => import::run(args, context).await,
            Self::Rm(args) => rm::run(args, context).await,
            Self::Tokenize(args) => tokenize::run(args, context).await,
            Self::Completions(args) => completions::run(args, context),
        }
    }
}
