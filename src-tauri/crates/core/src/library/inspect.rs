//! A model's header and size, without downloading it.

use std::path::Path;

use headroom_gguf::{Gguf, GgufError, Header, Shards};

use super::choice::{Checkpoint, Choice, choose, total_size};
use super::convert::{self, Target};
use super::disk::{blocking, size_of};
use super::download::read_into;
use super::error::{InModel, Result};
use super::hub::Hub;
use super::listing::{self, RemoteFile};
use super::shelf::Shelf;
use super::{Library, LibraryError, ModelRef};

/// Most headers fit in the first request or the second.
const FIRST_READ: u64 = 2 << 20;

#[derive(Clone, Debug)]
pub struct Inspection {
    /// It may list types and an architecture that Headroom can't run. For a model that is yet to
    /// be converted it has no tokenizer.
    pub header: Header,
    /// Of the model's file, or of its shards together.
    pub bytes: u64,
    /// What is still to be downloaded.
    pub download_bytes: u64,
    /// The storage that a pull would still take: the download, and a conversion's output.
    pub storage_bytes: u64,
    pub stored: bool,
}

impl Library {
    /// Reads the header here if it can, and else by range requests. Stores nothing.
    pub async fn inspect(&self, model: &ModelRef) -> Result<Inspection> {
        self.inspect_with_size(model, &mut None).await
    }

    /// Sets `listed_bytes` once the hub has listed a GGUF, so that it outlasts a failed read.
    pub(crate) async fn inspect_with_size(
        &self,
        model: &ModelRef,
        listed_bytes: &mut Option<u64>,
    ) -> Result<Inspection> {
        let name = match (self.locate(model), model) {
            (Err(LibraryError::NotStored(_)), ModelRef::Hub(name)) => name,
            (located, _) => {
                let path = located?;
                return blocking(move || inspect_file(&path)).await;
            }
        };
        let shelf = Shelf::new(&self.data_folder, name);
        if let Some(target) = Target::for_model(name).filter(|_| shelf.checkpoint().is_dir()) {
            return unconverted(&convert::read_config(&shelf.checkpoint())?, target, 0);
        }
        let hub = Hub::new(&self.hub()?, name.repo())?;
        let listed = listing::list(&hub).await?;
        let missing = |job: &str, files: &[&RemoteFile]| {
            total_size(files).saturating_sub(size_of(&shelf.partial(job)))
        };
        match choose(name, &listed)? {
            Choice::Gguf { quant, files } => {
                let bytes = *listed_bytes.insert(total_size(&files));
                let header = remote_header(&hub, &files).await?;
                let download_bytes = missing(&quant, &files);
                let storage_bytes = download_bytes;
                Ok(Inspection { header, bytes, download_bytes, storage_bytes, stored: false })
            }
            Choice::Checkpoint(target, checkpoint) => {
                let config = remote_config(&hub, &checkpoint).await?;
                unconverted(&config, target, missing(Shelf::CHECKPOINT, &checkpoint.files()))
            }
        }
    }
}

fn inspect_file(path: &Path) -> Result<Inspection> {
    let file = Gguf::open(path).in_model(path.display())?;
    let (bytes, header) = (file.size(), file.into_header());
    header.check_is_model().in_model(path.display())?;
    Ok(Inspection { header, bytes, download_bytes: 0, storage_bytes: 0, stored: true })
}

pub(super) fn unconverted(config: &str, target: Target, download_bytes: u64) -> Result<Inspection> {
    let (header, bytes) = convert::forecast(config, target)?;
    let storage_bytes = download_bytes.saturating_add(bytes);
    Ok(Inspection { header, bytes, download_bytes, storage_bytes, stored: false })
}

pub(super) async fn remote_config(hub: &Hub, checkpoint: &Checkpoint<'_>) -> Result<String> {
    let config = checkpoint.descriptions.iter().find(|file| file.path == convert::CONFIG);
    let config = config.ok_or_else(|| convert::lacks(convert::CONFIG))?;
    convert::check_size(&config.path, config.size)?;
    let mut bytes = Vec::new();
    read_into(hub, config, config.size, &mut bytes).await?;
    convert::decode(&config.path, &bytes)
}

async fn remote_header(hub: &Hub, files: &[&RemoteFile]) -> Result<Header> {
    let mut shards = Shards::default();
    for file in files {
        let (mut start, mut wanted) = (Vec::new(), FIRST_READ);
        let header = loop {
            read_into(hub, file, wanted.min(file.size), &mut start).await?;
            match Header::parse(&start, file.size) {
                Err(GgufError::Truncated { needed, .. }) if needed <= file.size => {
                    wanted = needed.max(wanted * 2);
                }
                parsed => break parsed.in_model(file.path.escape_debug())?,
            }
        };
        shards.push(header, file.size, files.len()).in_model(file.path.escape_debug())?;
    }
    let header = shards.join().in_model(files[0].path.escape_debug())?;
    header.check_is_model().in_model(files[0].path.escape_debug())?;
    Ok(header)
}
