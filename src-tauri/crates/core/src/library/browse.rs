//! What the hub has to offer.

use serde::{Deserialize, Serialize};

use super::choice::{Checkpoint, total_size, variants};
use super::convert::Target;
use super::error::Result;
use super::hub::{Hub, bad_answer};
use super::inspect::{remote_config, unconverted};
use super::{HubModel, Library, LibraryError, listing};

const MAX_HITS: usize = 50;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, specta::Type)]
pub struct SearchHit {
    pub repo: String,
    /// In the last 30 days.
    pub downloads: u64,
    pub licence: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, specta::Type)]
pub struct RemoteVariant {
    /// `owner/repo:QUANT`
    pub name: String,
    pub bytes: u64,
    /// The download that it is converted from, if it is.
    pub checkpoint_bytes: Option<u64>,
}

#[derive(Deserialize)]
struct Listed {
    id: String,
    #[serde(default)]
    downloads: u64,
    #[serde(default)]
    tags: Vec<String>,
}

impl Library {
    /// Repositories of GGUFs whose names hold these words, the most downloaded first.
    pub async fn search(&self, words: &str) -> Result<Vec<SearchHit>> {
        let hub = Hub::new(&self.hub()?, "")?;
        let mut url = hub.url("api/models");
        url.query_pairs_mut()
            .extend_pairs([("search", words.trim()), ("filter", "gguf"), ("sort", "downloads")])
            .append_pair("limit", &MAX_HITS.to_string());
        let (listed, _): (Vec<Listed>, _) = match listing::page(&hub, &url).await {
            Err(LibraryError::NoSuchRepository(_) | LibraryError::Forbidden(_)) => {
                return Err(bad_answer(&url, "it offers no search"));
            }
            page => page?,
        };
        let hit = |Listed { id, downloads, tags }| {
            let licence = tags.iter().find_map(|tag| Some(tag.strip_prefix("license:")?.into()));
            Some(SearchHit { repo: id.parse::<HubModel>().ok()?.repo().into(), downloads, licence })
        };
        Ok(listed.into_iter().filter_map(hit).take(MAX_HITS).collect())
    }

    /// All that can be pulled from a model's repository, smallest first.
    pub async fn variants(&self, model: &HubModel) -> Result<Vec<RemoteVariant>> {
        let hub = Hub::new(&self.hub()?, model.repo())?;
        let files = listing::list(&hub).await?;
        let ggufs = variants(&files);
        let variant = |label: &str, bytes, checkpoint_bytes| RemoteVariant {
            name: format!("{}:{label}", model.repo()),
            bytes,
            checkpoint_bytes,
        };
        let mut found: Vec<_> =
            ggufs.iter().map(|(label, files)| variant(label, total_size(files), None)).collect();
        if let Some(checkpoint) = Checkpoint::among(&files).filter(|_| found.is_empty()) {
            let config = remote_config(&hub, &checkpoint).await?;
            let download = Some(total_size(&checkpoint.files()));
            for target in Target::ALL {
                found.push(variant(target.name, unconverted(&config, target, 0)?.bytes, download));
            }
        }
        found.sort_by_key(|variant| variant.bytes);
        Ok(found)
    }
}
