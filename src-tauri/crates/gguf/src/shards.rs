//! Models that are split into files named like `model-00001-of-00003.gguf`.

use crate::limits::{MAX_SHARDS, check_header_size, check_tensor_count, within};
use crate::{ForeignTensor, GgufError, Header, Metadata, TensorInfo};

/// What the file names of a model's shards share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShardName<'a> {
    pub stem: &'a str,
    pub count: u32,
    extension: &'a str,
}

impl<'a> ShardName<'a> {
    pub fn parse(name: &'a str) -> Option<Self> {
        let digits = |text: &str| {
            let plain = text.len() == 5 && text.bytes().all(|digit| digit.is_ascii_digit());
            text.parse().ok().filter(|_| plain)
        };
        let (rest, extension) = name.rsplit_once('.')?;
        let (rest, count) = rest.rsplit_once("-of-")?;
        let (stem, number) = rest.rsplit_once('-')?;
        let (number, count) = (digits(number)?, digits(count)?);
        (1..=count).contains(&number).then_some(Self { stem, count, extension })
    }

    /// The names of a model's `count` shards, in order.
    pub fn series(stem: &str, count: u32) -> impl Iterator<Item = String> {
        ShardName { stem, count, extension: "gguf" }.siblings()
    }

    /// The names of all the shards, this one among them, in order.
    pub fn siblings(self) -> impl Iterator<Item = String> {
        (1..=self.count).map(move |number| self.sibling(number))
    }

    pub fn first(self) -> String {
        self.sibling(1)
    }

    fn sibling(self, number: u32) -> String {
        format!("{}-{number:05}-of-{:05}.{}", self.stem, self.count, self.extension)
    }
}

impl Header {
    /// Which shard this is, from 1, and of how many. A whole file is the first of one.
    pub fn shard(&self) -> Result<(u32, u32), GgufError> {
        let count = self.metadata.get::<u32>("split.count")?.unwrap_or(1).max(1);
        within("the number of shards", count.into(), MAX_SHARDS)?;
        Ok((self.metadata.get::<u32>("split.no")?.unwrap_or(0).saturating_add(1), count))
    }
}

/// Makes one header of a model's files. It keeps only the first one's metadata, and holds the files
/// together to the limits of one.
#[derive(Default)]
pub struct Shards {
    metadata: Option<Metadata>,
    tensors: Vec<TensorInfo>,
    foreign: Vec<ForeignTensor>,
    given: u32,
    bytes: u64,
    header_bytes: usize,
}

impl Shards {
    /// Takes the next of `files` files, with its size. Offsets count through the files as if they
    /// lay end to end.
    pub fn push(&mut self, shard: Header, bytes: u64, files: usize) -> Result<(), GgufError> {
        let (number, count) = shard.shard()?;
        self.given += 1;
        if (number, count as usize) != (self.given, files) {
            return Err(GgufError::StrayShard { number, count });
        }
        self.header_bytes = check_header_size(self.header_bytes + shard.bytes)?;
        self.metadata.get_or_insert(shard.metadata);
        self.foreign.extend(shard.foreign);
        for mut tensor in shard.tensors {
            tensor.offset = tensor.offset.saturating_add(self.bytes);
            self.tensors.push(tensor);
        }
        self.bytes = self.bytes.saturating_add(bytes);
        check_tensor_count((self.tensors.len() + self.foreign.len()) as u64).map(drop)
    }

    pub fn join(self) -> Result<Header, GgufError> {
        let metadata = self.metadata.ok_or(GgufError::NotGguf)?;
        let found = self.tensors.len() + self.foreign.len();
        let listed = metadata.get::<u32>("split.tensors.count")?;
        if let Some(listed) = listed.filter(|&listed| self.given > 1 && listed as usize != found) {
            return Err(GgufError::Malformed(format!(
                "its shards hold {found} tensors where the first says {listed}"
            )));
        }
        Header::new(metadata, self.tensors, self.foreign, self.header_bytes)
    }
}
