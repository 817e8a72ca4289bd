//! Runs the real `headroom` command on tiny stand-in models.

mod bad_input;
mod batch;
mod bench;
mod chat;
mod database;
#[cfg(target_os = "linux")]
mod faults;
mod fit;
mod library;
mod logits;
mod results;
mod run;
mod sandbox;
#[allow(dead_code, reason = "the core's tests use the rest")]
#[path = "../../src-tauri/crates/core/tests/library/server.rs"]
mod server;
mod study;
mod tokenize;
