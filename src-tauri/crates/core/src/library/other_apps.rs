//! Models that other apps have downloaded already.

use std::path::PathBuf;
use std::{env, fs};

use serde::Serialize;

use super::disk::blocking;
use super::sources::{ImportSource, candidates};
use super::stored::model_size;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, specta::Type)]
pub struct FoundModel {
    pub app: OtherApp,
    pub path: PathBuf,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, specta::Type)]
#[serde(rename_all = "snake_case")]
pub enum OtherApp {
    HuggingFace,
    LmStudio,
}

/// The sound models in those apps' folders. A phone has none.
pub async fn find_in_other_apps() -> Vec<FoundModel> {
    let models_in = |(app, folder): (OtherApp, PathBuf)| {
        candidates(vec![ImportSource::Path(folder)]).into_iter().filter_map(move |candidate| {
            let path = candidate.open().ok()?.1?;
            Some(FoundModel { app, bytes: model_size(&path), path })
        })
    };
    blocking(move || folders().into_iter().flatten().flat_map(models_in).collect()).await
}

fn folders() -> Option<[(OtherApp, PathBuf); 2]> {
    let home = dirs::home_dir()?;
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    // The hub's client uses ~/.cache on every system.
    let cache = variable("XDG_CACHE_HOME").unwrap_or(home.join(".cache"));
    let hugging_face = variable("HF_HOME").unwrap_or(cache.join("huggingface"));
    let hub_cache = variable("HF_HUB_CACHE").unwrap_or(hugging_face.join("hub"));
    let lm_studio = fs::read_to_string(home.join(".lmstudio-home-pointer"))
        .map_or(home.join(".lmstudio"), |pointer| pointer.trim().into());
    Some([(OtherApp::HuggingFace, hub_cache), (OtherApp::LmStudio, lm_studio.join("models"))])
}
