//! What a repository holds at one revision.

use reqwest::Url;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::error::Result;
use super::hub::{Failure, Hub, bad_answer, header};

const MAX_PAGES: usize = 100;
const MAX_PAGE_BYTES: usize = 16 << 20;
const MAX_FILES: usize = 100_000;
const MAX_PATH_BYTES: usize = 1024;

/// How the hub identifies a file's content, in hexadecimal.
#[derive(Clone, Debug)]
pub(super) enum Hash {
    Sha256(String),
    /// Small files are kept in Git itself, and have only their object id.
    GitBlob(String),
}

impl Hash {
    pub fn hex(&self) -> &str {
        let (Self::Sha256(hex) | Self::GitBlob(hex)) = self;
        hex
    }
}

#[derive(Clone, Debug)]
pub(super) struct RemoteFile {
    /// Within the repository. No part of it is empty, `.` or `..`.
    pub path: String,
    pub size: u64,
    pub hash: Hash,
    revision: String,
}

impl RemoteFile {
    /// Pinned to the revision that was listed.
    pub fn url(&self, hub: &Hub) -> Url {
        hub.url(&format!("{}/resolve/{}/{}", hub.repo, self.revision, self.path))
    }
}

#[derive(Deserialize)]
struct Revision {
    sha: String,
}

#[derive(Deserialize)]
struct Entry {
    r#type: String,
    path: String,
    oid: String,
    #[serde(default)]
    size: u64,
    lfs: Option<LargeFile>,
}

#[derive(Deserialize)]
struct LargeFile {
    oid: String,
}

/// The files at the head of the main branch.
pub(super) async fn list(hub: &Hub) -> Result<Vec<RemoteFile>> {
    let repo = &hub.repo;
    let mut url = hub.url(&format!("api/models/{repo}/revision/main"));
    let (Revision { sha: revision }, _) = page(hub, &url).await?;
    if !is_hex(&revision, 40) {
        return Err(bad_answer(&url, "a revision that is no commit"));
    }
    url = hub.url(&format!("api/models/{repo}/tree/{revision}"));
    url.set_query(Some("recursive=true&expand=false"));
    let mut files = Vec::new();
    for _ in 0..MAX_PAGES {
        let (entries, next): (Vec<Entry>, _) = page(hub, &url).await?;
        for Entry { path, oid, size, lfs, .. } in
            entries.into_iter().filter(|entry| entry.r#type == "file")
        {
            if files.len() == MAX_FILES {
                return Err(bad_answer(&url, format!("a listing of over {MAX_FILES} files")));
            }
            if path.len() > MAX_PATH_BYTES {
                return Err(bad_answer(
                    &url,
                    format!("a file name of over {MAX_PATH_BYTES} bytes"),
                ));
            }
            if path.split(['/', '\\']).any(|part| matches!(part, "" | "." | "..")) {
                return Err(bad_answer(&url, format!("the file name {path:?}")));
            }
            let (hash, digits) =
                lfs.map_or((Hash::GitBlob(oid), 40), |large| (Hash::Sha256(large.oid), 64));
            // The hub masks the hashes of a gated repository until access is granted.
            let hash =
                if is_hex(hash.hex(), digits) { hash } else { Hash::Sha256("unknown".to_owned()) };
            files.push(RemoteFile { path, size, hash, revision: revision.clone() });
        }
        match next {
            Some(next) => url = next,
            None => return Ok(files),
        }
    }
    Err(bad_answer(&url, format!("a listing of over {MAX_PAGES} pages")))
}

/// One JSON answer, and the address of the page after it.
pub(super) async fn page<T: DeserializeOwned>(hub: &Hub, url: &Url) -> Result<(T, Option<Url>)> {
    let mut retries = hub.retries();
    loop {
        match read_page(hub, url).await {
            Ok((body, next)) => {
                let parsed = serde_json::from_slice(&body);
                return Ok((
                    parsed.map_err(|_| bad_answer(url, "something other than a listing"))?,
                    next,
                ));
            }
            Err(failure) => retries.wait(failure).await?,
        }
    }
}

async fn read_page(hub: &Hub, url: &Url) -> Result<(Vec<u8>, Option<Url>), Failure> {
    let mut response = hub.get(url.clone(), None).await?;
    let next = header(&response, "link")
        .and_then(next_link)
        .and_then(|link| response.url().join(link).ok());
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| hub.broken(url, &error))? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_PAGE_BYTES {
            return Err(bad_answer(url, format!("a page of over {MAX_PAGE_BYTES} bytes")).into());
        }
    }
    Ok((body, next))
}

fn next_link(links: &str) -> Option<&str> {
    let mut links = links.split('<').filter_map(|link| link.split_once('>'));
    links
        .find(|(_, relation)| relation.replace('"', "").contains("rel=next"))
        .map(|(target, _)| target)
}

fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
}
