//! What a phone's study does about its downloads, against a hub on loopback.

use std::sync::atomic::AtomicBool;

use super::*;
use crate::library::{Downloads, HubSettings, Library};
use crate::server::{Fault, Server};

const MODELS: [&str; 3] = ["owner/Tiny:Q4_0", "owner/Tiny:Q8_0", "owner/Tiny:F16"];

fn hub() -> Server {
    let folder = TempDir::new().unwrap();
    let file = fs::read(write(&folder, "m.gguf", &llama())).unwrap();
    Server::start(["Q4_0", "Q8_0", "F16"].map(|quant| (format!("m-{quant}.gguf"), file.clone())))
}

async fn phone(home: &TempDir, hub: &Server, is_metered: fn() -> bool) -> Headroom {
    let settings = HubSettings { endpoint: hub.address.clone(), is_metered, ..Default::default() };
    let mut phone = iphone(home, Vitals::default).await;
    phone.library = Library::new(home.path(), settings);
    phone
}

fn stored(phone: &Headroom) -> Vec<String> {
    phone.library.storage().entries.into_iter().map(|entry| entry.name).collect()
}

#[tokio::test]
async fn a_phone_removes_what_it_fetched_even_after_a_restart_and_keeps_the_users_own() {
    let (home, hub, quiet) = (TempDir::new().unwrap(), hub(), Monitor::new(|_| {}));
    let first = phone(&home, &hub, || false).await;
    first.locate(MODELS[2], &quiet).await.unwrap();
    let picked = plan(&first, Selection::Picked(MODELS.map(Into::into).into()), &[0]).await;
    let job = Arc::new(std::sync::OnceLock::<Monitor>::new());
    let stopper = Arc::clone(&job);
    let monitor = job.get_or_init(|| {
        Monitor::new(move |progress| {
            stopper.get().filter(|_| progress.stage == Stage::Load).map(Monitor::cancel);
        })
    });
    first.study(&picked, monitor, |_, _| {}).await.unwrap_err();
    assert_eq!(stored(&first), [MODELS[2], MODELS[0]]);

    let (second, mut held) = (phone(&home, &hub, || false).await, Vec::new());
    let studied = second.resume_study(&quiet, |_, _| held.push(stored(&second))).await.unwrap();
    assert_eq!(outcomes(&studied.runs), [(RunStatus::Done, None); 3]);
    assert_eq!(held, [&[MODELS[2], MODELS[0]][..], &[MODELS[2], MODELS[1]], &[MODELS[2]]]);

    let model: crate::library::HubModel = MODELS[0].parse().unwrap();
    second.library.lend(&model).unwrap();
    second.locate(MODELS[0], &quiet).await.unwrap();
    Downloads::new(second.library.clone()).add(MODELS[0]).unwrap();
    second.library.end_loans(None).await.unwrap();
    assert_eq!(stored(&second), [MODELS[2], MODELS[0]]);
}

#[tokio::test]
async fn a_metered_download_waits_for_a_yes_that_covers_only_what_was_asked() {
    static METERED: AtomicBool = AtomicBool::new(true);
    let (home, hub, quiet) = (TempDir::new().unwrap(), hub(), Monitor::new(|_| {}));
    let phone = phone(&home, &hub, || METERED.load(Ordering::Relaxed)).await;
    let two = Selection::Picked(MODELS[..2].iter().map(|&model| model.into()).collect());
    let two = plan(&phone, two, &[0]).await;
    hub.state().requests.clear();
    let refused = phone.study(&two, &quiet, |_, _| {}).await.unwrap_err();
    assert_eq!((refused.code, hub.downloads().len()), (ErrorCode::Metered, 0));
    assert_eq!(phone.study_state().await.unwrap(), None);

    // Wi-Fi is lost in the first download, which follows the request for its header.
    METERED.store(false, Ordering::Relaxed);
    hub.state().faults.extend([Fault::IgnoreRange, Fault::StallAfter(1000)]);
    let lose_wifi = Monitor::new(|progress| {
        METERED.fetch_or(progress.transfer.is_some(), Ordering::Relaxed);
    });
    let stopped = phone.study(&two, &lose_wifi, |_, _| {}).await.unwrap_err();
    assert_eq!(stopped.code, ErrorCode::Metered);
    assert_eq!(phone.study_state().await.unwrap().unwrap().phase, StudyPhase::Stopped);
    assert_eq!(phone.resume_study(&quiet, |_, _| {}).await.unwrap_err().code, ErrorCode::Metered);
    phone.library.allow_metered();
    let runs = phone.resume_study(&quiet, |_, _| {}).await.unwrap().runs;
    assert_eq!(outcomes(&runs), [(RunStatus::Done, None); 2]);

    assert_eq!(phone.locate(MODELS[2], &quiet).await.unwrap_err().code, ErrorCode::Metered);
    let question = Downloads::new(phone.library.clone()).add(STARTER_MODEL).unwrap_err();
    assert!(question.to_string().contains(" MiB would be downloaded"), "{question}");
}
