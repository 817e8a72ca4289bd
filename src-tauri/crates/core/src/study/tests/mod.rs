//! Whole studies of stand-ins on the CPU, with faults and devices that only a test can set up.

mod handset;

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use headroom_device::Thermal;
use headroom_engine::standin::StandIn;
use headroom_engine::{Kernels, Model};
use headroom_gguf::{Metadata, Strings, TensorType};
use tempfile::TempDir;

use super::*;
use crate::results::{FailureKind, Filter, Run, RunStatus};
use crate::{
    Device, ErrorCode, Headroom, Monitor, Probe, Progress, Result, Stage, Target, Verdict,
    Viewpoint, Vitals,
};

/// The fast kernels get the file's broken twin, if it has one.
pub(super) fn as_the_kernels_see_it(model: &Model, path: &Path, kernels: Kernels) -> Model {
    let twin = Model::open(&path.with_extension("broken")).ok();
    twin.filter(|_| kernels == Kernels::Fast).unwrap_or_else(|| model.clone())
}

/// A base model: it has no chat template.
pub(super) fn write(folder: &TempDir, name: &str, model: &StandIn) -> String {
    let (path, mut metadata) = (folder.path().join(name), Metadata::default());
    let spell = |id| if id < 256 { (format!("<0x{id:02X}>"), 6) } else { (format!("w{id}"), 1) };
    let (tokens, types): (Vec<_>, Vec<i32>) = (0..model.vocabulary).map(spell).unzip();
    metadata.insert("tokenizer.ggml.model", "llama");
    metadata.insert("tokenizer.ggml.tokens", tokens.iter().collect::<Strings>());
    metadata.insert("tokenizer.ggml.scores", vec![0f32; types.len()]);
    metadata.insert("tokenizer.ggml.token_type", types);
    fs::write(&path, model.write(metadata).unwrap()).unwrap();
    path.display().to_string()
}

pub(super) fn llama() -> StandIn {
    StandIn::tiny("llama", &[TensorType::Q8_0])
}

pub(super) fn desktop(home: &TempDir) -> Headroom {
    Headroom::at(home.path().to_owned()).unwrap()
}

async fn iphone(home: &TempDir, vitals: fn() -> Vitals) -> Headroom {
    let headroom = desktop(home);
    let pose = move |backends: &mut crate::job::Backends| {
        (backends.device, backends.vitals) = ("iphone".parse().unwrap(), vitals);
        Ok(())
    };
    headroom.worker.run(pose).await.unwrap();
    headroom
}

fn cpu() -> Target {
    Target { device: Device::Cpu, ..Target::default() }
}

async fn plan(headroom: &Headroom, selection: Selection, depths: &[u32]) -> StudyPlan {
    let options = StudyOptions {
        target: cpu(),
        prompt_tokens: Some(8),
        generated_tokens: Some(16),
        depths: Some(depths.to_vec()),
        repetitions: Some(3),
        cpu_too: false,
    };
    headroom.plan_study(selection, options, Probe::Never, &Monitor::new(|_| {})).await.unwrap()
}

pub(super) async fn study(
    headroom: &Headroom,
    models: &[&str],
    depths: &[u32],
    listener: impl Fn(Progress) + Send + Sync + 'static,
) -> Result<Vec<Run>> {
    let picked = Selection::Picked(models.iter().map(|&model| model.into()).collect());
    let plan = plan(headroom, picked, depths).await;
    Ok(headroom.study(&plan, &Monitor::new(listener), |_, _| {}).await?.runs)
}

pub(super) fn outcomes(runs: &[Run]) -> Vec<(RunStatus, Option<FailureKind>)> {
    runs.iter().map(|run| (run.status, run.failure)).collect()
}

/// A listener, and the labels that it has heard.
fn recorder() -> (impl Fn(Progress) + Clone + Send + Sync, Arc<Mutex<Vec<String>>>) {
    let labels = Arc::<Mutex<Vec<_>>>::default();
    let heard = Arc::clone(&labels);
    (move |progress: Progress| heard.lock().unwrap().push(progress.label), labels)
}

