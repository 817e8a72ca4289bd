use std::fs::File;
use std::io;
use std::iter::once;
use std::path::{Path, PathBuf};

use memmap2::{Mmap, MmapMut};

use crate::{GgufError, Header, ShardName, Shards, TensorInfo};

/// A memory-mapped file, or all the shards of a split one, with a checked header.
#[derive(Debug)]
pub struct Gguf {
    header: Header,
    /// Each file, after the offset at which it starts.
    maps: Vec<(u64, Mmap)>,
    /// Whether the maps hold the only copy of the bytes.
    anonymous: bool,
}

impl Gguf {
    /// Any shard's path opens the whole model.
    pub fn open(path: &Path) -> Result<Self, GgufError> {
        if path.is_dir() {
            return Err(io::Error::from(io::ErrorKind::IsADirectory).into());
        }
        let file = parse(map(&File::open(path)?)?)?;
        if file.0.shard()?.1 == 1 {
            return Self::join(once(Ok(file)));
        }
        drop(file);
        let open = |path: PathBuf| {
            let read = || parse(map(&File::open(&path)?)?);
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            read().map_err(|cause| match cause {
                GgufError::Io(cause) if cause.kind() == io::ErrorKind::NotFound => {
                    GgufError::MissingShard(name)
                }
                cause => GgufError::InShard { name, cause: Box::new(cause) },
            })
        };
        Self::join(Self::paths(path).into_iter().map(open))
    }

    /// The files that, going by its name, make up the model at `path`.
    pub fn paths(path: &Path) -> Vec<PathBuf> {
        match shard_name(path) {
            Some(shard) => shard.siblings().map(|name| path.with_file_name(name)).collect(),
            None => vec![path.to_owned()],
        }
    }

    /// The first of [`Self::paths`].
    pub fn first_path(path: &Path) -> PathBuf {
        shard_name(path).map_or(path.to_owned(), |shard| path.with_file_name(shard.first()))
    }

    /// A model from its open files, in order.
    pub fn from_files(files: &[File]) -> Result<Self, GgufError> {
        Self::join(files.iter().map(|file| parse(map(file)?)))
    }

    /// A copy of a file that is already in memory.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, GgufError> {
        let mut map = MmapMut::map_anon(bytes.len())?;
        map.copy_from_slice(bytes);
        Ok(Self { anonymous: true, ..Self::join(once(parse(map.make_read_only()?)))? })
    }

    fn join(
        files: impl ExactSizeIterator<Item = Result<(Header, Mmap), GgufError>>,
    ) -> Result<Self, GgufError> {
        let (mut shards, mut maps, mut start, count) = (Shards::default(), vec![], 0, files.len());
        for file in files {
            let (header, map) = file?;
            let bytes = map.len() as u64;
            shards.push(header, bytes, count)?;
            maps.push((start, map));
            start += bytes;
        }
        Ok(Self { header: shards.join()?, maps, anonymous: false })
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    pub fn into_header(self) -> Header {
        self.header
    }

    /// Of all its files together.
    pub fn size(&self) -> u64 {
        self.maps.iter().map(|(_, map)| map.len() as u64).sum()
    }

    /// From a tensor's offset to the end of the file that holds it. Every tensor starts on a
    /// multiple of 8 bytes in memory.
    pub fn bytes_from(&self, offset: u64) -> &[u8] {
        let (start, map) = &self.maps[self.maps.partition_point(|(start, _)| *start <= offset) - 1];
        &map[(offset - start) as usize..]
    }

    /// Stops counting the pages read so far as this process's memory. They come back when next read.
    pub fn release_pages(&self) {
        for (_, _map) in self.maps.iter().filter(|_| !self.anonymous) {
            // SAFETY: a shared, read-only map of a file reads the same afterwards.
            #[cfg(unix)]
            let _ = unsafe { _map.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
        }
    }

    /// The data of one of this file's tensors.
    pub fn data(&self, tensor: &TensorInfo) -> &[u8] {
        &self.bytes_from(tensor.offset)[..tensor.bytes as usize]
    }
}

fn shard_name(path: &Path) -> Option<ShardName<'_>> {
    ShardName::parse(path.file_name()?.to_str()?)
}

fn map(file: &File) -> io::Result<Mmap> {
    // SAFETY: the map is read-only, and the library replaces its files by renaming, never in place.
    unsafe { Mmap::map(file) }
}

fn parse(map: Mmap) -> Result<(Header, Mmap), GgufError> {
    Ok((Header::parse(&map, map.len() as u64)?, map))
}
