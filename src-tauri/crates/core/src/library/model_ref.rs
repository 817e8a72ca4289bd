use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::hub_model::{HubModel, is_name};
use super::{LibraryError, address};

const IMPORT_PREFIX: &str = "local:";

/// A model as the user names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ModelRef {
    Path(PathBuf),
    Hub(HubModel),
    /// `local:name`
    Imported(String),
}

impl ModelRef {
    /// `owner/repo[:QUANT]` or `local:name`, whatever files there are.
    pub(super) fn named(text: &str) -> Option<Self> {
        match text.strip_prefix(IMPORT_PREFIX) {
            Some(name) => is_name(name).then(|| Self::Imported(name.to_owned())),
            None => text.parse().ok().map(Self::Hub),
        }
    }

    /// Refuses what is not a repository's name or address.
    pub fn on_hub(self) -> Result<HubModel, LibraryError> {
        match self {
            Self::Hub(model) => Ok(model),
            other => Err(other.bad_address("it is not a name like owner/repo, or an address")),
        }
    }

    pub(super) fn not_found(&self) -> LibraryError {
        match address::parse(&self.to_string()) {
            Some(_) => self.bad_address(""),
            None => LibraryError::NoSuchModel(self.to_string()),
        }
    }

    fn bad_address(&self, otherwise: &'static str) -> LibraryError {
        let text = self.to_string();
        let reason = address::parse(&text).and_then(Result::err).unwrap_or(otherwise);
        // An address's query can hold a signature.
        let address = text.split('?').next().unwrap_or_default().to_owned();
        LibraryError::BadAddress { address, reason }
    }
}

impl From<&str> for ModelRef {
    /// Text is a path if it names a file, or if it is neither an address on the hub nor a name.
    /// No name ends in `.gguf`.
    fn from(text: &str) -> Self {
        let path = Path::new(text);
        let is_gguf = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("gguf"));
        let named = match address::parse(text) {
            Some(model) => model.ok().map(Self::Hub),
            None => Self::named(text.trim()).filter(|_| !is_gguf),
        };
        named.filter(|_| !path.is_file()).unwrap_or_else(|| Self::Path(path.to_owned()))
    }
}

impl FromStr for ModelRef {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(text.into())
    }
}

impl fmt::Display for ModelRef {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => path.display().fmt(out),
            Self::Hub(model) => model.fmt(out),
            Self::Imported(name) => write!(out, "{IMPORT_PREFIX}{name}"),
        }
    }
}
