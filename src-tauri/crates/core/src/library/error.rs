use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use headroom_gguf::GgufError;

use crate::{Error, ErrorCode};

/// Why a model can't be had. Text from a server or a checkpoint is shown escaped, and no variant
/// holds the token or a signed address.
#[derive(Debug, thiserror::Error)]
pub enum LibraryError {
    #[error("cancelled")]
    Cancelled,
    #[error(
        "there is no file {0:?}. Give the path of a .gguf file, or a name like owner/repo:Q8_0"
    )]
    NoSuchModel(String),
    #[error("{0} is not in the library. Download it first")]
    NotStored(String),
    #[error("{0} is not in the library")]
    NotInLibrary(String),
    #[error("{name} was used in place, and {path:?} is gone. Put it back, or remove the model")]
    Moved { name: String, path: PathBuf },
    #[error("a download or import is using the folder of {0}. Stop it, or wait for it")]
    Busy(String),
    #[error("{address:?} can't be pulled: {reason}")]
    BadAddress { address: String, reason: &'static str },
    #[error("{file}: {cause}")]
    Model { file: String, cause: GgufError },
    #[error("{0}")]
    BadSetting(&'static str),
    #[error(
        "the hub has no repository {0}. Check the name, or if it is private, set a token in Settings or HF_TOKEN"
    )]
    NoSuchRepository(String),
    #[error(
        "{0} is gated, and no token is set. Put an access token of your hub account in Settings or HF_TOKEN"
    )]
    TokenMissing(String),
    #[error("the hub does not accept the token. Check it in Settings or HF_TOKEN")]
    TokenRejected,
    #[error(
        "{0} is gated, and your account has no access. Accept its terms on its page at the hub"
    )]
    TermsNotAccepted(String),
    #[error(
        "the hub refuses access to {0}. Check its page, and what your token is allowed to read"
    )]
    Forbidden(String),
    #[error("{repo} has no {wanted}. Add one of these after a colon: {}", .available.join(", "))]
    NoSuchQuant { repo: String, wanted: String, available: Vec<String> },
    #[error("{repo} can't be pulled: {reason}")]
    Unusable { repo: String, reason: String },
    #[error("the checkpoint can't be converted: {0}. Pull a GGUF repository of this model instead")]
    Inconvertible(String),
    #[error("can't download from {host}: {cause}. Check the connection and try again")]
    Network { host: String, cause: String },
    #[error("{host} gave an unusable answer: {fault}. Check HF_ENDPOINT, or try again later")]
    BadAnswer { host: String, fault: String },
    #[error("{0:?} arrived with the wrong size or hash, and was discarded. Try again")]
    Corrupt(String),
    #[error(
        "the model needs {} MiB of storage, and {} MiB is free. Free some space and try again",
        .needed.div_ceil(1 << 20), .available >> 20
    )]
    NoSpace { needed: u64, available: u64 },
    #[error("this connection is metered, and {} would be downloaded over it", amount(*.bytes))]
    Metered { bytes: u64 },
    #[error("the storage filled up. Free some space and try again: what was downloaded is kept")]
    StorageFull,
    #[error("can't use {path:?}: {cause}")]
    Storage { path: PathBuf, cause: io::Error },
    #[error("can't write to {path:?}: {cause}")]
    Unwritable { path: PathBuf, cause: io::Error },
    #[error("{0:?} is a pipe or a device, and a model is read in place. Save it to a file first")]
    NotAFile(PathBuf),
}

impl From<LibraryError> for Error {
    fn from(error: LibraryError) -> Self {
        use GgufError::{BigEndian, Io, NotAModel, Version};
        use LibraryError::*;
        let code = match error {
            Unwritable { path, cause } => return Self::in_data_folder(&path, cause),
            Cancelled => ErrorCode::Cancelled,
            NoSuchModel(_) | NoSuchRepository(_) | NoSuchQuant { .. } => ErrorCode::ModelNotFound,
            NotStored(_) | NotInLibrary(_) | Moved { .. } => ErrorCode::ModelNotFound,
            BadSetting(_) | NotAFile(_) | BadAddress { .. } | Busy(_) => ErrorCode::InvalidRequest,
            Storage { .. } | Model { cause: Io(_), .. } => ErrorCode::Storage,
            Unusable { .. } | Inconvertible(_) => ErrorCode::UnsupportedModel,
            Model { cause: NotAModel(_) | Version(_) | BigEndian, .. } => {
                ErrorCode::UnsupportedModel
            }
            Model { .. } => ErrorCode::DamagedModel,
            TokenMissing(_) | TokenRejected => ErrorCode::AccessDenied,
            Forbidden(_) | TermsNotAccepted(_) => ErrorCode::AccessDenied,
            Network { .. } | BadAnswer { .. } | Corrupt(_) => ErrorCode::DownloadFailed,
            Metered { .. } => ErrorCode::Metered,
            NoSpace { .. } | StorageFull => ErrorCode::NoSpace,
        };
        Self::new(code, error)
    }
}

fn amount(bytes: u64) -> String {
    if bytes == 0 { "a model".into() } else { format!("{} MiB", bytes.div_ceil(1 << 20)) }
}

pub(super) type Result<T, E = LibraryError> = std::result::Result<T, E>;

/// Names the file that is not a sound model.
pub(super) trait InModel<T> {
    fn in_model(self, file: impl Display) -> Result<T>;
}

impl<T> InModel<T> for Result<T, GgufError> {
    fn in_model(self, file: impl Display) -> Result<T> {
        self.map_err(|cause| LibraryError::Model { file: file.to_string(), cause })
    }
}

/// Names the file in a failed file operation.
pub(super) trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| storage_error(path, cause))
    }
}

pub(super) fn storage_error(path: &Path, cause: io::Error) -> LibraryError {
    match cause.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => LibraryError::StorageFull,
        _ => LibraryError::Storage { path: path.to_owned(), cause },
    }
}
