//! The GPU executor against the CPU's. These tests fail where there is no adapter.

mod agreement;
mod memory;
mod recurrence;
mod reports;
mod sampling;
mod sessions;
mod support;
mod translation;
