use std::fmt::Display;
use std::io::ErrorKind;
use std::path::Path;

use headroom_engine::EngineError;
use headroom_gguf::GgufError;
use headroom_text::TextError;
use serde::{Deserialize, Serialize};

/// Every failure, as both front ends get it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, specta::Type, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: ErrorCode,
    /// The cause, and what to do about it.
    pub message: String,
    /// Of a job that failed, the last lines of the log.
    #[serde(default)]
    pub log: Vec<String>,
}

/// Stable: a code is never renamed or reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, specta::Type)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    Cancelled,
    InvalidRequest,
    /// A file or folder can't be read or written.
    Storage,
    /// The data folder can't be written at all.
    DataFolder,
    /// The saved processor and budgets can't be read, until they are set anew.
    DamagedPreferences,
    NoSpace,
    ModelNotFound,
    AccessDenied,
    DownloadFailed,
    /// Ask the user, call `allow_metered` on a yes, and start the job again.
    Metered,
    DamagedModel,
    UnsupportedModel,
    ContextFull,
    NoGpu,
    OutOfMemory,
    DeviceLost,
    TimedOut,
    WrongOutput,
    /// A fault in Headroom itself.
    Internal,
}

impl Error {
    pub fn new(code: ErrorCode, message: impl Display) -> Self {
        Self { code, message: message.to_string(), log: Vec::new() }
    }

    /// Of a request, or a user's file, that can't be taken as it is.
    pub(crate) fn invalid(message: impl Display) -> Self {
        Self::new(ErrorCode::InvalidRequest, message)
    }

    /// Of a failure to write `path`, which is the data folder or lies in it.
    pub(crate) fn in_data_folder(path: &Path, cause: std::io::Error) -> Self {
        use ErrorKind::{AlreadyExists, NotADirectory, PermissionDenied, ReadOnlyFilesystem};
        let fault = match cause.kind() {
            PermissionDenied | ReadOnlyFilesystem => "it is read-only. Make it writable",
            AlreadyExists | NotADirectory => "a file is in the way. Move that",
            _ => return Self::from(cause).about(path.display()),
        };
        Self::new(ErrorCode::DataFolder, format!("can't keep data in {}: {fault}", path.display()))
    }

    /// Names the file or model that the failure concerns.
    pub fn about(self, subject: impl Display) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
                Self::new(ErrorCode::NoSpace, "the disk is full. Free some space and try again")
            }
            _ => Self::new(ErrorCode::Storage, error),
        }
    }
}

impl From<GgufError> for Error {
    fn from(error: GgufError) -> Self {
        let code = match error {
            GgufError::Io(_) => ErrorCode::Storage,
            GgufError::Version(_)
            | GgufError::BigEndian
            | GgufError::OverLimit { .. }
            | GgufError::UnsupportedType { .. }
            | GgufError::NotAModel(_)
            | GgufError::NoQuantizer(_) => ErrorCode::UnsupportedModel,
            _ => ErrorCode::DamagedModel,
        };
        Self::new(code, error)
    }
}

impl From<EngineError> for Error {
    fn from(error: EngineError) -> Self {
        use EngineError::*;
        let code = match error {
            File(error) => return error.into(),
            UnknownArchitecture { .. } | Unsupported(_) => ErrorCode::UnsupportedModel,
            Inconsistent(_) => ErrorCode::DamagedModel,
            InvalidRequest(_) | TokenOutOfRange { .. } => ErrorCode::InvalidRequest,
            ContextFull { .. } => ErrorCode::ContextFull,
            NoAdapter(_) => ErrorCode::NoGpu,
            OverDeviceLimit { .. } | OutOfMemory { .. } => ErrorCode::OutOfMemory,
            DeviceLost(_) => ErrorCode::DeviceLost,
            Gpu(_) | NonFinite => ErrorCode::WrongOutput,
            Cancelled => ErrorCode::Cancelled,
        };
        Self::new(code, error)
    }
}

impl From<TextError> for Error {
    fn from(error: TextError) -> Self {
        let code = match error {
            TextError::Metadata(error) => return error.into(),
            TextError::Malformed(_) => ErrorCode::DamagedModel,
            TextError::TooLong(_) | TextError::Refused(_) => ErrorCode::InvalidRequest,
            _ => ErrorCode::UnsupportedModel,
        };
        Self::new(code, error)
    }
}
