//! What the library holds, and the storage it takes.

use std::fs;
use std::path::{Path, PathBuf};

use headroom_gguf::Gguf;
use serde::Serialize;

use super::disk::{names, size_of};
use super::shelf::{IMPORTED, PARTIAL, SOLE, SPELLING, Shelf};
use super::{Catalogue, HubModel, Library, ModelRef};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, specta::Type)]
pub struct Storage {
    pub entries: Vec<StoredEntry>,
    /// By all of the library, unfinished files included. Files used in place take none.
    pub used_bytes: u64,
    pub free_bytes: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, specta::Type)]
pub struct StoredEntry {
    /// What every command takes it by: `owner/repo:QUANT` or `local:name`. Case doesn't matter.
    pub name: String,
    pub kind: StoredKind,
    /// Of a model that can be run: its file, or its first shard.
    pub path: Option<PathBuf>,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, specta::Type)]
#[serde(rename_all = "snake_case")]
pub enum StoredKind {
    Model,
    /// The user's own file, used where it is.
    InPlace,
    /// Used in place, and since moved or deleted.
    Missing,
    /// Kept so that other types convert without a download.
    Checkpoint,
    /// An unfinished download, conversion or import.
    Partial,
}

impl StoredEntry {
    /// Whole or unfinished.
    pub(super) fn is_checkpoint(&self) -> bool {
        self.name.parse().is_ok_and(|name| Shelf::names_checkpoint(&name))
    }
}

impl Library {
    /// Reads only the folders, and so takes no lock and no network.
    pub fn storage(&self) -> Storage {
        let root = self.folder();
        let repos = names(&root).filter_map(|folder| folder.replace("--", "/").parse().ok());
        let mut entries: Vec<_> = repos.flat_map(|repo| self.entries_of(&repo)).collect();
        entries.extend(names(&root.join(IMPORTED)).filter_map(|name| self.imported_entry(&name)));
        let free_bytes = headroom_device::free_storage(&root);
        let own = entries.iter().filter(|entry| entry.kind != StoredKind::InPlace);
        Storage { used_bytes: own.map(|entry| entry.bytes).sum(), entries, free_bytes }
    }

    pub(super) fn entries_of(&self, model: &HubModel) -> Vec<StoredEntry> {
        let shelf = Shelf::new(&self.data_folder, model);
        let spelling = fs::read_to_string(shelf.folder.join(SPELLING)).unwrap_or_default();
        let repo = match Catalogue::get().model(model.repo()) {
            Some(known) => &known.repo,
            None if spelling.eq_ignore_ascii_case(model.repo()) => &spelling,
            None => model.repo(),
        };
        let entry = |file: String| {
            let (label, kind) = match (shelf.label_of(&file), file.strip_suffix(PARTIAL)) {
                (Some(label), _) => (label, StoredKind::Model),
                (_, Some(label)) => (label, StoredKind::Partial),
                _ if file == Shelf::CHECKPOINT => (file.as_str(), StoredKind::Checkpoint),
                _ => return None,
            };
            Some(StoredEntry {
                name: format!("{repo}:{}", label.to_ascii_uppercase()),
                kind,
                path: shelf.model(label).filter(|_| kind == StoredKind::Model),
                bytes: size_of(&shelf.folder.join(&file)),
            })
        };
        names(&shelf.folder).filter_map(entry).collect()
    }

    pub(super) fn imported_entry(&self, name: &str) -> Option<StoredEntry> {
        let shelf = Shelf::imported(&self.data_folder, name);
        let (kind, path) = match (shelf.model(SOLE), shelf.linked()) {
            (Some(copy), _) => (StoredKind::Model, Some(copy)),
            (_, Some(own)) if own.is_file() => (StoredKind::InPlace, Some(own)),
            (_, Some(_)) => (StoredKind::Missing, None),
            _ if shelf.partial(SOLE).exists() => (StoredKind::Partial, None),
            _ => return None,
        };
        let bytes = path.as_deref().map_or_else(|| size_of(&shelf.partial(SOLE)), model_size);
        Some(StoredEntry { name: ModelRef::Imported(name.into()).to_string(), kind, path, bytes })
    }
}

/// Of the file at `path`, or of all its shards.
pub(super) fn model_size(path: &Path) -> u64 {
    Gguf::paths(path).iter().filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum()
}
