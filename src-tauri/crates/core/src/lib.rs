//! The one API behind the window and the command line.
//!
//! Each module adds its own methods to [`Headroom`]. Apart from that handle, a module uses only
//! those before it:
//!
//! - `error`, `escape`, `files`, `target`, `preferences`
//! - `job`, `library`, `model`
//! - `device`, `timing`, `results`
//! - `fit`
//! - `generate`, `bench`
//! - `batch`, `study`, `diagnostics`

mod batch;
mod bench;
mod device;
mod diagnostics;
mod error;
pub mod escape;
mod files;
mod fit;
mod generate;
mod handle;
mod job;
pub mod library;
mod model;
mod preferences;
pub mod results;
#[cfg(test)]
#[allow(dead_code, reason = "the library's tests use the rest")]
#[path = "../tests/library/server.rs"]
mod server;
mod study;
mod target;
mod timing;

pub use batch::{
    BatchRequest, BatchRow, BatchSummary, MAX_LIST_BYTES, Prompt, Tally, read_prompts,
};
pub use bench::{BenchRequest, BenchRow, Check, Phase};
pub use device::{Capacity, DeviceCard, Forecast, Probe, Viewpoint};
pub use error::{Error, ErrorCode};
pub use files::replace_file;
pub use fit::{
    CacheOffer, Fit, FitOptions, ImportedSpeed, Listing, MemoryPlan, ModelFit, ModelFits,
    Recommendation, Trial, VariantFit, Verdict,
};
pub use generate::{
    ChatModel, ChatReady, ChatReply, ChatRequest, ChatSettings, Conversation, ConversationTitle,
    Exchange, Finish, GenerateRequest, Generated, Generation, LogitsRequest, Reply,
};
pub use handle::Headroom;
pub use headroom_device::{
    Advice, Apple, Budgets, Family, Handset, Identity, Probed, Strategy, Tier, Vitals, is_metered,
};
pub use headroom_engine::gpu::{AdapterInfo, AdapterKind};
pub use headroom_engine::{
    Cache, CacheType, KernelTime, Load, LoadStage, LoadState, Memory, Operation, Profile, Report,
    Sampling,
};
pub use headroom_text::{EncodeOptions, MAX_TEXT_BYTES};
pub use job::trace::export as export_trace;
pub use job::{Measurement, Monitor, Progress, Stage, Test, Transfer};
pub use model::ModelInfo;
pub use preferences::{Limit, Lowered, Preferences, Processor};
pub use study::{
    Choice, LeftOut, Queued, STARTER_MODEL, Selection, Studied, StudyOptions, StudyPhase,
    StudyPlan, StudyResult, StudyState,
};
pub use target::{Device, Target};
pub use timing::Method;

pub type Result<T> = std::result::Result<T, Error>;
