//! What every command works with: the core, its input and output, and the user's Ctrl-C.

use std::fs::File;
use std::io::{self, Read, Write, stdin, stdout};
use std::path::Path;

use headroom_core::escape::plain;
use headroom_core::{Headroom, Monitor};
pub use tokio::sync::mpsc::UnboundedSender as Sender;
use tokio::sync::mpsc::unbounded_channel;

use crate::Result;
use crate::interrupts::Interrupts;
use crate::progress::Bar;

pub struct Context {
    pub headroom: Headroom,
    /// Shows progress on `bar`, and is cancelled by Ctrl-C.
    pub monitor: Monitor,
    pub bar: Bar,
    interrupts: Interrupts,
}

impl Context {
    pub fn new(headroom: Headroom, bar: Bar) -> Self {
        let monitor = bar.monitor();
        Self { headroom, interrupts: Interrupts::listen(monitor.clone()), monitor, bar }
    }

    /// For the next job of a command that outlives a cancelled one. Ctrl-C now cancels that.
    pub fn renewed(&self) -> Self {
        let (bar, interrupts) = (self.bar.clone(), self.interrupts.clone());
        let monitor = bar.monitor();
        interrupts.aim_at(Some(monitor.clone()));
        Self { headroom: self.headroom.clone(), monitor, bar, interrupts }
    }

    /// For work that has nothing to clean up, and heeds no monitor.
    pub fn end_at_first_interrupt(&self) {
        self.interrupts.aim_at(None);
    }

    /// Parses a file, or standard input for `-`. `parse` gets one byte over `most` of a longer one.
    pub async fn read<T: Send + 'static>(
        &self,
        path: &Path,
        most: usize,
        parse: fn(&Path, &[u8]) -> Result<T>,
    ) -> Result<T> {
        let (name, (send, parsed)) = (path.to_owned(), tokio::sync::oneshot::channel());
        let read = move || {
            let mut bytes = Vec::new();
            open(&name)?.0.take(most as u64 + 1).read_to_end(&mut bytes)?;
            parse(&name, &bytes)
        };
        // On its own thread, so that Ctrl-C is heard while a pipe stays open.
        std::thread::spawn(move || _ = send.send(read()));
        let parsed = self.monitor.unless_cancelled(parsed).await??;
        Ok(parsed.map_err(|error| format!("{}: {error}", path.display()))?)
    }

    /// Runs `job` and shows what it sends, so that the engine thread never waits for a terminal.
    /// If showing fails, the job is cancelled.
    pub async fn stream<Item, T, Job: Future<Output = headroom_core::Result<T>>>(
        &self,
        job: impl FnOnce(Sender<Item>) -> Job,
        mut show: impl FnMut(Item) -> Result,
    ) -> Result<T> {
        let (sender, mut items) = unbounded_channel();
        let drain = async {
            while let Some(item) = items.recv().await {
                show(item).inspect_err(|_| self.monitor.cancel())?;
            }
            Result::Ok(())
        };
        let (outcome, shown) = tokio::join!(job(sender), drain);
        shown?;
        Ok(outcome?)
    }

    /// Writes a result and a newline to standard output.
    pub fn print(&self, text: &str) -> Result {
        self.bar.clear();
        Ok(writeln!(stdout(), "{}", plain(text))?)
    }
}

/// A file and its size, or standard input for `-`.
pub fn open(path: &Path) -> io::Result<(Box<dyn Read + Send>, Option<u64>)> {
    if path == "-" {
        return Ok((Box::new(stdin()), None));
    }
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    Ok((Box::new(file), Some(size)))
}
