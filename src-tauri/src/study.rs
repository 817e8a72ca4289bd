//! The commands that plan, run and watch a study.

use headroom_core::{
    Error, Monitor, Probe, Progress, Selection, StudyOptions, StudyPlan, StudyState,
};
use tauri::State;
use tauri::ipc::Channel;

use crate::jobs::{Latest, Watcher, monitor};
use crate::shell::{Shell, refuse_file};

#[derive(Default)]
pub struct Studies {
    /// Reaches a study that is still being planned, too.
    latest: Latest,
    watcher: Watcher,
}

impl Studies {
    pub fn stop(&self) {
        self.latest.cancel();
    }

    async fn make_way(&self, shell: &Shell) -> Result<Monitor, Error> {
        let next = self.latest.start(Monitor::new(|_| {}));
        shell.core()?.cancel_study().await;
        Ok(next)
    }
}

async fn plan(
    shell: &Shell,
    selection: Selection,
    options: StudyOptions,
    monitor: &Monitor,
) -> Result<StudyPlan, Error> {
    if let Selection::Picked(models) = &selection {
        models.iter().try_for_each(|model| refuse_file(model))?;
    }
    shell.core()?.plan_study(selection, options, Probe::Once, monitor).await
}

#[tauri::command]
#[specta::specta]
pub async fn plan_study(
    shell: State<'_, Shell>,
    selection: Selection,
    options: StudyOptions,
    on_progress: Channel<Progress>,
) -> Result<StudyPlan, Error> {
    plan(&shell, selection, options, &monitor(on_progress)).await
}

/// Returns when the study ends, and goes on if the page reloads. `watch_study` shows it.
#[tauri::command]
#[specta::specta]
pub async fn start_study(
    shell: State<'_, Shell>,
    studies: State<'_, Studies>,
    selection: Selection,
    options: StudyOptions,
) -> Result<(), Error> {
    let monitor = studies.make_way(&shell).await?;
    let plan = plan(&shell, selection, options, &monitor).await?;
    shell.core()?.study(&plan, &monitor, |_, _| {}).await.map(drop)
}

/// Goes on with the newest study that was cancelled or killed.
#[tauri::command]
#[specta::specta]
pub async fn resume_study(
    shell: State<'_, Shell>,
    studies: State<'_, Studies>,
) -> Result<(), Error> {
    let monitor = studies.make_way(&shell).await?;
    shell.core()?.resume_study(&monitor, |_, _| {}).await.map(drop)
}

#[tauri::command(async)]
#[specta::specta]
pub fn pause_study(shell: State<'_, Shell>, paused: bool) -> Result<(), Error> {
    shell.core()?.pause_study(paused)
}

/// The running study, if any, ends soon after with the code `cancelled`.
#[tauri::command]
#[specta::specta]
pub fn cancel_study(studies: State<'_, Studies>) {
    studies.stop();
}

/// Sends the state now and after each change, in place of an earlier page's channel.
#[tauri::command]
#[specta::specta]
pub async fn watch_study(
    shell: State<'_, Shell>,
    studies: State<'_, Studies>,
    on_change: Channel<Option<StudyState>>,
) -> Result<(), Error> {
    let core = shell.core()?;
    core.study_state().await?;
    let send = move |state| _ = on_change.send(state);
    studies.watcher.start(async move { _ = core.follow_study(send).await });
    Ok(())
}
