//! The verdict: a pure function of a candidate and the facts of a device.

use headroom_device::MIB;
use headroom_engine::spec::ModelSpec;

use super::candidate::{Candidate, Layout, Sizer};
use super::{CacheOffer, Fit, FitOptions, MemoryPlan, Verdict};
use crate::device::Survey;
use crate::device::forecast::Paces;
use crate::{Cache, CacheType, Error, Limit, Strategy};

pub(crate) const DEFAULT_CONTEXT: u32 = 4096;
const LEAST_CONTEXT: u32 = 512;
const LONGEST_CONTEXT: u32 = 1 << 20;
const CONTEXT_STEP: usize = 256;
pub(super) const TIGHT_SHARE: f64 = 0.9;
const LEAST_HOST_MIB: u64 = 256;

pub(super) struct Site {
    pub survey: Survey,
    pub paces: Paces,
    pub free_storage_bytes: Option<u64>,
}

impl Site {
    pub fn sizer(&self, spec: ModelSpec) -> Sizer {
        Sizer::new(spec, self.survey.gpu.clone())
    }

    /// A context beyond the model's own is judged, and returned, as the model's own.
    pub fn judge(&self, candidate: &Candidate, options: FitOptions) -> Fit {
        let budgets = &self.survey.capacity.budget;
        let own = candidate.sizer.spec.trained_context.min(LONGEST_CONTEXT);
        let most_layers = self.survey.gpu.as_ref().map_or(0, |_| candidate.layers());
        let wanted = options.gpu_layers.map_or(most_layers, |count| count.min(most_layers));
        let (asked, cache) = (options.context.unwrap_or(DEFAULT_CONTEXT).min(own), options.cache);
        let plan =
            |context, gpu_layers| candidate.plan(Layout { context, gpu_layers, cache }, budgets);
        let charged =
            |context, layers| plan(context, layers).map(|plan| candidate.charged(plan, budgets));
        let has_room_with = |cache| {
            let plan =
                candidate.plan(Layout { context: asked, gpu_layers: wanted, cache }, budgets);
            plan.is_ok_and(|plan| self.nearest(&candidate.charged(plan, budgets)).1 <= TIGHT_SHARE)
        };
        let smaller_cache = [CacheType::Q8_0, CacheType::Q4_0]
            .into_iter()
            .find(|&ty| !has_room_with(cache) && has_room_with(Cache { keys: ty, values: ty }))
            .map(|cache_type| CacheOffer { cache_type, context: asked });

        let mut context = asked;
        while options.context.is_none()
            && context > LEAST_CONTEXT
            && !plan(context, wanted).is_ok_and(|plan| self.nearest(&plan).1 <= TIGHT_SHARE)
        {
            context = (context / 2).max(LEAST_CONTEXT);
        }

        let mut planned = charged(context, wanted);
        let holds = |planned: &Result<MemoryPlan, String>| {
            planned.as_ref().is_ok_and(|plan| self.nearest(plan).1 <= 1.0)
        };
        let may_offload = budgets.strategy == Strategy::Discrete && options.gpu_layers.is_none();
        if may_offload && wanted > 0 && !holds(&planned) {
            let has_room = |&layers: &u32| {
                plan(context, layers).is_ok_and(|plan| self.shares(&plan)[0] <= TIGHT_SHARE)
            };
            let choices: Vec<_> =
                (candidate.sizer.spec.least_gpu_layers() as u32..wanted).collect();
            let layers = choices[..choices.partition_point(has_room)].last().copied().unwrap_or(0);
            planned = Some(charged(context, layers)).filter(holds).unwrap_or(planned);
        }

        // An estimate does not merit a fine search, and the catalogue has many.
        let next = |&context: &u32| {
            let step = if candidate.estimate { context } else { CONTEXT_STEP as u32 };
            (context < own).then(|| own.min(context + step))
        };
        let contexts: Vec<_> = std::iter::successors(Some(LEAST_CONTEXT.min(own)), next).collect();
        let fitting = contexts.partition_point(|&context| holds(&charged(context, wanted)));

        let (verdict, binds, share, reason) = match &planned {
            Ok(plan) => {
                let MemoryPlan { gpu_layers, layers, .. } = plan;
                let basis = |verdict| match verdict {
                    Verdict::Partial => format!(
                        "With a context of {context} and {gpu_layers} of {layers} layers on the GPU"
                    ),
                    _ => format!("With a context of {context}"),
                };
                self.weigh(plan, *gpu_layers < most_layers, candidate.storage_bytes, basis)
            }
            Err(cause) => (Verdict::TooLarge, Limit::Binding, None, sentence(cause)),
        };
        let runs = planned.as_ref().ok().filter(|_| verdict != Verdict::TooLarge);
        let work = runs.filter(|_| self.paces.0.iter().any(Option::is_some));
        Fit {
            verdict,
            reason,
            estimate: candidate.estimate,
            context: Some(context),
            binds: Some(binds),
            share,
            smaller_cache,
            longest_context: contexts[..fitting].last().copied(),
            forecast: work.and_then(|plan| self.paces.forecast(&candidate.work(plan.gpu_layers)?)),
            plan: planned.ok(),
        }
    }

