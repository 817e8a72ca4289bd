//! Which of a repository's files make the model that was asked for.

use std::collections::{BTreeMap, BTreeSet};

use headroom_gguf::ShardName;

use super::convert::{self, Target};
use super::error::Result;
use super::listing::RemoteFile;
use super::variant::{long_label, quant_of, stem};
use super::{HubModel, LibraryError};

pub(super) enum Choice<'a> {
    /// One file, or a model's shards in order.
    Gguf {
        quant: String,
        files: Vec<&'a RemoteFile>,
    },
    Checkpoint(Target, Checkpoint<'a>),
}

pub(super) struct Checkpoint<'a> {
    pub descriptions: Vec<&'a RemoteFile>,
    pub weights: Vec<&'a RemoteFile>,
}

impl<'a> Checkpoint<'a> {
    pub fn among(files: &'a [RemoteFile]) -> Option<Self> {
        let named = |wanted: &dyn Fn(&str) -> bool| {
            files.iter().filter(|file| wanted(&file.path)).collect::<Vec<_>>()
        };
        let mut weights = named(&|path| path == convert::WHOLE_WEIGHTS);
        if weights.is_empty() {
            weights = named(&convert::is_weights);
        }
        let descriptions = named(&|path| convert::DESCRIPTIONS.contains(&path));
        (!weights.is_empty()).then_some(Self { descriptions, weights })
    }

    pub fn files(&self) -> Vec<&'a RemoteFile> {
        [&self.descriptions[..], &self.weights].concat()
    }
}

/// Each GGUF model's files in order, by its label: its quantisation, or its whole name where
/// another model shares that.
pub(super) fn variants(files: &[RemoteFile]) -> BTreeMap<String, Vec<&RemoteFile>> {
    let mut by_quant = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for file in files {
        if let Some(quant) = quant_of(&file.path) {
            let whole = (long_label(&file.path), stem(&file.path), shard_count(&file.path));
            by_quant.entry(quant).or_default().entry(whole).or_default().push(file);
        }
    }
    let mut variants = BTreeMap::new();
    for (quant, mut models) in by_quant {
        // A model that is there both whole and split is one model.
        let stems: BTreeSet<_> = models.keys().filter(|key| key.2 == 1).map(|key| key.1).collect();
        models.retain(|(_, stem, count), _| *count == 1 || !stems.contains(stem));
        let alone = models.len() == 1;
        for ((long, ..), mut files) in models {
            files.sort_by_key(|file| &file.path);
            variants.entry(if alone { quant.clone() } else { long }).or_insert(files);
        }
    }
    variants
}

fn shard_count(path: &str) -> u32 {
    ShardName::parse(path).map_or(1, |shard| shard.count)
}

pub(super) fn total_size(files: &[&RemoteFile]) -> u64 {
    files.iter().map(|file| file.size).fold(0, u64::saturating_add)
}

pub(super) fn choose<'a>(model: &HubModel, files: &'a [RemoteFile]) -> Result<Choice<'a>> {
    let repo = model.repo().to_owned();
    let unusable = |reason: String| Err(LibraryError::Unusable { repo: repo.clone(), reason });
    let mut ggufs = variants(files);
    let wanted = model.wanted_quants();
    if let Some((quant, files)) = wanted.iter().find_map(|quant| ggufs.remove_entry(quant)) {
        if let Some(file) = model.file().filter(|file| stem(file) != stem(&files[0].path)) {
            return unusable(format!("it has no model file {file:?}"));
        }
        let shards = ShardName::parse(&files[0].path).into_iter().flat_map(ShardName::siblings);
        let mut missing =
            shards.filter(|name| files.binary_search_by_key(&name, |file| &file.path).is_err());
        return match missing.next() {
            Some(name) => unusable(format!("it lacks the shard {name:?}")),
            None => Ok(Choice::Gguf { quant, files }),
        };
    }

    let mut available: BTreeSet<_> = ggufs.into_keys().collect();
    if let Some(checkpoint) = Checkpoint::among(files) {
        if let Some(target) = Target::for_model(model) {
            return Ok(Choice::Checkpoint(target, checkpoint));
        }
        available.extend(Target::ALL.map(|target| target.name.to_owned()));
    }
    if available.is_empty() {
        return unusable("it holds no GGUF model and no safetensors checkpoint".to_owned());
    }
    let wanted = model.quant().unwrap_or("Q4_K_M or Q8_0").to_owned();
    Err(LibraryError::NoSuchQuant { repo, wanted, available: available.into_iter().collect() })
}
