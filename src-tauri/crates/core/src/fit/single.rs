//! The verdict on one model, wherever it is.

use serde::{Deserialize, Serialize};

use super::{Fit, FitOptions, ImportedSpeed, listing};
use crate::library::{Catalogue, Inspection, ModelRef};
use crate::{Capacity, Error, ErrorCode, Headroom, Monitor, Result, Viewpoint};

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
        fit.check_context(options)?;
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
}
