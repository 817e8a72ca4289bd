//! Reads an architecture's keys and tensors, so that no shape reaches a kernel unchecked.

use std::collections::BTreeSet;
use std::ops::Bound::{Included, Unbounded};
use std::ops::RangeInclusive;

use headroom_gguf::{Array, FromValue, Header, Metadata, TensorType, Value};

use super::{Matrix, Vector};
use crate::EngineError::{Inconsistent, Unsupported};
use crate::Result;

const MAX_VOCABULARY: u32 = 1 << 21;
/// Keys that change the arithmetic without adding a tensor, unless they are 0.
const FACTORS: [&str; 6] = [
    "attention.scale",
    "attention.temperature_scale",
    "embedding_scale",
    "final_logit_softcapping",
    "logit_scale",
    "residual_scale",
];

pub(super) struct Reader<'a> {
    metadata: &'a Metadata,
    pub architecture: &'a str,
    pub tensors: Tensors<'a>,
    unread_factors: Vec<&'static str>,
}

pub(super) enum Tensors<'a> {
    InFile {
        header: &'a Header,
        unused: BTreeSet<&'a str>,
    },
    /// There is no file yet, so whatever is asked for is listed.
    Wanted {
        vocabulary: u32,
        list: Vec<Wanted>,
    },
}

pub(crate) struct Wanted {
    pub name: String,
    pub dims: Vec<u32>,
    pub is_matrix: bool,
}

/// A key that holds one number for all layers, or one for each.
struct ByLayer<'a>(&'a Value);

impl<'a> FromValue<'a> for ByLayer<'a> {
    const EXPECTED: &'static str = "any value";

    fn from_value(value: &'a Value) -> Option<Self> {
        Some(Self(value))
    }
}

impl ByLayer<'_> {
    fn at(&self, layer: usize) -> Option<u32> {
        match self.0 {
            Value::Array(Array::I32(list)) => (*list.get(layer)?).try_into().ok(),
            Value::Array(Array::U32(list)) => list.get(layer).copied(),
            Value::Array(Array::Bool(list)) => list.get(layer).map(|&flag| flag.into()),
            one => u32::from_value(one),
        }
    }
}

impl<'a> Reader<'a> {
    pub fn new(metadata: &'a Metadata, architecture: &'a str, tensors: Tensors<'a>) -> Self {
        Self { metadata, architecture, tensors, unread_factors: FACTORS.to_vec() }
    }

    /// Refuses a tensor or a factor that nothing read: running without it would give wrong output.
    pub fn finish(&self) -> Result<()> {
        for key in &self.unread_factors {
            self.expect(key, 0.0)?;
        }
        let Tensors::InFile { unused, .. } = &self.tensors else { return Ok(()) };
        unused.first().map_or(Ok(()), |name| Err(Unsupported(format!("the tensor {name:?}"))))
    }

