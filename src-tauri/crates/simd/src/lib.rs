//! Threaded, vectorised kernels for the CPU executor. They know nothing of models.
//!
//! Each kernel is written once on 16-lane vectors, which are one register with AVX-512, two with
//! AVX2 and four with NEON, and is chosen at run time.

mod attention;
mod ceilings;
mod cpu;
mod elementwise;
mod floats;
mod lanes;
mod native;
mod product;
mod quants;
mod recurrence;
mod staging;
mod team;
#[cfg(test)]
mod tests;
mod tile;

pub use attention::{Cached, Heads, Visible};
pub use cpu::Cpu;
pub use elementwise::{Gate, rms_norm};
pub use lanes::Buffer;
pub use product::Weights;
pub use recurrence::{Recurrence, Taps, Token};
pub use staging::Staging;
