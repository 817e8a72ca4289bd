//! The one API behind the window and the command line.

mod batch;
mod bench;
mod budgets;
mod card;
mod chat;
mod conversations;
mod diagnostics;
mod error;
mod fit;
mod forecast;
mod generate;
mod handle;
pub mod library;
mod logits;
mod model;
mod preferences;
mod progress;
mod reference;
mod replace;
pub mod results;
#[cfg(test)]
#[allow(dead_code, reason = "the library's tests use the rest")]
#[path = "../tests/library/server.rs"]
mod server;
mod study;
mod target;
mod thermal;
mod timing;
mod tokenize;
mod trace;
mod worker;

pub use batch::{
    BatchRequest, BatchRow, BatchSummary, MAX_LIST_BYTES, Prompt, Tally, read_prompts,
};
pub use bench::{BenchRequest, BenchRow, Check, Phase};
pub use budgets::{Capacity, Probe, Viewpoint};
pub use card::DeviceCard;
pub use chat::{ChatModel, ChatReady, ChatReply, ChatRequest, Exchange};
pub use conversations::{ChatSettings, Conversation, ConversationTitle};
pub use error::{Error, ErrorCode};
pub use fit::{
    CacheOffer, Fit, FitOptions, ImportedSpeed, Limit, Listing, MemoryPlan, ModelFit, ModelFits,
    Recommendation, Trial, VariantFit, Verdict,
};
pub use forecast::Forecast;
pub use generate::{Finish, GenerateRequest, Generated, Generation, Reply};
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
pub use logits::LogitsRequest;
pub use model::ModelInfo;
pub use preferences::{Preferences, Processor};
pub use progress::{Monitor, Progress, Stage};
pub use replace::replace_file;
pub use study::{
    Agreement, Choice, LeftOut, Lowered, Queued, STARTER_MODEL, Selection, Skipped, Studied,
    StudyOptions, StudyPhase, StudyPlan, StudyResult, StudyState,
};
pub use target::{Device, Target};
pub use timing::{Measurement, Method, Test};

pub type Result<T> = std::result::Result<T, Error>;
