use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fmt, fs};

use reqwest::Certificate;
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::disk::names;

/// Android's root certificates, from version 14 and before it. Its verifier lives in Java, and
/// would need a Kotlin component in the app.
const ANDROID_ROOTS: [&str; 2] =
    ["/apex/com.android.conscrypt/cacerts", "/system/etc/security/cacerts"];

/// Where models come from, and how patiently.
#[derive(Clone)]
pub struct HubSettings {
    pub endpoint: String,
    pub token: Option<String>,
    /// The wait before the first retry. Each further one doubles it.
    pub backoff: Duration,
    /// How long a connection may stay silent.
    pub stall: Duration,
    /// A folder of PEM certificates to trust, in place of asking the system's verifier.
    pub roots: Option<PathBuf>,
    /// Whether a download must be asked for just now.
    pub is_metered: fn() -> bool,
}

impl Default for HubSettings {
    fn default() -> Self {
        Self {
            endpoint: "https://huggingface.co".to_owned(),
            token: None,
            backoff: Duration::from_millis(500),
            stall: Duration::from_secs(30),
            roots: cfg!(target_os = "android").then(|| {
                let [new, old] = ANDROID_ROOTS.map(PathBuf::from);
                if names(&new).next().is_some() { new } else { old }
            }),
            is_metered: || headroom_device::is_metered() == Some(true),
        }
    }
}

impl HubSettings {
    /// The defaults, with `HF_ENDPOINT` and `HF_TOKEN` where they are set.
    pub fn from_env() -> Self {
        let variable = |name| {
            Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
        };
        let defaults = Self::default();
        Self {
            endpoint: variable("HF_ENDPOINT").unwrap_or(defaults.endpoint),
            token: variable("HF_TOKEN"),
            ..defaults
        }
    }
}

/// Leaves out the token, and the endpoint, which can hold a password.
impl fmt::Debug for HubSettings {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("HubSettings").finish_non_exhaustive()
    }
}

/// Leaves out what rustls can't use, since one such certificate would fail every request.
pub(super) fn read_roots(folder: &Path) -> impl Iterator<Item = Certificate> {
    names(folder).filter_map(|name| {
        let der = CertificateDer::from_pem_slice(&fs::read(folder.join(name)).ok()?).ok()?;
        RootCertStore::empty().add(der.clone()).ok()?;
        Certificate::from_der(&der).ok()
    })
}
