//! One file from the hub to the disk, carried on from whatever is there already.

use std::fs;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use reqwest::{Response, StatusCode, Url};
use tokio::sync::mpsc::{self, Sender};

use super::LibraryError;
use super::error::{At, Result};
use super::hub::{Failure, Hub, bad_answer, header};
use super::listing::RemoteFile;
use super::lock::Lock;
use super::save::{Piece, save};

/// Chunks that may wait between the network and the disk.
const QUEUE: usize = 16;

/// How much of `file` is at `path`.
pub(super) fn bytes_present(file: &RemoteFile, path: &Path) -> u64 {
    fs::metadata(path).map(|found| found.len()).ok().filter(|&len| len <= file.size).unwrap_or(0)
}

/// Succeeds only when `path` holds exactly `file`. `progress` is told how many bytes are there.
pub(super) async fn download(
    hub: &Hub,
    lock: &Lock,
    file: &RemoteFile,
    path: &Path,
    mut progress: impl FnMut(u64),
) -> Result<()> {
    let alive = Arc::new(());
    loop {
        let present = bytes_present(file, path);
        progress(present);
        let (pieces, queue) = mpsc::channel(QUEUE);
        let (expected, target, caller) = (file.clone(), path.to_owned(), Arc::downgrade(&alive));
        let saved = lock.spawn_blocking(move || save(&expected, &target, present, queue, caller));
        let received = Reception { hub, file, pieces, done: present }.run(&mut progress).await;
        let intact = saved.await.at(path)?;
        received?;
        if intact {
            return Ok(());
        }
        fs::remove_file(path).at(path)?;
        // Old bytes may have been the bad ones, so a resumed file gets one try from the start.
        if present == 0 {
            return Err(LibraryError::Corrupt(file.path.clone()));
        }
    }
}

struct Reception<'a> {
    hub: &'a Hub,
    file: &'a RemoteFile,
    pieces: Sender<Piece>,
    done: u64,
}

impl Reception<'_> {
    async fn run(mut self, progress: &mut impl FnMut(u64)) -> Result<()> {
        let (mut retries, mut furthest) = (self.hub.retries(), self.done);
        while self.done < self.file.size {
            let Err(failure) = self.attempt(progress).await else { continue };
            if self.done > furthest {
                (retries, furthest) = (self.hub.retries(), self.done);
            }
            retries.wait(failure).await?;
        }
        Ok(())
    }

    async fn attempt(&mut self, progress: &mut impl FnMut(u64)) -> Result<(), Failure> {
        let mut response = request(self.hub, self.file, self.done..self.file.size).await?;
        let (url, start) = (response.url().clone(), start_of(&response));
        let passing = |fault| passing(&url, fault);
        if start != Some(self.done) {
            self.send(Piece::Restart).await?;
            self.done = 0;
            if start != Some(0) {
                return Err(passing("the wrong part of a file"));
            }
        }
        while let Some(chunk) =
            response.chunk().await.map_err(|error| self.hub.broken(&url, &error))?
        {
            self.done += chunk.len() as u64;
            if self.done > self.file.size {
                self.send(Piece::Restart).await?;
                return Err(LibraryError::Corrupt(self.file.path.clone()).into());
            }
            self.send(Piece::Bytes(chunk)).await?;
            progress(self.done);
        }
        if self.done < self.file.size { Err(passing("a file that ends early")) } else { Ok(()) }
    }

    /// Fails only if saving has, and then the caller reports that failure instead.
    async fn send(&self, piece: Piece) -> Result<()> {
        self.pieces.send(piece).await.map_err(|_| LibraryError::Cancelled)
    }
}

/// Extends `start`, the first bytes of `file`, until it has at least `len`. No hash vouches for them.
pub(super) async fn read_into(
    hub: &Hub,
    file: &RemoteFile,
    len: u64,
    start: &mut Vec<u8>,
) -> Result<()> {
    let mut retries = hub.retries();
    while (start.len() as u64) < len {
        let attempt = async {
            let mut response = request(hub, file, start.len() as u64..len).await?;
            let url = response.url().clone();
            let from = start_of(&response).filter(|&from| from <= start.len() as u64);
            start.truncate(from.ok_or_else(|| passing(&url, "the wrong part of a file"))? as usize);
            while (start.len() as u64) < len {
                let chunk = response.chunk().await.map_err(|error| hub.broken(&url, &error))?;
                start.extend(chunk.ok_or_else(|| passing(&url, "a file that ends early"))?);
            }
            Ok(())
        };
        if let Err(failure) = attempt.await {
            retries.wait(failure).await?;
        }
    }
    Ok(())
}

async fn request(hub: &Hub, file: &RemoteFile, part: Range<u64>) -> Result<Response, Failure> {
    let response =
        hub.get(file.url(hub), Some(part).filter(|part| *part != (0..file.size))).await?;
    // A sign-in page in place of the file must not cost the bytes that are here already.
    let is_page =
        header(&response, "content-type").is_some_and(|kind| kind.starts_with("text/html"));
    let is_whole = response.status() == StatusCode::OK;
    if is_page || is_whole && response.content_length().is_some_and(|len| len != file.size) {
        let fault = format!("something other than {:?}", file.path);
        return Err(bad_answer(response.url(), fault).into());
    }
    Ok(response)
}

fn passing(url: &Url, fault: &str) -> Failure {
    Failure::Passing { error: bad_answer(url, fault), retry_after: None }
}

/// Where in the file a response's body starts.
fn start_of(response: &Response) -> Option<u64> {
    if response.status() == StatusCode::OK {
        return Some(0);
    }
    header(response, "content-range")?.strip_prefix("bytes ")?.split_once('-')?.0.parse().ok()
}
