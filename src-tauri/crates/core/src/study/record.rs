//! A study's queue is its runs in the store, so nothing else has to survive a kill.

use super::{StudyOptions, StudyPlan, StudyResult};
use crate::library::{HubModel, ModelRef};
use crate::results::{FailureKind, Filter, Run, RunRequest, RunStatus, Store};
use crate::{Device, Error, ErrorCode, Result, Selection, Target};

/// A run that was exported, deleted and imported again still names its study, but can't be resumed.
pub(super) fn of_study(study: &str) -> Filter {
    Filter { study: Some(study.into()), imported: Some(false), ..Filter::default() }
}

pub(super) fn find(store: &Store, id: &str) -> Result<Option<Run>> {
    Ok(store.runs(&Filter { id: Some(id.into()), ..Filter::default() })?.pop())
}

pub(super) fn queue(plan: &StudyPlan) -> Vec<Run> {
    let StudyOptions { target, cpu_too, .. } = &plan.options;
    let run = |model: &str, device: Device| {
        Run::queued(RunRequest {
            model: model.into(),
            device: device.to_string(),
            webgpu_limits: target.webgpu_limits,
            binding_limit: target.binding_limit,
            prompt_tokens: plan.options.prompt_tokens,
            generated_tokens: plan.options.generated_tokens,
            depths: plan.options.depths.clone(),
            repetitions: plan.options.repetitions,
        })
    };
    let devices = [target.device].into_iter().chain(cpu_too.then_some(Device::Cpu));
    let runs =
        plan.queue.iter().flat_map(|queued| devices.clone().map(|on| run(&queued.model, on)));
    // What doesn't fit is no part of "all that fit", but it is a finding of the standard study.
    let left_out = plan.left_out.iter().filter(|_| plan.selection == Selection::Standard);
    let skipped = left_out.map(|left| {
        let mut run = run(&left.model, target.device);
        run.finish(RunStatus::Skipped, Some(left.reason.clone()));
        run
    });
    runs.chain(skipped).collect()
}

pub(super) fn options(request: &RunRequest) -> Result<StudyOptions> {
    let RunRequest { webgpu_limits, binding_limit, .. } = *request;
    Ok(StudyOptions {
        target: Target { device: request.device.parse()?, webgpu_limits, binding_limit },
        prompt_tokens: request.prompt_tokens,
        generated_tokens: request.generated_tokens,
        depths: request.depths.clone(),
        repetitions: request.repetitions,
        cpu_too: false,
    })
}

/// A new run of the same request, in the same place of the same study.
pub(super) fn again(run: &Run) -> Run {
    let mut next = Run::queued(run.request.clone().unwrap_or_default());
    (next.study, next.place) = (run.study.clone(), run.place);
    next.created_at = run.created_at.clone();
    next.settings.safe_kernels = run.settings.safe_kernels;
    next
}

/// A second try after an interruption comes last, so that a crash can't keep the rest from running.
pub(super) fn next(runs: &[Run]) -> Option<&Run> {
    let interruptions = |run: &&Run| {
        runs.iter()
            .filter(|it| it.place == run.place && it.status == RunStatus::Interrupted)
            .count()
    };
    runs.iter().filter(|run| run.status == RunStatus::Queued).min_by_key(interruptions)
}

/// The runs that resuming would queue. One that died with its model at work would die again.
pub(super) fn resumed(runs: &[Run]) -> Vec<Run> {
    let is_last = |run: &&Run| {
        runs.iter().rfind(|it| it.place == run.place).is_some_and(|it| it.id == run.id)
    };
    let left = |run: &Run| match run.status {
        RunStatus::Queued => Some(run.clone()),
        RunStatus::Cancelled => Some(Run { id: run.id.clone(), ..again(run) }),
        RunStatus::Interrupted if run.failure.is_none() => Some(again(run)),
        _ => None,
    };
    runs.iter().filter(is_last).filter_map(left).collect()
}

/// The newest study with runs left, or the very newest if it was killed in its last run.
pub(super) fn unfinished(store: &Store) -> Result<Option<String>> {
    let own = Filter { imported: Some(false), ..Filter::default() };
    let mut stopped = Vec::new();
    for status in [RunStatus::Queued, RunStatus::Cancelled, RunStatus::Interrupted] {
        stopped.extend(store.runs(&Filter { status: Some(status), ..own.clone() })?);
    }
    stopped.sort_by(|a, b| b.created_at.cmp(&a.created_at));
    stopped.dedup_by(|a, b| a.study == b.study);
    let newest = store.runs(&Filter { limit: Some(1), ..own })?.pop().and_then(|run| run.study);
    for study in stopped.into_iter().filter_map(|run| run.study) {
        let runs = store.runs(&of_study(&study))?;
        let was_killed = runs.iter().any(|run| run.failure == Some(FailureKind::Killed));
        if !resumed(&runs).is_empty() || (was_killed && newest.as_ref() == Some(&study)) {
            return Ok(Some(study));
        }
    }
    Ok(None)
}

pub(super) fn observe(run: &mut Run, result: &StudyResult) {
    run.observe(&result.report);
    run.load_seconds = Some(result.load_seconds);
    run.measured_bytes = result.measured_bytes;
    run.tests = result.measurements.iter().map(Into::into).collect();
    run.skipped_depths = result.skipped.clone();
    run.generation = Some((&result.generation).into());
    run.agreement = result.agreement.clone();
    run.valid = Some(result.valid);
    match result.agreement.iter().find_map(|agreement| agreement.fault.clone()) {
        None => run.finish(RunStatus::Done, None),
        Some(fault) => run.fail(FailureKind::WrongOutput, fault),
    }
}

pub(super) fn fail(run: &mut Run, error: &Error) {
    let kind = match error.code {
        ErrorCode::Cancelled => return run.finish(RunStatus::Cancelled, None),
        ErrorCode::Metered => return run.finish(RunStatus::Cancelled, Some(error.message.clone())),
        ErrorCode::TimedOut => FailureKind::TimedOut,
        ErrorCode::OutOfMemory => FailureKind::OutOfMemory,
        ErrorCode::DeviceLost => FailureKind::DeviceLost,
        ErrorCode::WrongOutput => FailureKind::WrongOutput,
        ErrorCode::DownloadFailed | ErrorCode::AccessDenied => FailureKind::DownloadFailed,
        ErrorCode::ModelNotFound if on_hub(run).is_some() => FailureKind::DownloadFailed,
        _ => FailureKind::Other,
    };
    run.valid = (kind == FailureKind::WrongOutput).then_some(false);
    run.log = error.log.clone();
    run.fail(kind, error.message.clone());
}

pub(super) fn on_hub(run: &Run) -> Option<HubModel> {
    ModelRef::from(&*run.request.as_ref()?.model).on_hub().ok()
}
