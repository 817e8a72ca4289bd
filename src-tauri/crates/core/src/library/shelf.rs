//! The library's folders, as docs/library.md lays them out. A file has its final name only
//! when it is whole, so reading takes no lock.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use headroom_gguf::ShardName;

use super::disk::{delete, names};
use super::error::{At, Result};
use super::{HubModel, LibraryError};

pub(super) const PARTIAL: &str = ".partial";
pub(super) const IMPORTED: &str = "imported";
/// The file that keeps the capitals of a repository's name, which a mirror may insist on.
pub(super) const SPELLING: &str = "name";
/// An import's shelf holds one model, under this label.
pub(super) const SOLE: &str = "";

pub(super) fn root(data_folder: &Path) -> PathBuf {
    data_folder.join("models").join("v1")
}

/// All that is stored for one repository, or for one import.
#[derive(Clone)]
pub(super) struct Shelf {
    pub folder: PathBuf,
    name: String,
}

impl Shelf {
    pub const CHECKPOINT: &str = "checkpoint";

    pub fn new(data_folder: &Path, model: &HubModel) -> Self {
        // The hub ignores case, and allows "--" in no name.
        let folder = model.repo().to_ascii_lowercase().replace('/', "--");
        Self { folder: root(data_folder).join(folder), name: model.name().to_ascii_lowercase() }
    }

    pub fn imported(data_folder: &Path, name: &str) -> Self {
        let name = name.to_ascii_lowercase();
        Self { folder: root(data_folder).join(IMPORTED).join(&name), name }
    }

    fn stem(&self, label: &str) -> String {
        if label == SOLE { self.name.clone() } else { format!("{}-{label}", self.name) }
    }

    fn whole(&self, label: &str) -> PathBuf {
        self.folder.join(self.stem(label) + ".gguf")
    }

    fn split(&self, label: &str) -> PathBuf {
        self.folder.join(self.stem(label) + ".shards")
    }

    /// Where what is finished can be.
    pub fn places(&self, label: &str) -> Vec<PathBuf> {
        match label {
            Self::CHECKPOINT => vec![self.checkpoint()],
            SOLE => vec![self.whole(label), self.split(label), self.link()],
            _ => vec![self.whole(label), self.split(label)],
        }
    }

    /// Whether this is `owner/repo:CHECKPOINT`, as the library lists a checkpoint.
    pub fn names_checkpoint(model: &HubModel) -> bool {
        model.quant().is_some_and(|quant| quant.eq_ignore_ascii_case(Self::CHECKPOINT))
    }

    /// The label of the finished model that has this name.
    pub fn label_of<'a>(&self, file_name: &'a str) -> Option<&'a str> {
        let stem = file_name.strip_suffix(".gguf").or(file_name.strip_suffix(".shards"))?;
        stem.strip_prefix(&self.name)?.strip_prefix('-')
    }

    /// A finished model's file, or its first shard.
    pub fn model(&self, label: &str) -> Option<PathBuf> {
        let is_shard = |name: &String| ShardName::parse(name).is_some();
        let first_shard =
            || Some(self.split(label).join(names(&self.split(label)).find(is_shard)?));
        Some(self.whole(label)).filter(|path| path.is_file()).or_else(first_shard)
    }

    pub fn find(&self, model: &HubModel) -> Option<PathBuf> {
        model.wanted_quants().iter().find_map(|quant| self.model(quant))
    }

    pub fn checkpoint(&self) -> PathBuf {
        self.folder.join(Self::CHECKPOINT)
    }

    /// The file that names a model used in place.
    pub fn link(&self) -> PathBuf {
        self.folder.join("link")
    }

    pub fn linked(&self) -> Option<PathBuf> {
        fs::read_to_string(self.link()).ok().map(PathBuf::from)
    }

    pub fn partial(&self, job: &str) -> PathBuf {
        self.folder.join(format!("{}{PARTIAL}", if job == SOLE { "import" } else { job }))
    }

    /// The folder for one job's unfinished files, cleared of all but those named in `keep`.
    pub fn workbench(&self, job: &str, keep: &[&str]) -> Result<PathBuf> {
        let folder = self.partial(job);
        fs::create_dir_all(&folder).at(&folder)?;
        for name in names(&folder).filter(|name| !keep.contains(&name.as_str())) {
            delete(&folder.join(name))?;
        }
        Ok(folder)
    }

    /// Gives their final name to a finished model's files, which are all that its workbench holds.
    pub fn publish(&self, finished: &[PathBuf], label: &str) -> Result<PathBuf> {
        let workbench = self.partial(label);
        if let [file] = finished {
            fs::rename(file, self.whole(label)).at(file)?;
        } else {
            let stem = self.stem(label);
            for (file, name) in finished.iter().zip(ShardName::series(&stem, finished.len() as u32))
            {
                fs::rename(file, workbench.join(name)).at(file)?;
            }
            fs::rename(&workbench, self.split(label)).at(&workbench)?;
        }
        self.model(label).ok_or(io::ErrorKind::NotFound.into()).at(&self.whole(label))
    }

    pub fn check_space(&self, needed: u64) -> Result<()> {
        let available = fs4::available_space(&self.folder).at(&self.folder)?;
        if needed > available { Err(LibraryError::NoSpace { needed, available }) } else { Ok(()) }
    }
}