#[tokio::test]
async fn kernels_that_lose_cache_rows_past_1024_are_caught_and_the_safe_ones_take_over() {
    let home = TempDir::new().unwrap();
    // Trained attention is peaked. Even attention would hardly miss a few rows.
    let sound =
        StandIn { window: 2048, sharpness: 2.0, ..StandIn::tiny("gemma3", &[TensorType::Q8_0]) };
    let model = write(&home, "m.gguf", &sound);
    write(&home, "m.broken", &StandIn { window: 1024, ..sound });
    let (listener, labels) = recorder();
    let runs = study(&desktop(&home), &[&model], &[0, 1056], listener).await.unwrap();

    let wrong = (RunStatus::Failed, Some(FailureKind::WrongOutput));
    assert_eq!(outcomes(&runs), [wrong, (RunStatus::Done, None)], "{:?}", runs[0].agreement);
    assert_eq!((runs[0].valid, runs[0].tests.len(), runs[1].valid), (Some(false), 4, Some(true)));
    let faults: Vec<_> = runs[0].agreement.iter().map(|found| found.fault.is_some()).collect();
    assert_eq!(faults, [false, true]);
    assert_eq!(runs[1].settings.safe_kernels, Some(true));
    assert!(runs[1].report.as_ref().unwrap().fallback.as_ref().unwrap().contains("wrong output"));

    let mut labels = labels.lock().unwrap().clone();
    labels.dedup();
    let count = |start: &str| labels.iter().filter(|label| label.starts_with(start)).count();
    assert_eq!((count("Running the reference"), count("Checking agreement")), (2, 4));
}

/// What a kill at this moment would leave, since the copy has no process that holds its locks.
fn copy(from: &Path, to: &Path) {
    for entry in walkdir::WalkDir::new(from).into_iter().flatten() {
        let target = to.join(entry.path().strip_prefix(from).unwrap());
        match entry.file_type().is_dir() {
            true => fs::create_dir_all(target).unwrap(),
            false => drop(fs::copy(entry.path(), target).unwrap()),
        }
    }
}

/// The data folder of a phone that died as it loaded the first of two models.
async fn killed_phone(models: [&str; 2], paused: bool) -> TempDir {
    let (home, remains) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let phone = iphone(&home, Vitals::default).await;
    // Makes a stand-in's plan of 200 MiB over half of the budget.
    phone.set_preferences(crate::Preferences { gpu_mib: Some(300), ..Default::default() }).unwrap();
    let (victim, to) = (phone.clone(), remains.path().to_owned());
    let (stop, dead) = (Arc::new(std::sync::OnceLock::<Monitor>::new()), std::sync::Once::new());
    let stopper = Arc::clone(&stop);
    let monitor = Monitor::new(move |progress| {
        if progress.label == "Loading the model" {
            dead.call_once(|| {
                victim.pause_study(paused).unwrap();
                copy(victim.home(), &to);
                stopper.get().unwrap().cancel();
            });
        }
    });
    stop.get_or_init(|| monitor.clone());
    let plan = plan(&phone, Selection::Picked(models.map(Into::into).into()), &[0]).await;
    let cancelled = phone.study(&plan, &monitor, |_, _| {}).await.unwrap_err();
    assert_eq!(cancelled.code, ErrorCode::Cancelled);

    let after_a_quit = iphone(&home, Vitals::default).await;
    assert_eq!(after_a_quit.preferences().unwrap().lowered, []);
    let resumed = after_a_quit.resume_study(&Monitor::new(|_| {}), |_, _| {}).await.unwrap();
    assert_eq!(outcomes(&resumed.runs), [(RunStatus::Done, None); 2]);
    remains
}

