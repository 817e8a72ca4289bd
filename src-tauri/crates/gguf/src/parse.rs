//! Reads a header from untrusted bytes. Nothing is allocated for a count that the bytes can't hold.

use std::borrow::Cow;

use crate::header::{MAGIC, stored_size};
use crate::limits::{
    MAX_ARRAY_LEN, MAX_DIM, MAX_DIMS, MAX_KEYS, MAX_MISENCODED_BYTES, MAX_NAME_BYTES,
    MAX_STRING_BYTES, check_header_size, check_tensor_count, within,
};
use crate::metadata::{ARRAY_KIND, BOOL_KIND, STRING_KIND, with_number_kinds};
use crate::tensor_type::foreign_type;
use crate::{
    Array, ForeignTensor, GgufError, Header, Metadata, Strings, TensorInfo, TensorType, Value,
};

type Result<T> = std::result::Result<T, GgufError>;

impl Header {
    /// Parses the start of a file of `file_len` bytes. When `start` ends inside the header,
    /// [`GgufError::Truncated`] says how much more to read.
    pub fn parse(start: &[u8], file_len: u64) -> Result<Self> {
        if !start.starts_with(MAGIC) {
            return Err(GgufError::NotGguf);
        }
        let mut cursor = Cursor { bytes: start, at: MAGIC.len(), misencoded: 0 };
        let version = cursor.u32()?;
        if (1..=3).contains(&version.swap_bytes()) {
            return Err(GgufError::BigEndian);
        }
        if !(2..=3).contains(&version) {
            return Err(GgufError::Version(version));
        }
        let tensor_count = check_tensor_count(cursor.number(u64::from_le_bytes)?)?;
        let key_count = cursor.count("the number of metadata keys", MAX_KEYS)?;

        let mut metadata = Metadata::default();
        for _ in 0..key_count {
            let key = cursor.text("the length of a metadata key", MAX_NAME_BYTES)?;
            let kind = cursor.u32()?;
            if metadata.insert(&*key, cursor.value(kind)?).is_some() {
                return Err(GgufError::Malformed(format!("it lists metadata {key:?} twice")));
            }
        }
        let entries = (0..tensor_count).map(|_| cursor.entry()).collect::<Result<Vec<_>>>()?;
        let alignment = metadata.alignment()?;
        let data_start = (cursor.at as u64).next_multiple_of(alignment);
        check_places(&entries, data_start, alignment, file_len)?;
        let (mut tensors, mut foreign) = (Vec::new(), Vec::new());
        for Entry { name, dims, ty, offset, bytes } in entries {
            match (ty, data_start + offset) {
                (Ok(ty), offset) => {
                    tensors.push(TensorInfo { name, dims, ty, offset, bytes: bytes.unwrap_or(0) });
                }
                (Err(type_name), _) => foreign.push(ForeignTensor { name, dims, type_name, bytes }),
            }
        }
        Self::new(metadata, tensors, foreign, cursor.at)
    }
}

/// A tensor as the file lists it.
struct Entry {
    name: String,
    dims: Vec<u64>,
    /// Or the name of a foreign type.
    ty: std::result::Result<TensorType, String>,
    /// From the start of the data.
    offset: u64,
    bytes: Option<u64>,
}

/// Checks that the tensors are aligned, apart and inside the file.
fn check_places(entries: &[Entry], data_start: u64, alignment: u64, file_len: u64) -> Result<()> {
    let mut in_file_order: Vec<_> = entries.iter().collect();
    in_file_order.sort_by_key(|entry| (entry.offset, entry.bytes));
    let (mut end, mut before) = (0, "");
    for Entry { name, offset, bytes, .. } in in_file_order {
        let fault = |what: &str| GgufError::Malformed(format!("tensor {name:?} {what}"));
        let past_any_file = || fault("ends past the end of any file");
        let start = data_start.checked_add(*offset).ok_or_else(past_any_file)?;
        if start < end {
            return Err(fault(&format!("overlaps tensor {before:?}")));
        }
        if !start.is_multiple_of(alignment) {
            return Err(fault(&format!("does not start on a multiple of {alignment} bytes")));
        }
        (end, before) = (start.checked_add(bytes.unwrap_or(0)).ok_or_else(past_any_file)?, name);
    }
    if end > file_len {
        return Err(GgufError::Truncated { needed: end, found: file_len });
    }
    Ok(())
}

struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
    /// The bytes so far in strings that are not UTF-8.
    misencoded: u64,
}

impl<'a> Cursor<'a> {
    fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        let end = check_header_size(self.at + len)?;
        let truncated =
            || GgufError::Truncated { needed: end as u64, found: self.bytes.len() as u64 };
        let taken = self.bytes.get(self.at..end).ok_or_else(truncated)?;
        self.at = end;
        Ok(taken)
    }

    fn number<T, const N: usize>(&mut self, read: fn([u8; N]) -> T) -> Result<T> {
        Ok(read(self.take(N)?.as_chunks().0[0]))
    }

    fn numbers<T, const N: usize>(&mut self, len: usize, read: fn([u8; N]) -> T) -> Result<Vec<T>> {
        Ok(self.take(len * N)?.as_chunks().0.iter().copied().map(read).collect())
    }

    fn u32(&mut self) -> Result<u32> {
        self.number(u32::from_le_bytes)
    }

    fn count(&mut self, what: &'static str, limit: u64) -> Result<usize> {
        within(what, self.number(u64::from_le_bytes)?, limit)
    }

    fn string(&mut self) -> Result<Cow<'a, str>> {
        self.text("the length of a string", MAX_STRING_BYTES)
    }

    /// Some published vocabularies hold a few tokens that aren't UTF-8; the model still runs.
    fn text(&mut self, what: &'static str, limit: u64) -> Result<Cow<'a, str>> {
        let len = self.count(what, limit)?;
        let bytes = self.take(len)?;
        if let Ok(text) = str::from_utf8(bytes) {
            return Ok(text.into());
        }
        self.misencoded += len as u64;
        within(
            "the size of the strings that are not UTF-8",
            self.misencoded,
            MAX_MISENCODED_BYTES,
        )?;
        Ok(String::from_utf8_lossy(bytes))
    }

    fn entry(&mut self) -> Result<Entry> {
        let name = self.text("the length of a tensor's name", MAX_NAME_BYTES)?.into_owned();
        let rank = within("a tensor's number of dimensions", self.u32()?.into(), MAX_DIMS)?;
        let dims = self.numbers(rank, u64::from_le_bytes)?;
        within("a tensor's longest dimension", dims.iter().copied().max().unwrap_or(0), MAX_DIM)?;
        let (id, offset) = (self.u32()?, self.number(u64::from_le_bytes)?);
        let (ty, bytes) = match (TensorType::from_id(id), foreign_type(id)) {
            (Some(ty), _) => (Ok(ty), Some(stored_size(&name, &dims, ty.block(), ty)?)),
            (_, Some((ty, block))) => (Err(ty.into()), Some(stored_size(&name, &dims, block, ty)?)),
            _ => (Err(format!("number {id}")), None),
        };
        Ok(Entry { name, dims, ty, offset, bytes })
    }
}

fn unknown_kind(kind: u32) -> GgufError {
    GgufError::Malformed(format!("its metadata holds a value of unknown kind {kind}"))
}

macro_rules! read_values {
    ($($variant:ident($number:ty) = $id:literal),*) => {
        impl Cursor<'_> {
            fn value(&mut self, kind: u32) -> Result<Value> {
                Ok(match kind {
                    $($id => Value::$variant(self.number(<$number>::from_le_bytes)?),)*
                    BOOL_KIND => Value::Bool(self.number(|[byte]| byte != 0)?),
                    STRING_KIND => Value::String(self.string()?.into_owned()),
                    ARRAY_KIND => Value::Array(self.array()?),
                    _ => return Err(unknown_kind(kind)),
                })
            }

            fn array(&mut self) -> Result<Array> {
                let kind = self.u32()?;
                let len = self.count("the length of a metadata list", MAX_ARRAY_LEN)?;
                Ok(match kind {
                    $($id => Array::$variant(self.numbers(len, <$number>::from_le_bytes)?),)*
                    BOOL_KIND => Array::Bool(self.numbers(len, |[byte]| byte != 0)?),
                    STRING_KIND => {
                        Array::String((0..len).map(|_| self.string()).collect::<Result<Strings>>()?)
                    }
                    ARRAY_KIND => {
                        let what = "the nesting of metadata lists";
                        return Err(GgufError::OverLimit { what, found: 2, limit: 1 });
                    }
                    _ => return Err(unknown_kind(kind)),
                })
            }
        }
    };
}
with_number_kinds!(read_values);
