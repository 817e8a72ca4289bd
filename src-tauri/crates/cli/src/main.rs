//! The `headroom` command. Results go to standard output, and all else to standard error.

mod args;
#[cfg(target_os = "linux")]
mod bus_error;
mod commands;
mod examples;
mod progress;
mod terminal;

use std::error::Error;
use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use headroom_core::{ErrorCode, Headroom, Monitor};

use crate::commands::{Command, Context};
use crate::progress::Bar;

type Result<T = ()> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// What a shell reports for a program that Ctrl-C ended.
const INTERRUPTED: u8 = 130;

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

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let cli = args::parse(std::env::args_os().collect()).unwrap_or_else(|usage| usage.exit());
    #[cfg(target_os = "linux")]
    bus_error::explain();
    let bar = Bar::new();
    let outcome = run(cli, &bar).await;
    bar.clear();
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    // A command names the file of any other such error.
    if let Some(error) = error.downcast_ref::<io::Error>() {
        // The reader has all it wants, as in `headroom run … | head`.
        if error.kind() == io::ErrorKind::BrokenPipe {
            return ExitCode::SUCCESS;
        }
        bar.note(&format!("error: can't write to standard output: {error}"));
        return ExitCode::FAILURE;
    }
    if error
        .downcast_ref()
        .is_some_and(|error: &headroom_core::Error| error.code == ErrorCode::Cancelled)
    {
        bar.note("cancelled");
        return ExitCode::from(INTERRUPTED);
    }
    bar.note(&format!("error: {error}"));
    ExitCode::FAILURE
}

async fn run(Cli { command, trace }: Cli, bar: &Bar) -> Result {
    let shown = bar.clone();
    let monitor = Monitor::new(move |progress| shown.show(&progress));
    let interrupts = tokio::spawn(cancel_on_interrupt(monitor.clone())).abort_handle();
    let context = Context { headroom: Headroom::open()?, monitor, bar: bar.clone(), interrupts };
    let outcome = command.run(&context).await;
    context.monitor.cancel();
    context.headroom.close().await;
    let Some(path) = trace else { return outcome };
    let written = std::fs::write(&path, context.headroom.trace());
    outcome.and(written.map_err(|error| format!("{}: {error}", path.display()).into()))
}

/// The first Ctrl-C lets the job clean up. The second does not wait for it.
async fn cancel_on_interrupt(monitor: Monitor) -> io::Result<()> {
    tokio::signal::ctrl_c().await?;
    monitor.cancel();
    tokio::signal::ctrl_c().await?;
    std::process::exit(INTERRUPTED.into())
}
