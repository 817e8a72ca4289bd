//! The hub and token chosen in the app. A token goes only to the hub that it was given for.

use std::io::ErrorKind;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::error::Result;
use super::hub::Hub;
use super::{HubSettings, Library, LibraryError};
use crate::files::write_json;

const VERSION: u32 = 1;

/// Never holds the token itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, specta::Type)]
pub struct HubAccount {
    pub endpoint: String,
    /// `HF_ENDPOINT` is set, and overrides what is saved.
    pub endpoint_is_fixed: bool,
    pub token: Option<TokenSource>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, specta::Type)]
#[serde(rename_all = "snake_case")]
pub enum TokenSource {
    Environment,
    Saved,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    version: u32,
    endpoint: String,
    token: Option<String>,
}

impl Library {
    pub fn account(&self) -> Result<HubAccount> {
        let HubSettings { endpoint, token, .. } = self.hub()?;
        let is_given = token == self.hub.token;
        let source = if is_given { TokenSource::Environment } else { TokenSource::Saved };
        let endpoint_is_fixed = self.endpoint_is_fixed();
        Ok(HubAccount { endpoint, endpoint_is_fixed, token: token.map(|_| source) })
    }

    /// An empty `endpoint` is the default, and an empty `token` is none. With no `token` given,
    /// the saved one stays for as long as its hub does.
    pub fn set_account(&self, endpoint: &str, token: Option<&str>) -> Result<()> {
        let endpoint = match endpoint.trim().trim_end_matches('/') {
            "" => HubSettings::default().endpoint,
            given => given.to_owned(),
        };
        let token = match token {
            Some(given) => Some(given.trim().to_owned()).filter(|token| !token.is_empty()),
            None => self.saved().ok().flatten().and_then(|saved| saved.token_for(&endpoint)),
        };
        let settings = HubSettings { endpoint, token, ..self.hub.clone() };
        Hub::new(&settings, "")?;
        let (path, HubSettings { endpoint, token, .. }) = (self.account_path(), settings);
        write_json(&path, &Saved { version: VERSION, endpoint, token })
            .map_err(|cause| LibraryError::Storage { path, cause })
    }

    /// Read afresh for each request, so that a change in the app reaches every process.
    pub(super) fn hub(&self) -> Result<HubSettings> {
        let given = self.hub.clone();
        let Some(saved) = self.saved()? else { return Ok(given) };
        if self.endpoint_is_fixed() || saved.endpoint == given.endpoint {
            let token = given.token.clone().or(saved.token_for(&given.endpoint));
            return Ok(HubSettings { token, ..given });
        }
        Ok(HubSettings { endpoint: saved.endpoint, token: saved.token, ..given })
    }

    /// All that are known, in use or not.
    pub(crate) fn tokens(&self) -> Vec<String> {
        let saved = self.saved().ok().flatten().and_then(|saved| saved.token);
        self.hub.token.iter().cloned().chain(saved).collect()
    }

    fn endpoint_is_fixed(&self) -> bool {
        self.hub.endpoint != HubSettings::default().endpoint
    }

    /// Holds the token, and so stays out of backups. A mark on the file would not outlast a save.
    pub fn private_folder(&self) -> PathBuf {
        self.data_folder.join("private")
    }

    fn account_path(&self) -> PathBuf {
        self.private_folder().join("hub.json")
    }

    fn saved(&self) -> Result<Option<Saved>> {
        let path = self.account_path();
        match std::fs::read(&path) {
            // The parser's own message could quote the token.
            Ok(bytes) => serde_json::from_slice(&bytes).map(Some).map_err(|_| {
                LibraryError::BadSetting(
                    "private/hub.json in the data folder is damaged. Delete it, or save the hub again in the app's settings",
                )
            }),
            Err(cause)
                if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                Ok(None)
            }
            Err(cause) => Err(LibraryError::Storage { path, cause }),
        }
    }
}

impl Saved {
    fn token_for(self, endpoint: &str) -> Option<String> {
        self.token.filter(|_| self.endpoint == endpoint.trim_end_matches('/'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIRROR: &str = "http://127.0.0.1:1";

    #[test]
    fn a_token_goes_only_to_the_hub_that_it_was_given_for() {
        let home = tempfile::tempdir().unwrap();
        let public = HubSettings::default().endpoint;
        let library = |endpoint: &str, token: Option<&str>| {
            let (endpoint, token) = (endpoint.into(), token.map(Into::into));
            Library::new(home.path(), HubSettings { endpoint, token, ..Default::default() })
        };
        let used = |library: &Library| library.hub().map(|hub| (hub.endpoint, hub.token)).unwrap();
        let plain = library(&public, None);

        plain.set_account("", Some(" saved\n")).unwrap();
        plain.set_account(&format!("{public}/"), None).unwrap();
        assert_eq!(used(&plain), (public.clone(), Some("saved".into())));
        assert_eq!(used(&library(&public, Some("given"))).1.unwrap(), "given");
        assert_eq!(used(&library(MIRROR, None)), (MIRROR.into(), None));

        assert!(plain.set_account("mirror", None).is_err());
        plain.set_account(MIRROR, None).unwrap();
        assert_eq!(used(&plain), (MIRROR.into(), None));
        assert_eq!(used(&library(&public, Some("given"))), (MIRROR.into(), None));
    }
}
