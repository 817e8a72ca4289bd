//! Whether a run that died was killed for its memory, and what the budget then falls to.

use std::fs;
use std::path::{Path, PathBuf};

use headroom_device::{Death, MIB, MemoryKills};
use serde::{Deserialize, Serialize};

use super::record;
use crate::files::write_json;
use crate::results::{FailureKind, RunStatus};
use crate::{Budgets, Headroom, Limit, Lowered, MemoryPlan, Result, Strategy};

const PERCENT_OF_PLAN: u64 = 85;
/// Holds a file for the loaded run, named by its id.
const FOLDER: &str = "running";
const PAUSED: &str = "paused";

/// Noted before a model loads, since a process that is killed can note nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Danger {
    /// The budget for the memory that the OS kills for.
    limit: Limit,
    plan_mib: u64,
    budget_mib: u64,
    is_mobile: bool,
    kills: Option<MemoryKills>,
    /// By which the next launch asks the OS how this one ended.
    #[serde(default)]
    process: Option<u32>,
}

impl Danger {
    pub fn new(plan: &MemoryPlan, budgets: &Budgets, is_mobile: bool) -> Self {
        let (limit, bytes, budget_mib) = match budgets.strategy {
            Strategy::Unified => (Limit::GpuBudget, plan.gpu_bytes, budgets.gpu_mib),
            Strategy::Discrete => (Limit::HostBudget, plan.host_bytes, budgets.host_mib),
        };
        let (kills, process) = (MemoryKills::read(), Some(std::process::id()));
        Self { limit, plan_mib: bytes / MIB, budget_mib, is_mobile, kills, process }
    }

    pub fn note(&self, home: &Path, run: &str) -> Result<Noted> {
        let path = home.join(FOLDER).join(run);
        write_json(&path, self)?;
        Ok(Noted(path))
    }

    /// The OS's count does not say whom it killed, so it is held only against a large plan.
    fn lowers(&self, kills: Option<MemoryKills>, death: Option<Death>) -> Option<Lowered> {
        let reported =
            self.kills.as_ref().zip(kills).is_some_and(|(then, now)| now.rose_since(then));
        let suspect = match death {
            Some(death) => death == Death::ForMemory,
            None => (self.is_mobile || reported) && 2 * self.plan_mib > self.budget_mib,
        };
        let reason = format!(
            "{PERCENT_OF_PLAN}% of the {} MiB planned by a run that was killed",
            self.plan_mib
        );
        let mib = (self.plan_mib * PERCENT_OF_PLAN / 100) as u32;
        suspect.then_some(Lowered { limit: self.limit, mib, reason })
    }
}

/// The note goes when the run ends in any way but a kill.
pub(super) struct Noted(PathBuf);

impl Drop for Noted {
    fn drop(&mut self) {
        fs::remove_file(&self.0).ok();
    }
}

pub(super) fn note_pause(home: &Path, paused: bool) -> Result<()> {
    let path = home.join(FOLDER).join(PAUSED);
    match paused {
        true => write_json(&path, &true)?,
        false if path.exists() => fs::remove_file(path)?,
        false => {}
    }
    Ok(())
}

impl Headroom {
    /// Marks a run that died with its model at work, and lowers the budget if memory was the cause.
    pub(crate) fn learn_from_kills(&self) -> Result<()> {
        let (folder, store) = (self.home().join(FOLDER), self.results());
        for note in fs::read_dir(&folder).into_iter().flatten().flatten() {
            let Some(mut run) = record::find(&store, &note.file_name().to_string_lossy())? else {
                continue;
            };
            if run.status == RunStatus::Running {
                continue;
            }
            let danger = serde_json::from_slice::<Danger>(&fs::read(note.path())?).ok();
            let death = danger.as_ref().and_then(|danger| Death::of(danger.process?));
            let died = run.status == RunStatus::Interrupted;
            if died && !folder.join(PAUSED).exists() && death != Some(Death::Blameless) {
                let mut reason = "The process ended while the model was at work".to_owned();
                if let Some(lowered) =
                    danger.and_then(|danger| danger.lowers(MemoryKills::read(), death))
                {
                    reason += &format!(
                        ", probably for its memory. The budget is now {} MiB",
                        lowered.mib
                    );
                    self.lower(lowered)?;
                }
                (run.failure, run.reason) = (Some(FailureKind::Killed), Some(reason));
                store.save(&run)?;
            }
            drop(Noted(note.path()));
        }
        Ok(())
    }

    fn lower(&self, lowered: Lowered) -> Result<()> {
        let mut preferences = self.preferences()?;
        let chosen = match lowered.limit {
            Limit::GpuBudget => &mut preferences.gpu_mib,
            _ => &mut preferences.host_mib,
        };
        // The user's own figure let the run through, and would again.
        chosen.take_if(|chosen| *chosen > lowered.mib);
        preferences.lowered.retain(|earlier| earlier.limit != lowered.limit);
        preferences.lowered.push(lowered);
        self.set_preferences(preferences)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn danger(plan_mib: u64, is_mobile: bool, kills: Option<MemoryKills>) -> Danger {
        let limit = Limit::GpuBudget;
        Danger { limit, plan_mib, budget_mib: 1000, is_mobile, kills, process: None }
    }

    #[test]
    fn the_systems_own_account_of_a_death_outranks_the_plans_size() {
        let falls_to = |plan_mib, death| {
            danger(plan_mib, true, None).lowers(None, Some(death)).map(|lowered| lowered.mib)
        };
        assert_eq!(falls_to(400, Death::ForMemory), Some(340));
        assert_eq!(falls_to(900, Death::Blameless), None);
    }

    #[test]
    fn only_a_large_plan_that_died_on_a_phone_or_by_the_os_lowers_the_budget() {
        let kills = |boot: &str, count| Some(MemoryKills { boot: boot.into(), count });
        let falls_to = |plan_mib, is_mobile, now| {
            danger(plan_mib, is_mobile, kills("a", 1)).lowers(now, None).map(|lowered| lowered.mib)
        };
        assert_eq!(falls_to(600, true, None), Some(510));
        assert_eq!(falls_to(600, false, kills("a", 2)), Some(510));
        assert_eq!(falls_to(500, true, None), None);
        assert_eq!(falls_to(600, false, kills("a", 1)), None);
        assert_eq!(falls_to(600, false, kills("b", 2)), None);
    }
}
