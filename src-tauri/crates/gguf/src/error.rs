use crate::TensorType;

/// Why a file can't be read or written as GGUF. Text from the file is shown escaped.
#[derive(Debug, thiserror::Error)]
pub enum GgufError {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("this is not a GGUF file: it does not start with \"GGUF\". Choose a .gguf model file")]
    NotGguf,
    #[error("the file is GGUF version {0}; Headroom reads versions 2 and 3. Choose another file")]
    Version(u32),
    #[error(
        "the file is big-endian GGUF, made for machines such as IBM Z. Choose the ordinary one"
    )]
    BigEndian,
    #[error(
        "the file is truncated: it has {found} bytes and needs at least {needed}. Download it again"
    )]
    Truncated { needed: u64, found: u64 },
    #[error("the file is damaged: {0}. Download it again")]
    Malformed(String),
    #[error("{what} is {found}, over Headroom's limit of {limit}")]
    OverLimit { what: &'static str, found: u64, limit: u64 },
    #[error(
        "tensor {tensor:?} has type {type_name}, which Headroom can't run. Choose another quantisation"
    )]
    UnsupportedType { tensor: String, type_name: String },
    #[error("this file is {0}, not a model. Choose the model's own .gguf file")]
    NotAModel(&'static str),
    #[error(
        "the model is split into several files, and {0:?} is missing. Put it beside the others"
    )]
    MissingShard(String),
    #[error(
        "a file says that it is shard {number} of {count}, and its name does not. Keep a split model's files together, under the names they came with"
    )]
    StrayShard { number: u32, count: u32 },
    #[error("shard {name:?}: {cause}")]
    InShard { name: String, cause: Box<GgufError> },
    #[error("the file's metadata lacks {0:?}")]
    MissingKey(String),
    #[error("the file's metadata {key:?} is not {expected}")]
    WrongKind { key: String, expected: &'static str },
    #[error("Headroom can't quantise to {0}")]
    NoQuantizer(TensorType),
}
