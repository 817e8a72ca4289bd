//! Reads a checkpoint's safetensors files, a few rows at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use headroom_gguf::TensorType;
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

use super::description::unreadable;
use super::gemma::text_name;
use super::layout::{Change, OUTPUT, Planned, Source};
use super::{At, Result, inconvertible, is_weights};

/// Of all files together: enough for 1,024 layers. Reading a header can take 70 times its size.
const MAX_HEADER_BYTES: u64 = 2 << 20;
const VALUES_PER_READ: usize = 1 << 18;

struct Stored {
    path: PathBuf,
    /// Where the file's data section starts.
    data: u64,
    info: TensorInfo,
}

pub(super) struct Weights(BTreeMap<String, Stored>);

impl Weights {
    pub fn open(checkpoint: &Path) -> Result<Self> {
        let (mut tensors, mut header_bytes) = (BTreeMap::new(), 0);
        for entry in fs::read_dir(checkpoint).at(checkpoint)? {
            let entry = entry.at(checkpoint)?;
            let (file_name, path) = (entry.file_name(), entry.path());
            let Some(file_name) = file_name.to_str().filter(|name| is_weights(name)) else {
                continue;
            };
            let (data, header) = read_header(&path, file_name, &mut header_bytes)?;
            for (name, info) in header.tensors() {
                let Some(name) = text_name(&name) else { continue };
                let stored = Stored { path: path.clone(), data, info: info.clone() };
                if tensors.insert(name.clone(), stored).is_some() {
                    return Err(inconvertible(format!("two of its files hold {name:?}")));
                }
            }
        }
        Ok(Self(tensors))
    }

    /// Checks that the checkpoint holds what is planned, and nothing that would be lost.
    pub fn check(&self, plan: &[Planned]) -> Result<()> {
        // A tied model's output matrix is a copy, which transformers ignores too.
        let mut used = BTreeSet::from([OUTPUT]);
        for Planned { info, source } in plan {
            let Source::Stored { name, .. } = source else { continue };
            let found = &self.get(name)?.info.shape;
            let expected: Vec<_> = info.dims.iter().rev().map(|&dim| dim as usize).collect();
            if *found != expected {
                return Err(inconvertible(format!(
                    "{name} is {found:?} where config.json implies {expected:?}"
                )));
            }
            used.insert(name);
        }
        match self
            .0
            .keys()
            .find(|name| !used.contains(name.as_str()) && !name.ends_with(".inv_freq"))
        {
            Some(name) => Err(inconvertible(format!("the tensor {name:?} has no place in a GGUF"))),
            None => Ok(()),
        }
    }

    /// Passes a checked tensor's values to `emit` in whole rows.
    pub fn stream(
        &self,
        name: &str,
        change: Change,
        mut emit: impl FnMut(&[f32]) -> Result<()>,
    ) -> Result<()> {
        let Stored { path, data, info } = self.get(name)?;
        let ty = match info.dtype {
            Dtype::F32 => TensorType::F32,
            Dtype::F16 => TensorType::F16,
            Dtype::BF16 => TensorType::BF16,
            other => {
                return Err(inconvertible(format!(
                    "{name} has type {other}, not F32, F16 or BF16"
                )));
            }
        };
        let mut file = File::open(path).at(path)?;
        file.seek(SeekFrom::Start(data + info.data_offsets.0 as u64)).at(path)?;
        let columns = info.shape.last().copied().unwrap_or(1);
        let step = match change {
            Change::Interleave(rows) => columns * rows,
            _ => columns * VALUES_PER_READ.div_ceil(columns),
        };
        let total: usize = info.shape.iter().product();
        let (mut bytes, mut values) = (Vec::new(), Vec::new());
        for start in (0..total).step_by(step) {
            values.resize(step.min(total - start), 0.0);
            bytes.resize(ty.bytes_for(values.len()), 0);
            file.read_exact(&mut bytes).at(path)?;
            ty.dequantize(&bytes, &mut values);
            if let Change::AddOne = change {
                values.iter_mut().for_each(|value| *value += 1.0);
            }
            if let Change::Interleave(_) = change {
                let (first, second) = values.split_at(values.len() / 2);
                let mut pairs = first.chunks(columns).zip(second.chunks(columns));
                pairs.try_for_each(|(even, odd)| emit(even).and_then(|()| emit(odd)))?;
            } else {
                emit(&values)?;
            }
        }
        Ok(())
    }

    fn get(&self, name: &str) -> Result<&Stored> {
        self.0.get(name).ok_or_else(|| inconvertible(format!("it lacks the tensor {name}")))
    }
}

/// Where a file's data starts, and what lies in it. `total` sums the headers' sizes.
fn read_header(path: &Path, name: &str, total: &mut u64) -> Result<(u64, Metadata)> {
    let damaged = || inconvertible(format!("{name} is not a whole safetensors file"));
    let mut file = File::open(path).at(path)?;
    let size = file.metadata().at(path)?.len();
    let mut length = [0; 8];
    file.read_exact(&mut length).map_err(|_| damaged())?;
    let length = u64::from_le_bytes(length);
    if length > size - 8 {
        return Err(damaged());
    }
    *total += length;
    if *total > MAX_HEADER_BYTES {
        return Err(inconvertible(format!(
            "its safetensors headers reach {total} bytes, over the limit of {MAX_HEADER_BYTES}"
        )));
    }
    let mut json = vec![0; length as usize];
    file.read_exact(&mut json).at(path)?;
    let header: Metadata =
        serde_json::from_slice(&json).map_err(|error| unreadable(name, error))?;
    if header.data_len() as u64 != size - 8 - length {
        return Err(damaged());
    }
    Ok((8 + length, header))
}
