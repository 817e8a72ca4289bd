//! The models that Headroom offers without a network.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize, specta::Type)]
pub struct Catalogue {
    /// Fits every budget. Its variants are converted from one checkpoint.
    pub starter: CatalogueModel,
    pub models: Vec<CatalogueModel>,
}

#[derive(Clone, Debug, Serialize, Deserialize, specta::Type)]
pub struct CatalogueModel {
    pub name: String,
    pub repo: String,
    /// The hub's identifier for it.
    pub licence: String,
    pub shape: Shape,
    /// The download that all variants are converted from, if they are.
    pub checkpoint_bytes: Option<u64>,
    /// Smallest first.
    pub variants: Vec<CatalogueVariant>,
}

/// Every model here ties its output matrix to its embedding. Where layers differ in size, this
/// holds the largest.
#[derive(Clone, Debug, Serialize, Deserialize, specta::Type)]
pub struct Shape {
    pub architecture: String,
    pub layers: u32,
    pub width: u32,
    pub heads: u32,
    pub kv_heads: u32,
    pub head_dim: u32,
    pub feed_forward: u32,
    pub vocabulary: u32,
    /// The context that it was trained for, where known.
    pub context: Option<u32>,
    /// Layers that keep a state of fixed size in place of a KV cache.
    pub recurrent_layers: u32,
    /// Layers that read another layer's KV cache.
    pub shared_kv_layers: u32,
    pub window: Option<SlidingWindow>,
}

/// All but every `period`th layer attend to the latest `tokens` alone.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, specta::Type)]
pub struct SlidingWindow {
    pub tokens: u32,
    pub period: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize, specta::Type)]
pub struct CatalogueVariant {
    /// In capitals.
    pub quant: String,
    /// To within 6 kB. The hub's listing overrides it.
    pub bytes: u64,
}

impl Catalogue {
    /// Of a listed variant's file, or of the checkpoint that it is converted from.
    pub(crate) fn download_bytes(&self, name: &super::HubModel) -> Option<u64> {
        let model = self.model(name.repo())?;
        let variant = model.variants.iter().find(|variant| Some(&*variant.quant) == name.quant());
        model.checkpoint_bytes.or(variant.map(|variant| variant.bytes))
    }

    pub fn get() -> &'static Self {
        static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| {
            serde_json::from_str(include_str!("catalogue.json")).expect("a tested data file")
        });
        &CATALOGUE
    }

    /// The starter model, then the others.
    pub fn all(&self) -> impl Iterator<Item = &CatalogueModel> {
        std::iter::once(&self.starter).chain(&self.models)
    }

    pub fn model(&self, repo: &str) -> Option<&CatalogueModel> {
        self.all().find(|model| model.repo.eq_ignore_ascii_case(repo))
    }
}

impl CatalogueModel {
    /// `owner/repo:QUANT`
    pub fn name_of(&self, variant: &CatalogueVariant) -> String {
        format!("{}:{}", self.repo, variant.quant)
    }
}
