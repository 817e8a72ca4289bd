//! Requests to the hub: who gets the token, what a status means, and when to try again.

use std::error::Error;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use reqwest::header::{AUTHORIZATION, HeaderValue, LOCATION, RANGE, RETRY_AFTER};
use reqwest::{Client, Response, StatusCode, Url, redirect};

use super::error::Result;
use super::settings::read_roots;
use super::{HubSettings, LibraryError};

const MAX_REDIRECTS: usize = 10;
const MAX_RETRIES: u32 = 5;
/// A server that asks for a longer wait gets no retry.
const MAX_WAIT: Duration = Duration::from_secs(300);

/// A request that failed, and whether another try could succeed.
pub(super) enum Failure {
    Final(LibraryError),
    Passing { error: LibraryError, retry_after: Option<Duration> },
}

impl From<LibraryError> for Failure {
    fn from(error: LibraryError) -> Self {
        Self::Final(error)
    }
}

/// One repository on one hub.
pub(super) struct Hub {
    client: Client,
    endpoint: Url,
    authorization: Option<HeaderValue>,
    backoff: Duration,
    /// Until the hub has answered once, failing to connect means being offline.
    reached: AtomicBool,
    pub repo: String,
}

impl Hub {
    pub fn new(settings: &HubSettings, repo: &str) -> Result<Self> {
        let endpoint = Url::parse(&settings.endpoint)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or(LibraryError::BadSetting(
                "HF_ENDPOINT must be an address that starts with https:// or http://",
            ))?;
        let authorization = settings.token.as_deref().map(bearer).transpose()?;
        // An error here only says that a provider is installed already.
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but is a far smaller build"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let builder = match &settings.roots {
            Some(folder) => Client::builder().tls_certs_only(read_roots(folder)),
            None => Client::builder(),
        };
        let client = builder
            .user_agent(concat!("headroom/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .connect_timeout(settings.stall)
            .read_timeout(settings.stall)
            .build()
            .map_err(|error| network_error(&endpoint, &error))?;
        let (backoff, reached) = (settings.backoff, AtomicBool::new(false));
        Ok(Self { client, endpoint, authorization, backoff, reached, repo: repo.to_owned() })
    }

    /// The address of a path on the hub, with each of its parts escaped.
    pub fn url(&self, path: &str) -> Url {
        let mut url = self.endpoint.clone();
        url.path_segments_mut()
            .expect("an HTTP address has a path")
            .pop_if_empty()
            .extend(path.split('/'));
        url
    }

    /// Asks for `url`, or for a range of its bytes. Redirects are followed here, so that each step decides
    /// afresh whether it may carry the token.
    pub async fn get(&self, mut url: Url, part: Option<Range<u64>>) -> Result<Response, Failure> {
        for _ in 0..MAX_REDIRECTS {
            if url.scheme() != "https" && url.scheme() != self.endpoint.scheme() {
                return Err(bad_answer(&url, "a link to an insecure address").into());
            }
            let mut request = self.client.get(url.clone());
            if let Some(authorization) = self.authorization.as_ref().filter(|_| self.is_own(&url)) {
                request = request.header(AUTHORIZATION, authorization);
            }
            if let Some(Range { start, end }) = part {
                request = request.header(RANGE, format!("bytes={start}-{}", end - 1));
            }
            let response = request.send().await.map_err(|error| self.broken(&url, &error))?;
            self.reached.store(true, Ordering::Relaxed);
            if !response.status().is_redirection() {
                return self.check_status(response);
            }
            let next =
                header(&response, LOCATION.as_str()).and_then(|target| url.join(target).ok());
            url = next.ok_or_else(|| bad_answer(&url, "a redirect to nowhere"))?;
        }
        Err(bad_answer(&url, "too many redirects").into())
    }

    /// What a failed connection amounts to.
    pub fn broken(&self, url: &Url, cause: &reqwest::Error) -> Failure {
        let error = network_error(url, cause);
        if cause.is_connect() && !self.reached.load(Ordering::Relaxed) {
            return error.into();
        }
        Failure::Passing { error, retry_after: None }
    }

    pub fn retries(&self) -> Retries {
        Retries { backoff: self.backoff, used: 0 }
    }

    fn is_own(&self, url: &Url) -> bool {
        url.origin() == self.endpoint.origin()
    }

    fn check_status(&self, response: Response) -> Result<Response, Failure> {
        let status = response.status();
        if status.is_success() || status == StatusCode::RANGE_NOT_SATISFIABLE {
            return Ok(response);
        }
        let error = bad_answer(response.url(), format!("status {status}"));
        let code = header(&response, "x-error-code");
        let gated = code == Some("GatedRepo");
        let bad_token = header(&response, "x-error-message")
            .is_some_and(|text| text.starts_with("Invalid cred"));
        let (repo, has_token) = (self.repo.clone(), self.authorization.is_some());
        Err(Failure::Final(match status.as_u16() {
            408 | 429 | 500.. => {
                let retry_after = retry_after(&response).or_else(|| window_reset(&response));
                return Err(Failure::Passing { error, retry_after });
            }
            _ if !self.is_own(response.url()) => error,
            401 if has_token && (gated || bad_token) => LibraryError::TokenRejected,
            401 | 403 if gated && !has_token => LibraryError::TokenMissing(repo),
            403 if gated => LibraryError::TermsNotAccepted(repo),
            403 => LibraryError::Forbidden(repo),
            404 if matches!(code, Some("EntryNotFound" | "RevisionNotFound")) => error,
            // To a stranger the hub does not say whether a repository is missing or private.
            401 | 404 => LibraryError::NoSuchRepository(repo),
            _ => error,
        }))
    }
}

/// Counts failures in a row.
pub(super) struct Retries {
    backoff: Duration,
    used: u32,
}

impl Retries {
    /// Waits until the next try is due, or gives up with the failure's error.
    pub async fn wait(&mut self, failure: Failure) -> Result<()> {
        let (error, retry_after) = match failure {
            Failure::Final(error) => return Err(error),
            Failure::Passing { error, retry_after } => (error, retry_after),
        };
        let delay = (self.backoff * (1 << self.used)).max(retry_after.unwrap_or_default());
        if self.used == MAX_RETRIES || delay > MAX_WAIT {
            return Err(error);
        }
        self.used += 1;
        tracing::warn!(%error, ?delay, "trying again");
        tokio::time::sleep(delay).await;
        Ok(())
    }
}

pub(super) fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

pub(super) fn bad_answer(url: &Url, fault: impl Into<String>) -> LibraryError {
    LibraryError::BadAnswer { host: host(url), fault: fault.into() }
}

/// Gives the innermost cause alone: the outer ones quote the address, which can be signed.
fn network_error(url: &Url, error: &reqwest::Error) -> LibraryError {
    let cause = std::iter::successors(error.source(), |&cause| cause.source()).last();
    let cause = cause.map_or("the request failed".to_owned(), ToString::to_string);
    LibraryError::Network { host: host(url), cause }
}

fn host(url: &Url) -> String {
    url.host_str().unwrap_or("the hub").to_owned()
}

fn bearer(token: &str) -> Result<HeaderValue> {
    let mut value = HeaderValue::from_str(&format!("Bearer {token}")).map_err(|_| {
        LibraryError::BadSetting(
            "the token in Settings or HF_TOKEN holds a control character. Copy it again",
        )
    })?;
    value.set_sensitive(true);
    Ok(value)
}

fn retry_after(response: &Response) -> Option<Duration> {
    let value = header(response, RETRY_AFTER.as_str())?;
    let until_date =
        || httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok();
    value.parse().ok().map(Duration::from_secs).or_else(until_date)
}

/// The hub's own way to ask for a wait: `RateLimit: "api";r=0;t=55`. Every answer has this header,
/// so it counts only when no request remains.
fn window_reset(response: &Response) -> Option<Duration> {
    let fields = header(response, "ratelimit")?.split([';', ',']);
    let field =
        |name| fields.clone().find_map(|field| field.trim().strip_prefix(name)?.parse().ok());
    field("t=").filter(|_| field("r=") == Some(0)).map(Duration::from_secs)
}
