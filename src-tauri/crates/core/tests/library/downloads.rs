use std::time::Instant;

use headroom_core::library::PullProgress;

use super::server::Fault::{self, *};
use super::server::file_path;
use super::*;

const MODEL: &str = "owner/Tiny:Q8_0";
const FILE: &str = "tiny-Q8_0.gguf";
const INVALID_TOKEN: &str = "X-Error-Message: Invalid credentials in Authorization header";

pub fn content(seed: u64) -> Vec<u8> {
    let (mut rng, mut file) = (fastrand::Rng::with_seed(seed), gguf(&[], &[]));
    file.resize_with(100_000, || rng.u8(..));
    file
}

/// The wanted file is on the listing's last page.
fn hub(faults: impl IntoIterator<Item = Fault>) -> Server {
    let others = ["README.md", "big-F16-00001-of-00002.gguf", "mmproj-Q8_0.gguf", "tiny-Q4_0.gguf"];
    let server =
        Server::start(others.map(|name| (name, vec![0])).into_iter().chain([(FILE, content(1))]));
    server.state().faults.extend(faults);
    server
}

fn reply(status: u16, header: &str) -> Fault {
    Reply(status, header.to_owned())
}

fn offsets(server: &Server) -> Vec<usize> {
    server.downloads().iter().map(|request| request.from).collect()
}

async fn assert_pulls(home: &Home, seed: u64) {
    assert!(std::fs::read(home.pull(MODEL).await.unwrap()).unwrap() == content(seed));
}

/// Leaves the first 30,000 bytes behind.
async fn cancel_midway(server: &Server, home: &Home) {
    server.state().faults.push_front(StallAfter(30_000));
    let cancel = Cancel::default();
    let watch = |progress: PullProgress| {
        if progress.transfer.is_some_and(|so_far| so_far.done_bytes == 30_000) {
            cancel.cancel();
        }
    };
    assert!(matches!(
        home.library.pull(&MODEL.into(), &cancel, watch).await,
        Err(LibraryError::Cancelled)
    ));
}

#[tokio::test]
async fn two_pulls_at_once_download_once_and_a_third_asks_nothing() {
    let server = hub([]);
    let home = Home::new(&server);
    tokio::join!(assert_pulls(&home, 1), assert_pulls(&home, 1));
    assert_eq!(offsets(&server), [0]);
    server.state().requests.clear();
    assert_pulls(&home, 1).await;
    assert!(server.state().requests.is_empty());
    let shelf = std::fs::read_dir(home.folder.path().join("models/v1/owner--tiny")).unwrap();
    assert_eq!(shelf.count(), 3, "the model, its name and the lock");
}

#[tokio::test]
async fn a_broken_transfer_carries_on_for_as_long_as_it_gains() {
    let server = hub(vec![DropAfter(1000); 8].into_iter().chain([StallAfter(2000), IgnoreRange]));
    assert_pulls(&Home::with(&server, |settings| settings.stall = Duration::from_secs(2)), 1).await;
    assert_eq!(offsets(&server), [0, 1000, 2000, 3000, 4000, 5000, 6000, 7000, 8000, 10_000]);
}

#[tokio::test]
async fn a_cancelled_pull_resumes_even_after_a_sign_in_page() {
    let server = hub([reply(200, "Content-Type: text/html")]);
    let home = Home::new(&server);
    cancel_midway(&server, &home).await;
    assert!(home.refusal(MODEL).await.contains("something other than \"tiny-Q8_0.gguf\""));
    assert_pulls(&home, 1).await;
    assert_eq!(offsets(&server), [0, 30_000, 30_000]);
}

#[tokio::test]
async fn a_file_that_changed_upstream_starts_afresh() {
    let server = hub([]);
    let home = Home::new(&server);
    cancel_midway(&server, &home).await;
    server.state().files.insert(FILE.into(), content(2));
    assert_pulls(&home, 2).await;
    assert_eq!(offsets(&server), [0, 0]);
}

