//! The `headroom` command. Results go to standard output, and all else to standard error.

mod args;
#[cfg(target_os = "linux")]
mod bus_error;
mod commands;
mod context;
mod ending;
mod examples;
mod interrupts;
mod progress;
mod spelling;

use std::error::Error;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use headroom_core::Headroom;

use crate::commands::Command;
use crate::context::Context;
use crate::progress::Bar;

type Result<T = ()> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// How fast and how correctly language models run on this device.
#[derive(Parser)]
#[command(name = "headroom", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Write the latest events to FILE at the end, for Perfetto
    #[arg(long, global = true, value_name = "FILE")]
    trace: Option<PathBuf>,
}

fn main() -> ExitCode {
    // With no session, as in a container, Mesa's layer for ordering GPUs prints errors about Wayland.
    if cfg!(target_os = "linux") && std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread has started.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    start()
}

// The command runs on the main thread, and the worker listens for Ctrl-C.
#[tokio::main(worker_threads = 1)]
async fn start() -> ExitCode {
    let bar = Bar::new();
    let cli = match parse(std::env::args_os().collect()) {
        Ok(cli) => cli,
        Err(usage) => return ending::of_usage(&usage, &bar),
    };
    #[cfg(target_os = "linux")]
    bus_error::explain();
    let outcome = run(cli, &bar).await;
    bar.clear();
    outcome.map_or_else(|error| ending::of_failure(&*error, &bar), |()| ExitCode::SUCCESS)
}

fn parse(words: Vec<OsString>) -> clap::error::Result<Cli> {
    Cli::from_arg_matches(&spelling::parse(examples::add_to(Cli::command()), words)?)
}

async fn run(Cli { command, trace }: Cli, bar: &Bar) -> Result {
    let context = Context::new(Headroom::open()?, bar.clone());
    let outcome = command.run(&context).await;
    context.monitor.cancel();
    context.headroom.close().await;
    let Some(path) = trace else { return outcome };
    let written = std::fs::write(&path, headroom_core::export_trace());
    outcome.and(written.map_err(|error| format!("{}: {error}", path.display()).into()))
}