#[tokio::test]
async fn a_kill_in_a_phones_foreground_lowers_the_budget_and_a_pause_or_a_quit_does_not() {
    let files = TempDir::new().unwrap();
    let [first, second] = ["a.gguf", "b.gguf"].map(|name| write(&files, name, &llama()));
    let (monitor, done) = (Monitor::new(|_| {}), (RunStatus::Done, None));
    let viewpoint = Viewpoint { handset: None, target: cpu(), probe: Probe::Never };

    let home = killed_phone([&first, &second], false).await;
    let phone = iphone(&home, Vitals::default).await;
    let budget = phone.capacity(&viewpoint).await.unwrap().budget;
    assert_eq!(budget.gpu_mib, 201 * 85 / 100);
    assert!(budget.gpu_source.contains("killed"), "{}", budget.gpu_source);
    assert_eq!(phone.study_state().await.unwrap().unwrap().phase, StudyPhase::Stopped);
    let killed = (RunStatus::Interrupted, Some(FailureKind::Killed));
    let refused = (RunStatus::Failed, Some(FailureKind::OutOfMemory));
    let runs = phone.resume_study(&monitor, |_, _| {}).await.unwrap().runs;
    assert_eq!(outcomes(&runs), [killed, refused]);
    let (listener, labels) = recorder();
    assert_eq!(outcomes(&study(&phone, &[&first], &[0], listener).await.unwrap()), [refused]);
    assert!(!labels.lock().unwrap().contains(&"Loading the model".into()));

    let home = killed_phone([&first, &second], true).await;
    let phone = iphone(&home, Vitals::default).await;
    assert_eq!(phone.capacity(&viewpoint).await.unwrap().budget.gpu_mib, 300);
    let runs = phone.resume_study(&monitor, |_, _| {}).await.unwrap().runs;
    assert_eq!(outcomes(&runs), [(RunStatus::Interrupted, None), done, done]);
}

