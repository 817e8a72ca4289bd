//! Whether a model fits, told from the plan that would allocate it.

mod by_size;
mod candidate;
mod imported;
mod listing;
mod recommend;
#[cfg(test)]
mod tests;
mod trial;
mod verdict;
mod width;

use candidate::{Candidate, Sizer};
use headroom_engine::{CacheTypes, Model, Settings};
pub use imported::ImportedSpeed;
pub use listing::{Listing, ModelFits, VariantFit};
pub use recommend::Recommendation;
use serde::{Deserialize, Serialize};
pub use trial::Trial;
pub(crate) use verdict::DEFAULT_CONTEXT;
use verdict::Site;
pub(crate) use width::Room;

use crate::budgets::Survey;
use crate::library::{Catalogue, Inspection, ModelRef};
use crate::worker::Backends;
use crate::{
    Cache, CacheType, Capacity, Error, ErrorCode, Forecast, Headroom, Monitor, Preferences, Result,
    Target, Viewpoint,
};

/// Best first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, specta::Type,
)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Fits,
    /// Over 90% of a budget.
    Tight,
    /// Some layers on a discrete GPU, and the rest on the CPU.
    Partial,
    NoSpace,
    TooLarge,
    Unsupported,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, specta::Type)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    GpuBudget,
    HostBudget,
    /// The largest piece that the GPU can bind.
    Binding,
    Storage,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, specta::Type)]
pub struct Fit {
    pub verdict: Verdict,
    /// One sentence, with the figures.
    pub reason: String,
    /// No header was at hand.
    pub estimate: bool,
    pub context: Option<u32>,
    pub plan: Option<MemoryPlan>,
    /// The limit that the plan passes, or comes nearest.
    pub binds: Option<Limit>,
    /// What the plan takes of that limit, where that is a budget.
    pub share: Option<f64>,
    /// That would fit without moving layers to the CPU.
    pub longest_context: Option<u32>,
    /// Where the context had to shrink or does not fit, a smaller cache with which it would.
    pub smaller_cache: Option<CacheOffer>,
    pub forecast: Option<Forecast>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, specta::Type)]
pub struct MemoryPlan {
    pub weights_bytes: u64,
    pub cache_bytes: u64,
    pub scratch_bytes: u64,
    /// For the GPU's allocator and driver.
    pub slack_bytes: u64,
    /// The tokenizer, staging and the app.
    pub app_bytes: u64,
    /// Of those five.
    pub total_bytes: u64,
    /// What counts against the GPU's budget.
    pub gpu_bytes: u64,
    /// What counts against the host's.
    pub host_bytes: u64,
    pub layers: u32,
    pub gpu_layers: u32,
}

/// What is left as `None` is chosen to fit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, specta::Type)]
pub struct FitOptions {
    pub context: Option<u32>,
    pub gpu_layers: Option<u32>,
    pub cache: Cache,
}

/// For both keys and values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, specta::Type)]
pub struct CacheOffer {
    pub cache_type: CacheType,
    pub context: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, specta::Type)]
pub struct ModelFit {
    pub model: String,
    /// Of its file.
    pub bytes: u64,
    #[serde(flatten)]
    pub fit: Fit,
    pub capacity: Capacity,
    /// Of a catalogue model, the best that would fit.
    pub best_variant: Option<String>,
    /// Only when planning for another device.
    #[serde(default)]
    pub imported_speed: Option<ImportedSpeed>,
}

/// The best that there is to judge a model by.
enum Known {
    Header(Box<Inspection>),
    /// Its place among a catalogue model's variants.
    Variant(usize),
    Size(u64),
}

