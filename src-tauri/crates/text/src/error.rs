use headroom_gguf::GgufError;

use crate::MAX_TEXT_BYTES;

/// Why text can't be turned into tokens. Text from the file is shown escaped.
#[derive(Debug, thiserror::Error)]
pub enum TextError {
    #[error(transparent)]
    Metadata(#[from] GgufError),
    #[error("the model's tokenizer is {0:?}, which Headroom can't run. Choose another model")]
    UnknownTokenizer(String),
    #[error("the model's pre-tokenizer is {0:?}, which Headroom can't run. Choose another model")]
    UnknownPreTokenizer(String),
    #[error("the model's tokenizer is damaged: {0}. Download the model again")]
    Malformed(String),
    #[error("the model has {found} {what}, over Headroom's limit of {limit}. Choose another model")]
    OverLimit { found: usize, limit: usize, what: &'static str },
    #[error("the text has {0} bytes, over Headroom's limit of {MAX_TEXT_BYTES}. Shorten it")]
    TooLong(usize),
    #[error(
        "the model has no chat template. Choose an instruct model, or on the command line give it raw text (--raw)"
    )]
    NoTemplate,
    #[error("the model's chat template refuses this conversation: {0:?}")]
    Refused(String),
    #[error(
        "the model's chat template fails: {0:?}. Choose another model, or on the command line give it raw text (--raw)"
    )]
    Template(String),
}
