//! How a failure ends the program: its message, the flag that can help, and the exit status.

use std::error::Error;
use std::io;
use std::process::ExitCode;

use headroom_core::ErrorCode;

use crate::interrupts;
use crate::progress::Bar;

pub fn of_failure(error: &(dyn Error + 'static), bar: &Bar) -> ExitCode {
    // A command names the file of any other such error.
    if let Some(error) = error.downcast_ref::<io::Error>() {
        // The reader has all it wants, as in `headroom run … | head`.
        if error.kind() == io::ErrorKind::BrokenPipe {
            return ExitCode::SUCCESS;
        }
        bar.note(&format!("error: can't write to standard output: {error}"));
        return ExitCode::FAILURE;
    }
    let code = error.downcast_ref().map(|error: &headroom_core::Error| error.code);
    if code == Some(ErrorCode::Cancelled) {
        bar.note("cancelled");
        return ExitCode::from(interrupts::STATUS);
    }
    let advice = code.and_then(advice).map(|advice| format!(". {advice}"));
    bar.note(&format!("error: {error}{}", advice.unwrap_or_default()));
    ExitCode::FAILURE
}

/// The core's messages are the window's too, and so name no command or flag.
fn advice(code: ErrorCode) -> Option<&'static str> {
    Some(match code {
        ErrorCode::DataFolder => "HEADROOM_HOME chooses another folder",
        ErrorCode::DamagedPreferences => "`headroom device --reset` does so",
        ErrorCode::ModelNotFound => "`headroom models` lists the library and the catalogue",
        ErrorCode::NoGpu => "--device takes what `headroom device` lists",
        ErrorCode::OutOfMemory => {
            "`headroom fit` shows what would fit, and run, chat and batch take --force"
        }
        _ => return None,
    })
}

/// Help, the version or wrong usage. The last may quote a word, which may be a file's name.
pub fn of_usage(usage: &clap::Error, bar: &Bar) -> ExitCode {
    if usage.use_stderr() {
        bar.note(usage.to_string().trim_end());
    } else {
        usage.print().ok();
    }
    ExitCode::from(usage.exit_code() as u8)
}
