//! Whether a model fits, told from the plan that would allocate it.

mod admit;
mod by_size;
mod candidate;
mod finding;
mod imported;
mod listing;
mod recommend;
mod shapes;
mod single;
#[cfg(test)]
mod tests;
mod trial;
mod verdict;

pub(crate) use admit::{Room, layers_without_gpu};
pub use finding::{
    CacheOffer, Fit, FitOptions, ImportedSpeed, MemoryPlan, ModelFits, VariantFit, Verdict,
};
pub use listing::Listing;
pub use recommend::Recommendation;
pub(crate) use shapes::Shapes;
pub use single::ModelFit;
pub use trial::Trial;
pub(crate) use verdict::DEFAULT_CONTEXT;