#[tokio::test]
async fn a_resumed_file_that_turns_out_wrong_starts_afresh() {
    for fault in [FlipByte, reply(416, "Content-Range: bytes */100000")] {
        let server = hub([fault]);
        let home = Home::new(&server);
        cancel_midway(&server, &home).await;
        assert_pulls(&home, 1).await;
        assert_eq!(offsets(&server), [0, 30_000, 0]);
    }
}

#[tokio::test]
async fn a_busy_server_is_given_the_time_it_asks_for() {
    let limit = |left, wait| format!("RateLimit: \"resolvers\";r={left};t={wait}");
    let server =
        hub([reply(503, &limit(9, 999)), reply(429, "Retry-After: 1"), reply(429, &limit(0, 1))]);
    let start = Instant::now();
    assert_pulls(&Home::new(&server), 1).await;
    assert!(start.elapsed() >= Duration::from_secs(2));
}

#[tokio::test]
async fn each_refusal_names_its_cause() {
    let gated = |status| vec![reply(status, "X-Error-Code: GatedRepo")];
    for (model, token, faults, expected) in [
        (MODEL, None, vec![FlipByte], "wrong size or hash"),
        (MODEL, None, vec![reply(503, "A: b"); 6], "status 503"),
        (MODEL, None, vec![reply(429, "Retry-After: 86400")], "status 429"),
        (MODEL, None, gated(401), "no token is set"),
        (MODEL, Some("secret"), gated(401), "does not accept the token"),
        (MODEL, Some("secret"), gated(403), "Accept its terms"),
        (MODEL, Some("secret\nmore"), vec![], "HF_TOKEN holds a control character"),
        (MODEL, Some("secret"), vec![reply(401, INVALID_TOKEN)], "does not accept the token"),
        (MODEL, Some("secret"), vec![reply(403, "A: b")], "refuses access to owner/Tiny"),
        ("owner/other", Some("secret"), vec![], "no repository owner/other"),
        ("owner/Tiny:Q4_0", None, vec![], "tiny-Q4_0.gguf: this is not a GGUF file"),
        ("owner/other", None, vec![], "no repository owner/other"),
        ("owner/Tiny:Q6_K", None, vec![], "F16, Q4_0, Q8_0"),
        ("owner/Tiny:F16", None, vec![], "lacks the shard \"big-F16-00002-of-00002.gguf\""),
    ] {
        let home = Home::with(&hub(faults), |settings| settings.token = token.map(Into::into));
        let message = home.refusal(model).await + &format!("{:?}", home.library);
        assert!(message.contains(expected) && !message.contains("secret"), "{message}");
        home.assert_empty();
    }
}

#[tokio::test]
async fn the_token_goes_to_the_hub_alone() {
    let redirect = |origin: &str| reply(302, &format!("Location: {origin}{}", file_path(FILE)));
    let storage = hub([redirect("")]);
    let server = hub([redirect(""), redirect(&storage.address)]);
    assert_pulls(&Home::with(&server, |settings| settings.token = Some("secret".into())), 1).await;
    let tokens = |server: &Server| {
        server.downloads().into_iter().map(|request| request.authorization).collect::<Vec<_>>()
    };
    assert_eq!(tokens(&server), vec![Some("Bearer secret".to_owned()); 2]);
    assert_eq!(tokens(&storage), [None, None]);
}

#[tokio::test]
async fn nothing_is_fetched_under_a_climbing_name_or_without_room() {
    let server = Server::start([("../../up-Q8_0.gguf", content(1))]);
    assert!(
        Home::new(&server).refusal(MODEL).await.contains("the file name \"../../up-Q8_0.gguf\"")
    );
    assert_eq!(offsets(&server), [0; 0]);
    let server = Server::start([("a".repeat(1025), vec![])]);
    assert!(Home::new(&server).refusal(MODEL).await.contains("a file name of over 1024 bytes"));

    let server = hub([]);
    server.state().claimed_size = Some(1 << 60);
    assert!(Home::new(&server).refusal(MODEL).await.contains("needs 1099511627776 MiB"));
    assert_eq!(offsets(&server), [0; 0]);
}
