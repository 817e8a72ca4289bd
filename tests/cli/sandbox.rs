//! A folder to run the command in, and models to put there.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use headroom_engine::standin::StandIn;
use headroom_gguf::{Metadata, Strings, TensorType};
use tempfile::TempDir;

pub const VOCABULARY: usize = 301;

/// A llama with a token for each byte, and some words that would steer a terminal.
pub fn model() -> Vec<u8> {
    StandIn::tiny("llama", &[TensorType::Q8_0]).write(text_metadata()).unwrap()
}

pub fn text_metadata() -> Metadata {
    let mut tokens = vec![("<unk>".to_owned(), 2), ("<s>".into(), 3), ("</s>".into(), 3)];
    tokens.extend((0..=255).map(|byte| (format!("<0x{byte:02X}>"), 6)));
    tokens.extend((tokens.len()..VOCABULARY).map(|word| (format!("\x1b[{word}m"), 1)));
    let mut metadata = Metadata::default();
    metadata.insert("tokenizer.ggml.model", "llama");
    metadata
        .insert("tokenizer.ggml.tokens", tokens.iter().map(|token| &token.0).collect::<Strings>());
    metadata.insert(
        "tokenizer.ggml.token_type",
        tokens.iter().map(|token| token.1).collect::<Vec<i32>>(),
    );
    metadata.insert("tokenizer.ggml.scores", vec![0f32; VOCABULARY]);
    metadata.insert("tokenizer.ggml.add_space_prefix", false);
    metadata.insert("tokenizer.ggml.bos_token_id", 1u32);
    metadata.insert("tokenizer.ggml.eos_token_id", 2u32);
    metadata.insert(
        "tokenizer.chat_template",
        "{% for turn in messages %}Q:{{ turn.content }}{% endfor %}A:",
    );
    metadata
}

pub struct Sandbox(TempDir);

pub struct Outcome {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Sandbox {
    /// Holds [`model`] as `m.gguf`.
    pub fn new() -> Self {
        let sandbox = Self(TempDir::new().unwrap());
        sandbox.write("m.gguf", model());
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    /// `line` is split at spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_headroom"));
        command.args(line.split(' ')).current_dir(self.0.path());
        // The endpoint is no address, so that no test can reach a hub.
        command.env("HEADROOM_HOME", self.path("home")).env("HF_ENDPOINT", "none");
        command
    }

    pub fn run(&self, line: &str) -> Outcome {
        let output = self.command(line).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome { status: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }

    #[track_caller]
    pub fn succeed(&self, line: &str) -> Outcome {
        let outcome = self.run(line);
        assert_eq!(outcome.status, Some(0), "{line}\n{}{}", outcome.out, outcome.err);
        outcome
    }

    /// Expects status 1, no result, and one line that holds each of `words`.
    #[track_caller]
    pub fn fail(&self, line: &str, words: &[&str]) {
        let Outcome { status, out, err } = self.run(line);
        assert_eq!((status, &*out, err.lines().count()), (Some(1), "", 1), "{line}\n{err}");
        assert!(
            err.starts_with("error: ") && words.iter().all(|word| err.contains(word)),
            "{line}\n{err}"
        );
    }
}

/// Ctrl-C.
#[cfg(unix)]
pub fn interrupt(child: &std::process::Child) {
    let kill = format!("kill -INT {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}