    /// `basis` opens the reason.
    pub fn weigh(
        &self,
        plan: &MemoryPlan,
        is_partial: bool,
        storage_bytes: u64,
        basis: impl Fn(Verdict) -> String,
    ) -> (Verdict, Limit, Option<f64>, String) {
        let (budgets, (limit, share)) = (&self.survey.capacity.budget, self.nearest(plan));
        if budgets.host_mib < LEAST_HOST_MIB {
            let reason = format!(
                "The host budget is {} MiB, and any model needs {LEAST_HOST_MIB}.",
                budgets.host_mib
            );
            return (Verdict::TooLarge, Limit::HostBudget, None, reason);
        }
        if let Some(free) =
            self.free_storage_bytes.filter(|&free| share <= 1.0 && free < storage_bytes)
        {
            let (needed, free) = (storage_bytes.div_ceil(MIB), free / MIB);
            let reason = format!("It needs {needed} MiB of storage, and {free} MiB is free.");
            return (Verdict::NoSpace, Limit::Storage, None, reason);
        }
        let verdict = match share {
            _ if share > 1.0 => Verdict::TooLarge,
            _ if is_partial => Verdict::Partial,
            ..=TIGHT_SHARE => Verdict::Fits,
            _ => Verdict::Tight,
        };
        let (name, needed, budget) = match limit {
            Limit::GpuBudget => ("GPU", plan.gpu_bytes, budgets.gpu_mib),
            _ => ("host", plan.host_bytes, budgets.host_mib),
        };
        let reason = format!(
            "{}, it needs {} MiB of the {name} budget's {budget}.",
            basis(verdict),
            needed.div_ceil(MIB)
        );
        (verdict, limit, share.is_finite().then_some(share), reason)
    }

    /// Of the GPU's budget and of the host's.
    fn shares(&self, plan: &MemoryPlan) -> [f64; 2] {
        let [gpu, host] = self.survey.capacity.bytes();
        let host = if host < LEAST_HOST_MIB * MIB { 0 } else { host };
        [(plan.gpu_bytes, gpu), (plan.host_bytes, host)]
            .map(|(needed, budget)| if needed == 0 { 0.0 } else { needed as f64 / budget as f64 })
    }

    /// The budget that the plan takes the largest share of. The app's own part is the same
    /// whatever is chosen, so on unified memory the host's budget is named only once it is tight.
    pub fn nearest(&self, plan: &MemoryPlan) -> (Limit, f64) {
        let [gpu, host] = self.shares(plan);
        let host_matters = plan.host_bytes > plan.app_bytes || host > TIGHT_SHARE;
        if host > gpu && host_matters { (Limit::HostBudget, host) } else { (Limit::GpuBudget, gpu) }
    }
}

impl Fit {
    /// Refuses a context that was asked for, and that the model's own has cut.
    pub(super) fn check_context(&self, options: FitOptions) -> crate::Result<()> {
        match options.context.zip(self.context) {
            Some((asked, own)) if asked > own => Err(Error::invalid(format!(
                "a context of {asked} is beyond the model's own. Choose at most {own}"
            ))),
            _ => Ok(()),
        }
    }

    pub(super) fn unsupported(cause: &str, estimate: bool) -> Self {
        Self {
            verdict: Verdict::Unsupported,
            reason: sentence(cause),
            estimate,
            context: None,
            plan: None,
            binds: None,
            share: None,
            longest_context: None,
            smaller_cache: None,
            forecast: None,
        }
    }
}

fn sentence(cause: &str) -> String {
    let (first, rest) = cause.split_at_checked(1).unwrap_or(("", cause));
    format!("{}{rest}.", first.to_uppercase())
}
