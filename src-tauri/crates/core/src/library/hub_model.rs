use std::fmt;
use std::str::FromStr;

use super::LibraryError;
use super::variant::{BASE, long_label, quant_of};

/// `owner/repo[:QUANT]`. Each part is safe to use in a URL and as a file name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HubModel {
    repo: String,
    quant: Option<String>,
    /// The file in the repository, where an address named one.
    file: Option<String>,
}

/// What a name without a quantisation stands for, in order of preference.
const DEFAULT_QUANTS: [&str; 3] = ["Q4_K_M", "Q8_0", BASE];

impl HubModel {
    /// `owner/repo`
    pub fn repo(&self) -> &str {
        &self.repo
    }

    /// The repository's name without its owner.
    pub fn name(&self) -> &str {
        self.repo.split_once('/').map_or(&self.repo, |(_, name)| name)
    }

    /// In capitals.
    pub fn quant(&self) -> Option<&str> {
        self.quant.as_deref()
    }

    /// Nothing if the file's name shows that it is no model.
    pub(super) fn with_file(self, file: String) -> Option<Self> {
        Some(Self { quant: Some(quant_of(&file)?), file: Some(file), ..self })
    }

    pub(super) fn file(&self) -> Option<&str> {
        self.file.as_deref()
    }

    /// The labels that would serve, best first.
    pub(super) fn wanted_quants(&self) -> Vec<String> {
        match (&self.file, &self.quant) {
            (Some(file), Some(quant)) => vec![long_label(file), quant.clone()],
            (_, Some(quant)) => vec![quant.clone()],
            _ => DEFAULT_QUANTS.map(str::to_owned).into(),
        }
    }
}

/// The hub's rule for names.
pub(super) fn is_name(part: &str) -> bool {
    (1..=96).contains(&part.len())
        && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        && !part.starts_with(['-', '.'])
        && !part.ends_with(['-', '.'])
        && !part.contains("--")
        && !part.contains("..")
}

impl FromStr for HubModel {
    type Err = LibraryError;

    fn from_str(text: &str) -> Result<Self, LibraryError> {
        let (repo, quant) =
            text.split_once(':').map_or((text, None), |(repo, quant)| (repo, Some(quant)));
        let is_repo =
            repo.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name));
        if !is_repo || !quant.is_none_or(is_name) {
            return Err(LibraryError::NoSuchModel(text.to_owned()));
        }
        Ok(Self { repo: repo.to_owned(), quant: quant.map(str::to_ascii_uppercase), file: None })
    }
}

impl fmt::Display for HubModel {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.repo)?;
        self.quant().map_or(Ok(()), |quant| write!(out, ":{quant}"))
    }
}
