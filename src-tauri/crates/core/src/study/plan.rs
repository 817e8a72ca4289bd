//! What a study will run, what it leaves out, and what it will cost.

use serde::{Deserialize, Serialize};

use super::StudyOptions;
use super::prompts::LIST_TOKENS;
use crate::library::{Catalogue, CatalogueModel, ModelRef, StoredKind};
use crate::{
    Error, ErrorCode, Fit, FitOptions, Headroom, Monitor, Probe, Result, VariantFit, Verdict,
    Viewpoint,
};

pub const STARTER_MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct:Q8_0";
/// The quick study cuts itself down to about this.
const QUICK_SECONDS: f64 = 60.0;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, specta::Type)]
#[serde(tag = "kind", content = "models", rename_all = "snake_case")]
pub enum Selection {
    Quick,
    Standard,
    AllThatFit,
    /// Each is tried, and one that can't run is recorded as a failure.
    Picked(Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, specta::Type)]
pub struct StudyPlan {
    pub selection: Selection,
    pub options: StudyOptions,
    /// Smallest first.
    pub queue: Vec<Queued>,
    pub left_out: Vec<LeftOut>,
    pub download_bytes: u64,
    /// A rough forecast, without the downloads. `None` if this device's speed is unknown.
    pub seconds: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, specta::Type)]
pub struct Queued {
    pub model: String,
    pub bytes: Option<u64>,
    /// Why a picked model is expected to fail.
    pub warning: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, specta::Type)]
pub struct LeftOut {
    pub model: String,
    pub verdict: Verdict,
    pub reason: String,
}

impl Headroom {
    /// Downloads nothing but the headers of picked models.
    pub async fn plan_study(
        &self,
        selection: Selection,
        options: StudyOptions,
        probe: Probe,
        monitor: &Monitor,
    ) -> Result<StudyPlan> {
        options.validate()?;
        let is_quick = selection == Selection::Quick;
        let probe = if is_quick { Probe::Never } else { probe };
        let viewpoint = Viewpoint { handset: None, target: options.target.clone(), probe };
        let survey = self.survey(&viewpoint).await?;
        let is_mobile = self.is_mobile().await?;
        let on_gpu = survey.adapter.is_some();
        let options = StudyOptions { cpu_too: options.cpu_too && on_gpu, ..options };
        let options = if is_quick { options } else { options.uncut() };
        let fit_options = options.least_fit();

        let (mut judged, mut left_out) = (Vec::new(), Vec::new());
        match &selection {
            Selection::Quick => {}
            Selection::Picked(names) if names.is_empty() => {
                return Err(Error::invalid("pick at least one model"));
            }
            Selection::Picked(names) => {
                for name in names {
                    let model = anchored(name)?;
                    if judged.iter().all(|other: &Judged| other.queued.model != model) {
                        judged.push(self.judge(model, fit_options, &viewpoint, monitor).await?);
                    }
                }
            }
            preset => {
                let listing = self.models(fit_options, &viewpoint, monitor).await?;
                let listed = listing.catalogue.into_iter().flat_map(|model| model.variants);
                let standard = standard();
                let wanted = listed.chain(listing.library).filter(|variant| {
                    *preset == Selection::AllThatFit || standard.contains(&variant.model)
                });
                for VariantFit { model, bytes, fit, .. } in wanted {
                    if runs_unpicked(fit.verdict, is_mobile) {
                        judged.push(Judged::new(model, Some(bytes), Some(fit)));
                    } else {
                        left_out.push(LeftOut { model, verdict: fit.verdict, reason: fit.reason });
                    }
                }
            }
        }
        if is_quick {
            let listed = listed_bytes(STARTER_MODEL);
            judged.push(Judged::new(STARTER_MODEL.into(), listed, None));
        }
        judged.sort_by_key(|judged| judged.queued.bytes.unwrap_or(u64::MAX));

        let runs = judged.iter().filter(|judged| judged.queued.warning.is_none());
        let mut seconds = runs.clone().map(|judged| judged.seconds(&options, on_gpu)).sum();
        if is_quick {
            seconds = options.is_default().then_some(QUICK_SECONDS);
        }
        // The CPU's speed is not forecast beside a GPU's.
        let seconds = seconds.filter(|_| !options.cpu_too);
        let download_bytes = self.download_bytes(runs.map(|judged| &judged.queued));
        let queue = judged.into_iter().map(|judged| judged.queued).collect();
        Ok(StudyPlan { selection, options, queue, left_out, download_bytes, seconds })
    }