impl Headroom {
    /// Downloads nothing but the header. Without the hub, a catalogue variant gets an estimate.
    /// So does any GGUF that the hub lists but fails to serve.
    pub async fn fit(
        &self,
        name: &str,
        options: FitOptions,
        viewpoint: &Viewpoint,
        monitor: &Monitor,
    ) -> Result<ModelFit> {
        let model = ModelRef::from(name);
        let listed = match &model {
            ModelRef::Hub(hub) => Catalogue::get().model(hub.repo()).zip(Some(hub.quant())),
            _ => None,
        };
        let mut listed_bytes = None;
        let inspection = self.library.inspect_with_size(&model, &mut listed_bytes);
        let inspection = monitor.unless_cancelled(inspection).await?.map_err(Error::from);
        if let Err(error) = &inspection {
            tracing::warn!(%error, "no header");
        }
        let variant = listed.and_then(|(model, quant)| {
            model.variants.iter().position(|variant| Some(&*variant.quant) == quant)
        });
        let known = match inspection {
            Ok(found) => Known::Header(Box::new(found)),
            Err(error) if error.code == ErrorCode::DownloadFailed => {
                variant.map(Known::Variant).or(listed_bytes.map(Known::Size)).ok_or(error)?
            }
            Err(error) => return Err(error),
        };
        let site = self.site(viewpoint, monitor).await?;
        let siblings = listed.map(|(model, _)| listing::estimate(model, &site, options));
        let (bytes, fit) = match known {
            Known::Size(bytes) => (bytes, site.judge_by_size(bytes, options)),
            Known::Header(found) => {
                let fit = listing::inspected(&found, &site, options);
                (found.bytes, fit.map_err(|error| error.about(name))?)
            }
            Known::Variant(index) => {
                let listed = &siblings.as_ref().expect("a listed variant").variants[index];
                (listed.bytes, listed.fit.clone())
            }
        };
        if let Some((asked, longest)) = options.context.zip(fit.context).filter(|(a, b)| a > b) {
            return Err(beyond_own(asked, longest));
        }
        let best_variant = siblings.and_then(|siblings| siblings.best_variant);
        Ok(ModelFit {
            model: name.to_owned(),
            bytes,
            fit,
            capacity: site.survey.capacity,
            best_variant,
            imported_speed: self.imported_speeds(viewpoint).await.of(name),
        })
    }

    async fn site(&self, viewpoint: &Viewpoint, monitor: &Monitor) -> Result<Site> {
        let survey = self.survey(viewpoint).await?;
        monitor.check()?;
        let paces = self.paces(viewpoint, &survey, monitor).await?;
        let here = viewpoint.handset.is_none().then(|| headroom_device::free_storage(self.home()));
        Ok(Site { survey, paces, free_storage_bytes: here.flatten() })
    }
}

fn beyond_own(context: u32, longest: u32) -> Error {
    let fault =
        format!("a context of {context} is beyond the model's own. Choose at most {longest}");
    Error::new(ErrorCode::InvalidRequest, fault)
}

/// How `model` fits the memory that is free now. It takes no probe.
pub(crate) fn assess(
    backends: &mut Backends,
    target: &Target,
    model: &Model,
    options: FitOptions,
) -> Result<(Fit, Capacity)> {
    CacheTypes::from(options.cache).validate(model.spec())?;
    let preferences = Preferences::read(&backends.home)?;
    let survey = Survey::take(backends, target, false)?.overridden(&preferences);
    if options.gpu_layers > Some(0) && survey.gpu.is_none() {
        let fault = "layers were asked for on a GPU, and models run on the CPU. Choose a GPU";
        return Err(Error::new(ErrorCode::NoGpu, fault));
    }
    let site = Site { survey, paces: Default::default(), free_storage_bytes: None };
    let sizer = Sizer::new(model.spec().clone(), &site);
    let fit = site.judge(&Candidate::exact(&sizer, model.file().size(), 0), options);
    Ok((fit, site.survey.capacity))
}

/// The settings with which `model` fits the memory that is free now.
pub(crate) fn admit(
    backends: &mut Backends,
    target: &Target,
    model: &Model,
    options: FitOptions,
    force: bool,
) -> Result<Settings> {
    let (fit, cache) = (assess(backends, target, model, options)?.0, options.cache.into());
    let context = fit.context.expect("a judged model has a context");
    if options.context > Some(context) {
        return Err(beyond_own(options.context.unwrap_or(0), context));
    }
    if fit.verdict == Verdict::TooLarge && !force {
        let advice = match fit.smaller_cache {
            Some(offer) => format!("Keep the cache in {}, or force it to run", offer.cache_type),
            None => "Choose a smaller model or a shorter context, or force it to run".into(),
        };
        return Err(Error::new(ErrorCode::OutOfMemory, format!("{} {advice}", fit.reason)));
    }
    let chosen = fit.plan.filter(|_| fit.verdict == Verdict::Partial).map(|plan| plan.gpu_layers);
    let gpu_layers = options.gpu_layers.or(chosen);
    Ok(Settings { gpu_layers, cache, ..Settings::with_context(context) })
}
