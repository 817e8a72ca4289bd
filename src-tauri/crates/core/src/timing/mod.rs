//! What benchmarks and studies share: timing a loaded model, and the reference that it is held to.

mod cooler;
mod reference;
mod track;

pub(crate) use reference::{Reference, multiply_adds};
pub use track::Method;
pub(crate) use track::{Track, random_tokens};
