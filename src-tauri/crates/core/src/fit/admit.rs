//! How a model that is about to load fits the memory that is free now. Nothing here probes.

use headroom_engine::{CacheTypes, Model, Settings};

use super::candidate::{Candidate, Layout};
use super::verdict::{Site, TIGHT_SHARE};
use super::{Fit, FitOptions, Verdict};
use crate::device::Survey;
use crate::job::Backends;
use crate::{Budgets, Cache, Error, ErrorCode, Preferences, Result, Target};

/// The memory that was free, and the device's limits, before a model was loaded.
pub(crate) struct Room(Site);

impl Room {
    pub fn find(backends: &mut Backends, target: &Target) -> Result<Self> {
        let preferences = Preferences::read(&backends.home)?;
        let survey = Survey::take(backends, target, false)?.overridden(&preferences);
        Ok(Self(Site { survey, paces: Default::default(), free_storage_bytes: None }))
    }

    pub fn budgets(&self) -> &Budgets {
        &self.0.survey.capacity.budget
    }

    pub fn judge(&self, model: &Model, options: FitOptions) -> Result<Fit> {
        let Self(site) = self;
        CacheTypes::from(options.cache).validate(model.spec())?;
        if options.gpu_layers > Some(0) && site.survey.gpu.is_none() {
            return Err(layers_without_gpu());
        }
        let sizer = site.sizer(model.spec().clone());
        Ok(site.judge(&Candidate::exact(&sizer, model.file().size(), 0), options))
    }

    /// The settings with which `model` fits. `force` lets through one that does not.
    pub fn admit(&self, model: &Model, options: FitOptions, force: bool) -> Result<Settings> {
        let fit = self.judge(model, options)?;
        fit.check_context(options)?;
        if fit.verdict == Verdict::TooLarge && !force {
            let fault = format!("{} Choose a smaller model or a shorter context", fit.reason);
            return Err(Error::new(ErrorCode::OutOfMemory, fault));
        }
        let partial = fit.plan.filter(|_| fit.verdict == Verdict::Partial);
        Ok(Settings {
            gpu_layers: options.gpu_layers.or(partial.map(|plan| plan.gpu_layers)),
            cache: options.cache.into(),
            ..Settings::with_context(fit.context.expect("a judged model has a context"))
        })
    }

    /// The most sequences, up to `most`, whose plan the GPU can bind and which is not tight.
    /// Whether even one runs is for [`Self::admit`] to say.
    pub fn sequences(
        &self,
        model: &Model,
        context: u32,
        gpu_layers: Option<u32>,
        cache: Cache,
        most: u32,
    ) -> u32 {
        let Self(site) = self;
        let all = site.survey.gpu.as_ref().map_or(0, |_| model.spec().layers.len() as u32);
        let layout = Layout { context, gpu_layers: gpu_layers.unwrap_or(all).min(all), cache };
        let fits = |&sequences: &u32| {
            let sizer = site.sizer(model.spec().clone()).with_sequences(sequences);
            let plan = Candidate::exact(&sizer, 0, 0).plan(layout, self.budgets());
            plan.is_ok_and(|plan| site.nearest(&plan).1 <= TIGHT_SHARE)
        };
        1 + (2..=most).collect::<Vec<_>>().partition_point(fits) as u32
    }
}

pub(crate) fn layers_without_gpu() -> Error {
    let fault = "layers were asked for on a GPU, and models run on the CPU. Choose a GPU";
    Error::new(ErrorCode::NoGpu, fault)
}
