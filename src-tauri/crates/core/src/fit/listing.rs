//! Verdicts for the catalogue and the library, without the network.

use headroom_engine::CacheTypes;
use headroom_engine::spec::ModelSpec;
use headroom_engine::standin::StandIn;
use headroom_gguf::TensorType;
use serde::{Deserialize, Serialize};

use super::candidate::Candidate;
use super::recommend::{Recommendation, recommend};
use super::verdict::Site;
use super::{Fit, FitOptions, ModelFits, VariantFit, Verdict};
use crate::library::{Catalogue, CatalogueModel, CatalogueVariant, Inspection, Shape};
use crate::{Capacity, Error, ErrorCode, Headroom, Monitor, Result, Viewpoint};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, specta::Type)]
pub struct Listing {
    pub capacity: Capacity,
    pub catalogue: Vec<ModelFits>,
    /// The stored models that the catalogue lacks.
    pub library: Vec<VariantFit>,
    pub recommended: Option<Recommendation>,
    /// How long the catalogue's estimates took.
    pub seconds: f64,
}

impl Headroom {
    /// A stored model is judged by its header, and any other by the catalogue's shape.
    pub async fn models(
        &self,
        options: FitOptions,
        viewpoint: &Viewpoint,
        monitor: &Monitor,
    ) -> Result<Listing> {
        let site = self.site(viewpoint, monitor).await?;
        let start = std::time::Instant::now();
        let estimates = Catalogue::get().all().map(|model| estimate(model, &site, options));
        let (mut catalogue, mut library) = (estimates.collect::<Vec<_>>(), Vec::new());
        let seconds = start.elapsed().as_secs_f64();
        for entry in self.library.storage().entries {
            let Some(path) = entry.path else { continue };
            let spec = self.shapes.of(&self.library, path, entry.bytes).await;
            let fit = spec.and_then(|spec| exact(spec, entry.bytes, 0, &site, options));
            let fit = fit.unwrap_or_else(|error| Fit::unsupported(&error.message, false));
            let judged = VariantFit::new(entry.name, entry.bytes, true, fit);
            let mut listed = catalogue.iter_mut().flat_map(|model| &mut model.variants);
            match listed.find(|variant| variant.model == judged.model) {
                Some(variant) => *variant = judged,
                None => library.push(judged),
            }
        }
        catalogue.iter_mut().for_each(ModelFits::choose_best);
        let speeds = self.imported_speeds(viewpoint).await;
        for variant in catalogue.iter_mut().flat_map(|it| &mut it.variants).chain(&mut library) {
            variant.imported_speed = speeds.of(&variant.model);
        }
        let recommended = recommend(&catalogue);
        Ok(Listing { capacity: site.survey.capacity, catalogue, library, recommended, seconds })
    }

    pub(super) async fn site(&self, viewpoint: &Viewpoint, monitor: &Monitor) -> Result<Site> {
        let survey = self.survey(viewpoint).await?;
        monitor.check()?;
        let paces = self.paces(viewpoint, &survey, monitor).await?;
        let here = viewpoint.handset.is_none().then(|| headroom_device::free_storage(self.home()));
        Ok(Site { survey, paces, free_storage_bytes: here.flatten() })
    }
}

pub(super) fn inspected(found: &Inspection, site: &Site, options: FitOptions) -> Result<Fit> {
    match ModelSpec::read(&found.header).map_err(Error::from) {
        Ok(spec) => exact(spec, found.bytes, found.storage_bytes, site, options),
        Err(error) if error.code == ErrorCode::UnsupportedModel => {
            Ok(Fit::unsupported(&error.message, false))
        }
        Err(error) => Err(error),
    }
}

fn exact(
    spec: ModelSpec,
    bytes: u64,
    storage_bytes: u64,
    site: &Site,
    options: FitOptions,
) -> Result<Fit> {
    CacheTypes::from(options.cache).validate(&spec)?;
    Ok(site.judge(&Candidate::exact(&site.sizer(spec), bytes, storage_bytes), options))
}

pub(super) fn estimate(
    model: &'static CatalogueModel,
    site: &Site,
    options: FitOptions,
) -> ModelFits {
    let sizer = spec_of(model).map(|spec| site.sizer(spec));
    let judge = |variant: &CatalogueVariant| {
        let fit = match &sizer {
            Err(error) => Fit::unsupported(&error.to_string(), true),
            Ok(sizer) => {
                let storage_bytes = variant.bytes + model.checkpoint_bytes.unwrap_or(0);
                let coded = ["IQ1", "IQ2", "IQ3"].iter().any(|name| variant.quant.contains(name));
                let exact = Candidate::exact(sizer, variant.bytes, storage_bytes);
                site.judge(&Candidate { estimate: true, coded, ..exact }, options)
            }
        };
        VariantFit::new(model.name_of(variant), variant.bytes, false, fit)
    };
    let mut fits = ModelFits {
        name: model.name.clone(),
        parameters: sizer.as_ref().ok().map(|sizer| sizer.weights as u64),
        variants: model.variants.iter().map(judge).collect(),
        best_variant: None,
    };
    fits.choose_best();
    fits
}

impl ModelFits {
    fn choose_best(&mut self) {
        let fits = |variant: &&VariantFit| {
            variant.fit.verdict == Verdict::Fits && variant.bits().is_some_and(|bits| bits <= 8)
        };
        self.best_variant = self.variants.iter().rfind(fits).map(|variant| variant.model.clone());
    }
}

fn spec_of(model: &'static CatalogueModel) -> headroom_engine::Result<ModelSpec> {
    let Shape { layers, width, heads, kv_heads, head_dim, vocabulary, .. } = model.shape;
    let stand_in = StandIn {
        layers,
        width,
        heads,
        kv_heads,
        head_dim,
        vocabulary,
        hidden: model.shape.feed_forward,
        window: model.shape.window.map_or(0, |window| window.tokens),
        global_layers: model
            .shape
            .window
            .map_or(layers - model.shape.recurrent_layers, |window| layers / window.period),
        shared_layers: model.shape.shared_kv_layers,
        ..StandIn::tiny(&model.shape.architecture, &[TensorType::Q8_0])
    };
    let spec = stand_in.spec()?;
    Ok(ModelSpec { trained_context: model.shape.context.unwrap_or(spec.trained_context), ..spec })
}
