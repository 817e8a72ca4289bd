use std::collections::HashMap;
use std::fmt::Display;

use crate::{GgufError, Metadata, TensorType};

pub(crate) const MAGIC: &[u8; 4] = b"GGUF";

/// A tensor's entry in the header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TensorInfo {
    pub name: String,
    /// Innermost first: a matrix is `[columns, rows]`.
    pub dims: Vec<u64>,
    pub ty: TensorType,
    /// From the start of the file.
    pub offset: u64,
    pub bytes: u64,
}

impl TensorInfo {
    /// An entry at offset 0, with its size worked out and checked.
    pub fn new(name: String, dims: Vec<u64>, ty: TensorType) -> Result<Self, GgufError> {
        let bytes = stored_size(&name, &dims, ty.block(), ty)?;
        Ok(Self { name, dims, ty, offset: 0, bytes })
    }

    pub fn weights(&self) -> u64 {
        self.dims.iter().product()
    }
}

pub(crate) fn stored_size(
    name: &str,
    dims: &[u64],
    (block_len, block_bytes): (usize, usize),
    ty: impl Display,
) -> Result<u64, GgufError> {
    let whole_blocks = dims.first().is_some_and(|columns| columns.is_multiple_of(block_len as u64));
    dims.iter()
        .try_fold(1u64, |weights, &dim| weights.checked_mul(dim))
        .and_then(|weights| (weights / block_len as u64).checked_mul(block_bytes as u64))
        .filter(|_| whole_blocks)
        .ok_or_else(|| {
            GgufError::Malformed(format!("tensor {name:?} can't be {ty} with shape {dims:?}"))
        })
}

/// A tensor of a type that Headroom can't run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ForeignTensor {
    pub name: String,
    pub dims: Vec<u64>,
    pub type_name: String,
    /// Unknown only for a type that is newer than this release.
    pub bytes: Option<u64>,
}

/// All of a file that precedes the tensor data.
#[derive(Clone, Debug)]
pub struct Header {
    pub metadata: Metadata,
    pub(crate) tensors: Vec<TensorInfo>,
    pub(crate) foreign: Vec<ForeignTensor>,
    /// As it is stored.
    pub(crate) bytes: usize,
    by_name: HashMap<String, usize>,
}

impl Header {
    pub(crate) fn new(
        metadata: Metadata,
        tensors: Vec<TensorInfo>,
        foreign: Vec<ForeignTensor>,
        bytes: usize,
    ) -> Result<Self, GgufError> {
        let mut by_name = HashMap::with_capacity(tensors.len());
        for (index, TensorInfo { name, .. }) in tensors.iter().enumerate() {
            if by_name.insert(name.clone(), index).is_some() {
                return Err(GgufError::Malformed(format!("it lists tensor {name:?} twice")));
            }
        }
        Ok(Self { metadata, tensors, foreign, bytes, by_name })
    }

    /// Refuses the other things that are published as GGUF.
    pub fn check_is_model(&self) -> Result<(), GgufError> {
        let text = |key| self.metadata.get::<&str>(key).ok().flatten().unwrap_or("");
        Err(GgufError::NotAModel(match (text("general.type"), text("general.architecture")) {
            ("mmproj" | "projector", _) | (_, "clip") => "an image or audio projector",
            ("adapter", _) | (_, "controlvector") => "an adapter",
            ("imatrix", _) => "an importance matrix",
            _ => return Ok(()),
        }))
    }

    /// Refuses a file with a tensor that [`Self::tensors`] leaves out.
    pub fn check_types(&self) -> Result<(), GgufError> {
        self.foreign.first().cloned().map_or(Ok(()), |ForeignTensor { name, type_name, .. }| {
            Err(GgufError::UnsupportedType { tensor: name, type_name })
        })
    }

    /// The tensors whose types Headroom can run.
    pub fn tensors(&self) -> &[TensorInfo] {
        &self.tensors
    }

    /// All other tensors.
    pub fn foreign(&self) -> &[ForeignTensor] {
        &self.foreign
    }

    pub fn tensor(&self, name: &str) -> Option<&TensorInfo> {
        self.by_name.get(name).map(|&index| &self.tensors[index])
    }
}
