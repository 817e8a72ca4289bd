//! The models that are here only for a study. The list is on the disk, since a phone's study may
//! well end in a kill.

use std::fs;

use super::error::{At, Result};
use super::{HubModel, Library, LibraryError, ModelRef};
use crate::files::write_json;

const FILE: &str = "loans.json";

impl Library {
    /// Notes that `model` is about to be fetched for a study, unless the user has begun to pull it.
    pub(crate) fn lend(&self, model: &HubModel) -> Result<()> {
        let (mut loans, name) = (self.loans(), model.to_string());
        if self.holds_part_of(model) || loans.iter().any(|lent| lent.eq_ignore_ascii_case(&name)) {
            return Ok(());
        }
        loans.push(name);
        self.set_loans(&loans)
    }

    /// Makes `model` the user's own.
    pub(super) fn keep(&self, model: &HubModel) -> Result<()> {
        let (mut loans, name) = (self.loans(), model.to_string());
        let ended = loans.extract_if(.., |lent| lent.eq_ignore_ascii_case(&name)).count();
        if ended > 0 { self.set_loans(&loans) } else { Ok(()) }
    }

    /// Removes each lent model but `wanted`, whole or unfinished.
    pub(crate) async fn end_loans(&self, wanted: Option<&HubModel>) -> Result<()> {
        for model in self.loans().iter().filter_map(|name| name.parse::<HubModel>().ok()) {
            if wanted.is_none_or(|wanted| wanted.to_string() != model.to_string()) {
                match self.remove(&ModelRef::Hub(model.clone())).await {
                    Ok(_) | Err(LibraryError::NotInLibrary(_)) => self.keep(&model)?,
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(())
    }

    /// A list that can't be read lends nothing, so nothing is removed by mistake.
    fn loans(&self) -> Vec<String> {
        let bytes = fs::read(self.folder().join(FILE)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    fn set_loans(&self, loans: &[String]) -> Result<()> {
        let path = self.folder().join(FILE);
        if loans.is_empty() { fs::remove_file(&path) } else { write_json(&path, &loans) }.at(&path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_checkpoint_that_the_user_began_to_pull_is_not_lent() {
        let home = tempfile::tempdir().unwrap();
        let library = Library::new(home.path(), Default::default());
        let begun = library.folder().join("owner--tiny/checkpoint.partial");
        fs::create_dir_all(&begun).unwrap();
        fs::write(begun.join("config.json"), "{").unwrap();
        library.lend(&"owner/Tiny:Q8_0".parse().unwrap()).unwrap();
        library.end_loans(None).await.unwrap();
        assert!(begun.exists());
    }
}