    pub fn optional<T: FromValue<'a>>(&self, key: &str) -> Result<Option<T>> {
        Ok(self.metadata.get(&self.full_key(key))?)
    }

    /// Refuses any other value than `plain`.
    pub fn expect<T: FromValue<'a> + PartialEq + ToString>(
        &self,
        key: &str,
        plain: T,
    ) -> Result<()> {
        match self.optional::<T>(key)?.filter(|found| *found != plain) {
            Some(found) => {
                Err(Unsupported(format!("{} = {}", self.full_key(key), found.to_string())))
            }
            None => Ok(()),
        }
    }

    pub fn positive(&self, key: &str, default: f32) -> Result<f32> {
        self.within(key, default, 1e-20..=1e20)
    }

    fn within(&self, key: &str, default: f32, range: RangeInclusive<f32>) -> Result<f32> {
        let value = self.optional(key)?.unwrap_or(default);
        if !range.contains(&value) {
            return Err(Inconsistent(format!("{} is {value}", self.full_key(key))));
        }
        Ok(value)
    }

    /// A positive number, where a missing key and 0 both mean that there is none.
    pub fn factor(&mut self, key: &str) -> Result<Option<f32>> {
        self.unread_factors.retain(|unread| *unread != key);
        let is_set = self.optional::<f32>(key)?.is_some_and(|value| value != 0.0);
        // Factors are squared and multiplied together, which must stay finite.
        is_set.then(|| self.within(key, 1.0, 1e-6..=1e6)).transpose()
    }

    pub fn size(&self, key: &str, default: Option<u32>, limit: u32) -> Result<u32> {
        let value = match default {
            Some(default) => self.optional(key)?.unwrap_or(default),
            None => self.metadata.require(&self.full_key(key))?,
        };
        in_range(&self.full_key(key), value.into(), limit)
    }

    pub fn of_layer(&self, key: &str, layer: u32, default: Option<u32>) -> Result<u32> {
        let found = self.optional::<ByLayer>(key)?.map_or(default, |all| all.at(layer as usize));
        found.ok_or_else(|| {
            Inconsistent(format!("{} has no number for layer {layer}", self.full_key(key)))
        })
    }

    pub fn layer_size(
        &self,
        key: &str,
        layer: u32,
        default: Option<u32>,
        limit: u32,
    ) -> Result<u32> {
        in_range(&self.full_key(key), self.of_layer(key, layer, default)?.into(), limit)
    }

    pub fn vocabulary(&self) -> Result<u32> {
        let listed = match &self.tensors {
            Tensors::InFile { header, .. } => {
                let table = header.tensor("token_embd.weight");
                table.and_then(|table| table.dims.get(1)).copied().unwrap_or(1)
            }
            Tensors::Wanted { vocabulary, .. } => (*vocabulary).into(),
        };
        in_range("the vocabulary", listed, MAX_VOCABULARY)
    }

    /// `usual` says whether a typical file of this architecture has the tensor.
    pub fn has(&self, name: &str, usual: bool) -> bool {
        match &self.tensors {
            Tensors::InFile { header, .. } => header.tensor(name).is_some(),
            Tensors::Wanted { .. } => usual,
        }
    }

    /// Accepts tensors that the model carries and never uses.
    pub fn skip(&mut self, prefix: &str) {
        if let Tensors::InFile { unused, .. } = &mut self.tensors {
            while let Some(&name) = unused.range::<str, _>((Included(prefix), Unbounded)).next()
                && name.starts_with(prefix)
            {
                unused.remove(name);
            }
        }
    }

    pub fn matrix(&mut self, name: &str, rows: u32, columns: u32) -> Result<Matrix> {
        let (ty, offset) = self.tensor(format!("{name}.weight"), &[columns, rows], true)?;
        if !columns.is_multiple_of(32) {
            return Err(Unsupported(format!("rows of {columns} weights, not a multiple of 32")));
        }
        Ok(Matrix { ty, rows, columns, offset })
    }

    pub fn norm(&mut self, name: &str, len: u32) -> Result<Vector> {
        self.vector(&format!("{name}.weight"), &[len])
    }

    /// All of a small tensor's values, by its whole name.
    pub fn vector(&mut self, name: &str, dims: &[u32]) -> Result<Vector> {
        let (ty, offset) = self.tensor(name.to_owned(), dims, false)?;
        Ok(Vector { ty, len: dims.iter().product(), offset })
    }

    pub fn optional_vector(&mut self, name: &str, len: u32, usual: bool) -> Result<Option<Vector>> {
        self.has(name, usual).then(|| self.vector(name, &[len])).transpose()
    }

    fn full_key(&self, key: &str) -> String {
        format!("{}.{key}", self.architecture)
    }

    fn tensor(&mut self, name: String, dims: &[u32], is_matrix: bool) -> Result<(TensorType, u64)> {
        let (header, unused) = match &mut self.tensors {
            Tensors::InFile { header, unused } => (*header, unused),
            Tensors::Wanted { list, .. } => {
                list.push(Wanted { name, dims: dims.to_vec(), is_matrix });
                return Ok((TensorType::F32, 0));
            }
        };
        let missing = || Inconsistent(format!("it lacks the tensor {name:?}"));
        let tensor = header.tensor(&name).ok_or_else(missing)?;
        let dim = |axis: usize| dims.get(axis).map_or(1, |&dim| u64::from(dim));
        if (0..4).any(|axis| tensor.dims.get(axis).copied().unwrap_or(1) != dim(axis)) {
            let found = &tensor.dims;
            return Err(Inconsistent(format!(
                "{name:?} is {found:?} where its metadata says {dims:?}"
            )));
        }
        unused.remove(&*name);
        Ok((tensor.ty, tensor.offset))
    }
}

pub(super) fn in_range(what: &str, value: u64, limit: u32) -> Result<u32> {
    match u32::try_from(value) {
        Ok(size) if (1..=limit).contains(&size) => Ok(size),
        _ => Err(Inconsistent(format!("{what} is {value}, outside 1 to {limit}"))),
    }
}