    async fn judge(
        &self,
        model: String,
        options: FitOptions,
        viewpoint: &Viewpoint,
        monitor: &Monitor,
    ) -> Result<Judged> {
        let (bytes, fit, fault) = match self.fit(&model, options, viewpoint, monitor).await {
            Ok(found) => {
                let fault = refusal(&found.fit);
                (Some(found.bytes), Some(found.fit), fault)
            }
            Err(error) if error.code == ErrorCode::Cancelled => return Err(error),
            Err(error) => (None, None, Some(error)),
        };
        let warning = fault.map(|error| error.message);
        Ok(Judged { queued: Queued { model, bytes, warning }, fit })
    }

    pub(super) async fn is_mobile(&self) -> Result<bool> {
        self.worker.run(|backends| Ok(backends.device.family.is_mobile())).await
    }

    pub(super) fn is_stored(&self, model: &str) -> bool {
        self.library.locate(&model.into()).is_ok()
    }

    /// Variants that are converted from one checkpoint share its download.
    fn download_bytes<'a>(&self, queue: impl Iterator<Item = &'a Queued>) -> u64 {
        let stored = self.library.storage().entries;
        let mut fetched: Vec<_> = stored
            .into_iter()
            .filter(|entry| entry.kind == StoredKind::Checkpoint)
            .map(|entry| entry.name)
            .collect();
        let mut bytes_of = |queued: &Queued| {
            let ModelRef::Hub(name) = ModelRef::from(&*queued.model) else { return None };
            let listed = Catalogue::get().model(name.repo());
            let Some((repo, bytes)) =
                listed.and_then(|model| Some((&model.repo, model.checkpoint_bytes?)))
            else {
                return queued.bytes;
            };
            let checkpoint = format!("{repo}:CHECKPOINT");
            (!fetched.contains(&checkpoint)).then(|| {
                fetched.push(checkpoint);
                bytes
            })
        };
        queue.filter(|queued| !self.is_stored(&queued.model)).filter_map(&mut bytes_of).sum()
    }
}

struct Judged {
    queued: Queued,
    fit: Option<Fit>,
}

impl Judged {
    fn new(model: String, bytes: Option<u64>, fit: Option<Fit>) -> Self {
        Self { queued: Queued { model, bytes, warning: None }, fit }
    }

    /// Only decode is forecast, so prefill is taken as a fixed multiple of it.
    fn seconds(&self, options: &StudyOptions, on_gpu: bool) -> Option<f64> {
        let decode = self.fit.as_ref()?.forecast?.tokens_per_second;
        let prefill = decode * if on_gpu { 20.0 } else { 4.0 };
        let (prompt, generated) = options.sizes();
        let time = |read: u32, made: u32| f64::from(read) / prefill + f64::from(made) / decode;
        let depths = options.depths();
        let tests = (f64::from(options.repetitions()) + 1.0) * time(prompt, generated);
        let compared = depths.iter().map(|&depth| generated + (depth / 8).min(LIST_TOKENS)).sum();
        let one_pass = time(depths.iter().copied().max()?, compared);
        // Beside a GPU the reference takes anything up to a minute.
        let reference = if on_gpu { 30.0 } else { 2.0 * one_pass };
        Some(depths.len() as f64 * tests + 2.0 * one_pass + reference)
    }
}

/// On a phone a tight model may get the app killed, so it runs only when picked.
pub(super) fn runs_unpicked(verdict: Verdict, is_mobile: bool) -> bool {
    matches!(verdict, Verdict::Fits | Verdict::Partial) || (verdict == Verdict::Tight && !is_mobile)
}

pub(super) fn refusal(fit: &Fit) -> Option<Error> {
    let code = match fit.verdict {
        Verdict::Fits | Verdict::Tight | Verdict::Partial => return None,
        Verdict::NoSpace => ErrorCode::NoSpace,
        Verdict::TooLarge => ErrorCode::OutOfMemory,
        Verdict::Unsupported => ErrorCode::UnsupportedModel,
    };
    Some(Error::new(code, &fit.reason))
}

/// A study may be resumed from another folder.
fn anchored(name: &str) -> Result<String> {
    match ModelRef::from(name) {
        ModelRef::Path(path) if path.exists() => {
            Ok(std::path::absolute(path)?.display().to_string())
        }
        _ => Ok(name.to_owned()),
    }
}

fn listed_bytes(name: &str) -> Option<u64> {
    let starter = &Catalogue::get().starter;
    let variant = starter.variants.iter().find(|variant| starter.name_of(variant) == name);
    variant.map(|variant| variant.bytes)
}

fn standard() -> Vec<String> {
    let of_model = |model: &'static CatalogueModel| {
        let quants: &[&str] = match &*model.name {
            "Llama-3.2-1B-Instruct" => &["Q2_K", "Q4_K_M", "Q8_0", "F16"],
            "Bonsai-1.7B" => &["Q1_0"],
            _ => &["Q4_K_M"],
        };
        quants.iter().map(|quant| format!("{}:{quant}", model.repo))
    };
    Catalogue::get().models.iter().flat_map(of_model).collect()
}
