//! This device: what it is, how much memory a model may take, and how fast it should decode.

mod budgets;
mod card;
pub(crate) mod forecast;

pub use budgets::{Capacity, Probe, Viewpoint};
pub(crate) use budgets::{Survey, Surveys};
pub use card::DeviceCard;
pub use forecast::Forecast;
