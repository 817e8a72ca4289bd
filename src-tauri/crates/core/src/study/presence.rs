//! What a study does when a phone's app leaves the screen or runs short of memory.

use super::{StudyPhase, StudyResult, StudyState};
use crate::{ErrorCode, Headroom, Monitor, Result};

impl Headroom {
    /// Pauses any study until the app is back. A death meanwhile is not held against the model.
    pub fn set_in_background(&self, in_background: bool) -> Result<()> {
        self.hold_study(|holds| holds.in_background = in_background)
    }

    /// Frees the chat's model, and a paused study's, whose run starts again when the pause ends.
    /// A running study keeps its model: whether that fits is what it is finding out.
    pub async fn free_memory(&self) -> Result<()> {
        self.desk.running().iter().for_each(Monitor::evict);
        self.close_chat().await
    }

    /// Tells `listener` each time that a study starts or stops working. Never returns.
    pub async fn follow_work(&self, mut listener: impl FnMut(bool)) {
        let is_at_work = |state: &Option<StudyState>| {
            state.as_ref().is_some_and(|state| state.phase == StudyPhase::Running)
        };
        let mut states = self.desk.state.subscribe();
        for next in [true, false].into_iter().cycle() {
            states.wait_for(|state| is_at_work(state) == next).await.ok();
            listener(next);
        }
    }
}

/// Makes a run again if a pause may have spoiled it. iOS refuses GPU work from the background, which
/// shows as a lost device or as wrong output, and a memory warning takes a paused run's model.
pub(super) async fn unspoiled<Run: Future<Output = Result<StudyResult>>>(
    monitor: &Monitor,
    mut run: impl FnMut() -> Run,
) -> Result<StudyResult> {
    use ErrorCode::{DeviceLost, OutOfMemory, WrongOutput};
    let pauses_begun = || monitor.pauses().div_ceil(2);
    loop {
        let before = pauses_begun();
        let outcome = run().await;
        let went_wrong = match &outcome {
            Ok(result) => !result.valid,
            Err(error) => matches!(error.code, DeviceLost | OutOfMemory | WrongOutput),
        };
        if !went_wrong || pauses_begun() == before {
            return outcome;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};
    use std::sync::{Arc, Once};
    use std::time::Duration;

    use tempfile::TempDir;

    use super::super::tests::{desktop, llama, outcomes, study, write};
    use super::*;
    use crate::results::RunStatus;
    use crate::{Error, Progress, Stage};

    async fn phase(headroom: &Headroom) -> Option<StudyPhase> {
        headroom.study_state().await.unwrap().map(|state| state.phase)
    }

    async fn until_paused(headroom: &Headroom) {
        while phase(headroom).await != Some(StudyPhase::Paused) {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    #[tokio::test]
    async fn a_study_begun_in_the_background_waits_for_both_the_app_and_the_user() {
        let home = TempDir::new().unwrap();
        let (model, headroom) = (write(&home, "m.gguf", &llama()), desktop(&home));
        headroom.set_in_background(true).unwrap();
        let mut awake = Vec::new();
        let user = async {
            until_paused(&headroom).await;
            assert!(home.path().join("running/paused").exists());
            headroom.pause_study(false).unwrap();
            assert_eq!(phase(&headroom).await, Some(StudyPhase::Paused));
            headroom.pause_study(true).unwrap();
            headroom.set_in_background(false).unwrap();
            assert_eq!(phase(&headroom).await, Some(StudyPhase::Paused));
            headroom.pause_study(false).unwrap();
            assert!(!home.path().join("running/paused").exists());
        };
        let both = async {
            let models = [&*model];
            let (runs, ()) = tokio::join!(study(&headroom, &models, &[0], |_| {}), user);
            assert_eq!(outcomes(&runs.unwrap()), [(RunStatus::Done, None)]);
            tokio::task::yield_now().await;
        };
        tokio::select! {
            biased;
            () = headroom.follow_work(|at_work| awake.push(at_work)) => {}
            () = both => {}
        }
        assert_eq!(awake, [true, false]);
    }

    #[tokio::test]
    async fn a_memory_warning_frees_a_paused_run_which_then_starts_again() {
        let home = TempDir::new().unwrap();
        let (model, headroom) = (write(&home, "m.gguf", &llama()), desktop(&home));
        let (phone, once, starts) = (headroom.clone(), Once::new(), Arc::new(AtomicU32::new(0)));
        let counted = Arc::clone(&starts);
        let listener = move |progress: Progress| {
            let is_start = progress.label.starts_with("Hashing") && progress.fraction == 0.0;
            counted.fetch_add(is_start.into(), Ordering::Relaxed);
            if progress.stage == Stage::Repetition {
                once.call_once(|| phone.set_in_background(true).unwrap());
            }
        };
        let system = async {
            until_paused(&headroom).await;
            // It waits its turn on the engine thread, so it returns only if the run has let go.
            let freed = tokio::time::timeout(Duration::from_secs(60), headroom.free_memory()).await;
            headroom.set_in_background(false).unwrap();
            freed.unwrap().unwrap();
        };
        let models = [&*model];
        let (runs, ()) = tokio::join!(study(&headroom, &models, &[0], listener), system);
        assert_eq!(outcomes(&runs.unwrap()), [(RunStatus::Done, None)]);
        assert_eq!(starts.load(Ordering::Relaxed), 2);
    }

    #[tokio::test]
    async fn only_a_failure_that_a_pause_can_cause_is_tried_again() {
        let tries = async |code, pauses_in_first_try: bool| {
            let (monitor, mut tries) = (Monitor::new(|_| {}), 0);
            let run = || {
                tries += 1;
                monitor.set_paused(pauses_in_first_try && tries == 1);
                std::future::ready(Err(Error::new(code, "it failed")))
            };
            assert_eq!(unspoiled(&monitor, run).await.unwrap_err().code, code);
            tries
        };
        assert_eq!(tries(ErrorCode::DeviceLost, true).await, 2);
        assert_eq!(tries(ErrorCode::DeviceLost, false).await, 1);
        assert_eq!(tries(ErrorCode::Cancelled, true).await, 1);
    }
}
