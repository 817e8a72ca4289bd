//! The first Ctrl-C cancels the job, which can then clean up. The second does not wait for it.

use headroom_core::Monitor;
use tokio::sync::watch;

/// What a shell reports for a program that Ctrl-C ended.
pub const STATUS: u8 = 130;

#[derive(Clone)]
pub struct Interrupts(watch::Sender<Option<Monitor>>);

impl Interrupts {
    /// Listens off the command's thread, which may be stuck writing to a pipe that nobody reads.
    pub fn listen(first: Monitor) -> Self {
        let (aim, job) = watch::channel(Some(first));
        // Here, since the task may first run after the command has begun.
        #[cfg(unix)]
        let signals = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::interrupt());
        #[cfg(windows)]
        let signals = tokio::signal::windows::ctrl_c();
        tokio::spawn(async move {
            let Ok(mut signals) = signals else { return };
            while signals.recv().await.is_some() {
                match &*job.borrow() {
                    Some(job) if job.check().is_ok() => job.cancel(),
                    _ => std::process::exit(STATUS.into()),
                }
            }
        });
        Self(aim)
    }

    /// With no job to cancel, Ctrl-C ends the program.
    pub fn aim_at(&self, job: Option<Monitor>) {
        self.0.send_replace(job);
    }
}
