use std::io::Read;
use std::process::{Child, Stdio};

use crate::sandbox::Sandbox;

const RUN: &str = "run -m m.gguf --device cpu --ignore-eos";

#[test]
fn a_seed_repeats_a_reply() {
    let sandbox = Sandbox::new();
    let reply = |seed| sandbox.succeed(&format!("{RUN} -p hi -n 30 --temp 2 --seed {seed}")).out;
    assert_eq!(reply(1), reply(1));
    assert_ne!(reply(1), reply(2));
}

#[test]
fn the_prompt_goes_through_the_template_unless_raw() {
    let sandbox = Sandbox::new();
    let run = |flags| sandbox.succeed(&format!("{RUN} -n 20 --temp 2 --seed 1 {flags}"));
    let (chat, raw) = (run("-p hi"), run("--raw -p Q:hiA:"));
    assert_eq!(chat.out, raw.out);
    assert!(chat.err.starts_with("prompt: 7 tokens at "), "{}", chat.err);
    assert!(chat.err.contains("decode: 20 tokens at ") && chat.err.contains("context 4096"));
}

#[test]
fn a_reply_ends_at_a_stop_token_or_says_that_the_context_is_full() {
    let sandbox = Sandbox::new();
    let flags = "-p hi -c 2000 --temp 100 --top-k 0 --top-p 1 --min-p 0 --seed 1";
    let stopped = sandbox.succeed(&format!("run -m m.gguf --device cpu {flags}"));
    assert!(!stopped.err.contains("full"), "{}", stopped.err);
    let full = sandbox.succeed(&format!("{RUN} {flags}"));
    assert!(full.err.contains("context 2000, which is full"), "{}", full.err);
    assert!(full.out.contains("\\u001b["), "the model never tried to steer the terminal");
    assert!(!full.out.contains(|c: char| c.is_control() && c != '\n' && c != '\t'));
}

/// A run that would go on for minutes, once its first text has come.
fn streaming(sandbox: &Sandbox) -> Child {
    let mut command = sandbox.command(&format!("{RUN} -p hi -c 32768 --temp 5"));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    child
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let sandbox = Sandbox::new();
    let mut child = streaming(&sandbox);
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]));
}

#[cfg(unix)]
#[test]
fn ctrl_c_cancels() {
    let sandbox = Sandbox::new();
    let child = streaming(&sandbox);
    crate::sandbox::interrupt(&child);
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(130), &b"cancelled\n"[..]));
}
