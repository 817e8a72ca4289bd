use headroom_core::ErrorCode;
use headroom_core::library::{Download, DownloadState, Downloads};

use super::downloads::content;
use super::server::Fault::StallAfter;
use super::*;

const FIRST: &str = "owner/Tiny:Q8_0";
const SECOND: &str = "owner/Tiny:Q4_0";

/// Its first download stalls after 30,000 bytes.
async fn stalled() -> (Server, Home, Downloads) {
    let server = Server::start([("t-Q8_0.gguf", content(1)), ("t-Q4_0.gguf", content(2))]);
    server.state().faults.push_back(StallAfter(30_000));
    let home = Home::new(&server);
    let queue = Downloads::new(home.library.clone());
    queue.add(FIRST).unwrap();
    until(&queue, |list| list[0].transfer.is_some_and(|so_far| so_far.done_bytes == 30_000)).await;
    (server, home, queue)
}

async fn until(queue: &Downloads, holds: impl FnMut(&Vec<Download>) -> bool) -> Vec<Download> {
    let mut list = queue.watch();
    let waited = tokio::time::timeout(Duration::from_secs(20), list.wait_for(holds)).await;
    waited.unwrap_or_else(|_| panic!("{:?}", *queue.watch().borrow())).unwrap().clone()
}

#[tokio::test]
async fn a_pause_lets_the_next_run_and_a_resume_carries_on() {
    let (server, home, queue) = stalled().await;
    for name in ["owner/missing", SECOND, SECOND] {
        queue.add(name).unwrap();
    }
    let list = until(&queue, |list| list[0].transfer.unwrap().bytes_per_second.is_some()).await;
    assert_eq!((list.len(), &list[2].state), (3, &DownloadState::Queued));

    queue.pause(FIRST);
    let list = until(&queue, |list| list[2].state == DownloadState::Done).await;
    assert_eq!(list[0].state, DownloadState::Paused);
    assert_eq!(list[0].transfer.unwrap().bytes_per_second, None);
    assert!(
        matches!(&list[1].state, DownloadState::Failed { error } if error.code == ErrorCode::ModelNotFound)
    );
    assert_eq!(home.library.storage().used_bytes, 130_000);

    queue.add(FIRST).unwrap();
    until(&queue, |list| list[0].state == DownloadState::Done).await;
    assert!(std::fs::read(home.library.locate(&FIRST.into()).unwrap()).unwrap() == content(1));
    assert_eq!(server.downloads().iter().map(|got| got.from).collect::<Vec<_>>(), [0, 0, 30_000]);
    queue.cancel(FIRST).await.unwrap();
    assert_eq!(home.listed(), ["owner/Tiny:Q4_0 Model", "owner/Tiny:Q8_0 Model"]);
}

#[tokio::test]
async fn a_cancel_leaves_nothing_and_a_removal_waits_its_turn() {
    let (_server, home, queue) = stalled().await;
    assert!(matches!(home.remove(FIRST).await, Err(LibraryError::Busy(_))));
    queue.cancel(FIRST).await.unwrap();
    assert_eq!(*queue.watch().borrow(), []);
    home.assert_empty();
    assert!(queue.add("./file.gguf").is_err());
}

#[tokio::test]
async fn a_cancel_keeps_what_another_download_would_resume() {
    let (_server, home, queue) = stalled().await;
    queue.add("owner/Tiny").unwrap();
    queue.pause("owner/Tiny");
    queue.pause(FIRST);
    queue.cancel("owner/Tiny").await.unwrap();
    assert_eq!(home.listed(), ["owner/Tiny:Q8_0 Partial"]);
}

#[tokio::test]
async fn a_new_queue_starts_with_what_was_left_unfinished() {
    let (_server, home, queue) = stalled().await;
    queue.pause(FIRST);
    let next = Downloads::new(home.library.clone());
    let list = next.watch().borrow().clone();
    assert_eq!((&*list[0].name, &list[0].state), ("owner/Tiny:Q8_0", &DownloadState::Paused));
    next.add(&list[0].name).unwrap();
    until(&next, |list| list[0].state == DownloadState::Done).await;
}
