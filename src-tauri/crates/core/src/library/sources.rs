//! The models among the files and folders that a user points at.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use headroom_gguf::{Gguf, GgufError, ShardName};
use walkdir::WalkDir;

use super::error::{At, InModel, LibraryError, Result};

/// Deep enough for a split model in the Hugging Face cache.
const MAX_DEPTH: usize = 6;

pub enum ImportSource {
    /// A file, any one shard, or a folder to look through.
    Path(PathBuf),
    /// A file that the system opened for us, as a phone's picker does.
    Opened { name: String, file: File },
}

/// One model that may or may not be sound.
pub(super) enum Candidate {
    Path(PathBuf),
    /// The first shard's name, and the files that were given, by name.
    Opened(String, BTreeMap<String, File>),
}

/// Each model once, however many of its shards or of links to it are among `sources`.
pub(super) fn candidates(sources: Vec<ImportSource>) -> Vec<Candidate> {
    let (mut paths, mut opened) = (Vec::new(), Vec::new());
    for source in sources {
        match source {
            ImportSource::Path(folder) if folder.is_dir() => paths.extend(ggufs_under(&folder)),
            ImportSource::Path(file) => paths.push(file),
            ImportSource::Opened { name, file } => {
                let first = ShardName::parse(&name).map_or(name.clone(), ShardName::first);
                let lacks_it = |known: &&mut (String, BTreeMap<_, _>)| {
                    known.0 == first && !known.1.contains_key(&name)
                };
                match opened.iter_mut().find(lacks_it) {
                    Some((_, files)) => _ = files.insert(name, file),
                    None => opened.push((first, BTreeMap::from([(name, file)]))),
                }
            }
        }
    }
    let mut seen = HashSet::new();
    paths.retain(|path| {
        let first = Gguf::first_path(path);
        seen.insert(fs::canonicalize(&first).unwrap_or(first))
    });
    let opened = opened.into_iter().map(|(first, files)| Candidate::Opened(first, files));
    paths.into_iter().map(Candidate::Path).chain(opened).collect()
}

impl Candidate {
    pub fn file_name(&self) -> String {
        match self {
            Self::Path(path) => path.file_name().unwrap_or_default().to_string_lossy().into(),
            Self::Opened(name, _) => name.clone(),
        }
    }

    /// Its files in order, checked to be a whole model, and the first one's path if it has one.
    pub fn open(self) -> Result<(Vec<File>, Option<PathBuf>)> {
        match self {
            Self::Path(path) => {
                refuse_pipe(&path)?;
                let paths = match check(Gguf::open(&path)).in_model(path.display())? {
                    1 => vec![path],
                    _ => Gguf::paths(&path),
                };
                let files = paths.iter().map(|path| File::open(path).at(path));
                Ok((files.collect::<Result<_>>()?, paths.into_iter().next()))
            }
            Self::Opened(first, mut given) => {
                let take = |name| given.remove(&name).ok_or(GgufError::MissingShard(name));
                let files: Result<Vec<_>, _> = shard_names(&first).into_iter().map(take).collect();
                let files = files.in_model(&first)?;
                check(Gguf::from_files(&files)).in_model(&first)?;
                Ok((files, None))
            }
        }
    }
}

/// Opening one would wait for a writer, deaf to a cancel.
pub(super) fn refuse_pipe(path: &Path) -> Result<()> {
    match fs::metadata(path) {
        Ok(kind) if !kind.is_file() && !kind.is_dir() => Err(LibraryError::NotAFile(path.into())),
        _ => Ok(()),
    }
}

/// How many files the model has.
pub(super) fn check(model: Result<Gguf, GgufError>) -> Result<u32, GgufError> {
    let header = model?.into_header();
    header.check_is_model()?;
    Ok(header.shard()?.1)
}

fn shard_names(name: &str) -> Vec<String> {
    ShardName::parse(name).map_or_else(|| vec![name.to_owned()], |shard| shard.siblings().collect())
}

/// Links to files count, since the Hugging Face cache is made of them.
fn ggufs_under(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(folder).max_depth(MAX_DEPTH).sort_by_file_name().into_iter();
    // macOS leaves a "._" file beside each one that it copies to a foreign disk.
    let entries =
        entries.flatten().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"._"));
    entries.map(walkdir::DirEntry::into_path).filter(|path| {
        path.extension().is_some_and(|end| end.eq_ignore_ascii_case("gguf")) && path.is_file()
    })
}