#[tokio::test]
async fn a_pause_holds_the_study_and_shows_in_its_state() {
    let home = TempDir::new().unwrap();
    let (model, headroom) = (write(&home, "m.gguf", &llama()), desktop(&home));
    let (pauser, once) = (headroom.clone(), std::sync::Once::new());
    let (hear, labels) = recorder();
    let listener = move |progress: Progress| {
        if progress.measurement.as_ref().is_some_and(|test| test.rates.len() == 1) {
            once.call_once(|| pauser.pause_study(true).unwrap());
        }
        hear(progress);
    };
    let watcher = async {
        let state = || async { headroom.study_state().await.unwrap() };
        while state().await.is_none_or(|state| state.phase != StudyPhase::Paused) {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        tokio::time::sleep(Duration::from_millis(300)).await;
        let StudyState { runs, measurements, progress, .. } = state().await.unwrap();
        assert_eq!((runs[0].status, measurements[0].rates.len()), (RunStatus::Running, 1));
        assert_eq!(progress.unwrap().stage, Stage::Repetition);
        headroom.pause_study(false).unwrap();
    };
    let models = [&*model];
    let (runs, ()) = tokio::join!(study(&headroom, &models, &[0], listener), watcher);
    assert_eq!(runs.unwrap()[0].tests[0].samples.len(), 3);
    assert_eq!(labels.lock().unwrap().iter().filter(|it| *it == "Timing pp8").count(), 5);
    assert_eq!(headroom.study_state().await.unwrap().unwrap().phase, StudyPhase::Finished);
}

#[test]
fn a_repetition_that_a_pause_falls_in_is_dropped() {
    let (model, settings) = (llama().build().unwrap(), headroom_engine::Settings::with_context(16));
    let (job, announced) =
        (Arc::new(std::sync::OnceLock::<Monitor>::new()), Arc::new(AtomicU32::new(0)));
    let (heard, count) = (Arc::clone(&job), Arc::clone(&announced));
    let monitor = Monitor::new(move |progress| {
        if progress.stage == Stage::Repetition && count.fetch_add(1, Ordering::Relaxed) == 0 {
            heard.get().unwrap().set_paused(true);
            heard.get().unwrap().set_paused(false);
        }
    });
    job.get_or_init(|| monitor.clone());
    let session = crate::model::load(&model, &headroom_engine::Backend::Cpu, &settings, &monitor);
    let mut track = crate::timing::Track::new(session.unwrap(), &model, &settings, &monitor);
    let method = crate::Method { repetitions: 1, warm_up: true, time_limit: None };
    let found = track.measure(crate::Test { prompt: 4, generated: 0, depth: 0 }, method).unwrap();
    // The test was announced twice, and one repetition was reported.
    assert_eq!((found.rates.len(), announced.load(Ordering::Relaxed)), (1, 3));
}

#[tokio::test]
async fn a_hot_phone_cools_down_and_skips_only_the_depth_that_does_not_fit() {
    static READINGS: AtomicU32 = AtomicU32::new(0);
    let cooling = || {
        let is_hot = READINGS.fetch_add(1, Ordering::Relaxed) < 2;
        let thermal = Some(if is_hot { Thermal::Serious } else { Thermal::Fair });
        Vitals { thermal, low_power: Some(true), on_battery: None }
    };
    let home = TempDir::new().unwrap();
    let wide = StandIn { layers: 6, heads: 16, kv_heads: 16, ..llama() };
    let (model, (listener, labels)) = (write(&home, "m.gguf", &wide), recorder());
    let phone = iphone(&home, cooling).await;
    let run = study(&phone, &[&model], &[0, 32_000], listener).await.unwrap().remove(0);

    assert!(labels.lock().unwrap().contains(&"Waiting for the device to cool".into()));
    let samples: Vec<_> = run.tests.iter().flat_map(|test| &test.samples).collect();
    assert_eq!(samples.len(), 6);
    assert!(
        samples.iter().all(|it| it.thermal == Some("fair".into()) && it.low_power == Some(true))
    );
    assert_eq!((run.status, run.skipped_depths[0].depth), (RunStatus::Done, 32_000));
    assert!(run.skipped_depths[0].reason.contains("budget's 700"), "{:?}", run.skipped_depths);
}

#[tokio::test]
async fn presets_account_for_every_variant_and_queue_the_smallest_first() {
    let home = TempDir::new().unwrap();
    let phone = iphone(&home, Vitals::default).await;
    let standard = plan(&phone, Selection::Standard, &[0]).await;
    assert_eq!(standard.queue.len() + standard.left_out.len(), 13);
    let f16 = standard.left_out.iter().find(|left| left.model.ends_with("1B-Instruct-GGUF:F16"));
    assert_eq!(f16.unwrap().verdict, Verdict::TooLarge);
    let sizes =
        |plan: &StudyPlan| plan.queue.iter().map(|it| it.bytes.unwrap()).collect::<Vec<_>>();
    assert_eq!(standard.download_bytes, sizes(&standard).iter().sum::<u64>());

    let all = plan(&phone, Selection::AllThatFit, &[0]).await;
    assert!(all.queue.len() > 3 && sizes(&all).is_sorted());
    assert!(all.left_out.iter().any(|left| left.verdict == Verdict::Tight));
    // The starter's three types are converted from one download.
    let starter = &crate::library::Catalogue::get().starter;
    let converted: u64 = starter.variants.iter().map(|variant| variant.bytes).sum();
    let fetched = sizes(&all).iter().sum::<u64>() - converted + starter.checkpoint_bytes.unwrap();
    assert_eq!(all.download_bytes, fetched);
    assert_eq!(phone.results().list(&Filter::default()).unwrap(), []);
}

#[tokio::test]
async fn a_run_that_hangs_times_out_and_the_next_runs_while_it_still_hangs() {
    let home = TempDir::new().unwrap();
    let models = ["a.gguf", "b.gguf"].map(|name| write(&home, name, &llama()));
    let mut headroom = desktop(&home);
    headroom.patience = Duration::from_secs(3);
    let (release, hang) = std::sync::mpsc::channel::<()>();
    let hang = Mutex::new(Some(hang));
    let stuck_in_the_driver = move |progress: Progress| {
        let first = hang.lock().unwrap().take_if(|_| progress.stage == Stage::Repetition);
        first.map(|hang| hang.recv());
    };
    let runs =
        study(&headroom, &[&models[0], &models[1]], &[0], stuck_in_the_driver).await.unwrap();
    let timed_out = (RunStatus::Failed, Some(FailureKind::TimedOut));
    assert_eq!(outcomes(&runs), [timed_out, (RunStatus::Done, None)]);
    drop(release);

    assert_eq!(headroom.delete_runs(vec![runs[0].id.clone()]).await, Ok(1));
    assert_eq!(headroom.study_state().await.unwrap().unwrap().runs.len(), 1);
    assert_eq!(headroom.delete_runs(runs.into_iter().map(|run| run.id).collect()).await, Ok(1));
    assert_eq!(headroom.study_state().await.unwrap(), None);
}
