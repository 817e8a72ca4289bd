//! A chat's messages, from a keyboard or from a pipe.

use std::io::{self, IsTerminal, stdin};

use headroom_core::{Error, ErrorCode, Monitor};
use rustyline::error::ReadlineError;
use rustyline::{Behavior, Config, DefaultEditor};
use tokio::sync::mpsc::{Receiver, channel};

use crate::Result;

pub enum Input {
    /// A terminal's own editing cuts a long line silently, and sends each line of a paste apart.
    Typed(Box<DefaultEditor>),
    /// Read on their own thread, so that Ctrl-C is heard while waiting for one.
    Piped(Receiver<io::Result<String>>),
}

impl Input {
    pub fn open() -> Result<Self> {
        if stdin().is_terminal() {
            // The prompt goes to the terminal even where the replies go to a file.
            let config = Config::builder().behavior(Behavior::PreferTerm).auto_add_history(true);
            return Ok(Self::Typed(Box::new(DefaultEditor::with_config(config.build())?)));
        }
        let (send, lines) = channel(1);
        std::thread::spawn(move || stdin().lines().try_for_each(|line| send.blocking_send(line)));
        Ok(Self::Piped(lines))
    }

    /// `None` at the end of the input. A line that ends in `\` goes on in the next.
    pub async fn next(&mut self, monitor: &Monitor) -> Result<Option<String>> {
        let mut message = String::new();
        while let Some(line) =
            self.line(if message.is_empty() { "\n> " } else { "  " }, monitor).await?
        {
            message += line.trim_start_matches('\u{feff}');
            if !message.ends_with('\\') {
                return Ok(Some(message));
            }
            message.pop();
            message.push('\n');
        }
        Ok(Some(message).filter(|message| !message.is_empty()))
    }

    async fn line(&mut self, prompt: &str, monitor: &Monitor) -> Result<Option<String>> {
        let line = match self {
            Self::Typed(editor) => match editor.readline(prompt) {
                Err(ReadlineError::Eof) => Ok(None),
                Err(ReadlineError::Interrupted) => {
                    return Err(Error::new(ErrorCode::Cancelled, "cancelled").into());
                }
                line => line.map(Some).map_err(io::Error::other),
            },
            Self::Piped(lines) => monitor.unless_cancelled(lines.recv()).await?.transpose(),
        };
        Ok(line.map_err(|error| format!("standard input: {error}"))?)
    }
}
