//! Reads a checkpoint's files other than its weights. JSON can take 150 times its size in memory,
//! so only what is needed is kept, and each such part has a limit. `docs/limits.md` states them.

use std::marker::PhantomData;
use std::ops::Deref;
use std::path::Path;
use std::{fmt, fs, io};

use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{At, CONFIG, LibraryError, Result, inconvertible};

/// The largest real description, Gemma's tokenizer, has 33 MB.
const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_SETTING_BYTES: usize = 256 << 10;
const MAX_ENTRIES: usize = 1 << 21;

pub(in crate::library) fn check_size(name: &str, size: u64) -> Result<()> {
    let limit = if name == CONFIG { MAX_SETTING_BYTES as u64 } else { MAX_FILE_BYTES };
    if size > limit {
        return Err(inconvertible(format!("{name} has {size} bytes, over the limit of {limit}")));
    }
    Ok(())
}

pub(in crate::library) fn lacks(name: &str) -> LibraryError {
    inconvertible(format!("it has no {name}"))
}

pub(in crate::library) fn read_config(checkpoint: &Path) -> Result<String> {
    read_text(checkpoint, CONFIG)?.ok_or_else(|| lacks(CONFIG))
}

/// A description's text, if the checkpoint has that file.
pub(super) fn read_text(checkpoint: &Path, name: &str) -> Result<Option<String>> {
    let path = checkpoint.join(name);
    match fs::metadata(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        found => check_size(name, found.at(&path)?.len())?,
    }
    decode(name, &fs::read(&path).at(&path)?).map(Some)
}

pub(in crate::library) fn decode(name: &str, bytes: &[u8]) -> Result<String> {
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    if is_damaged { Err(inconvertible(format!("{name} is not UTF-8"))) } else { Ok(text.into()) }
}

pub(super) fn read_json<T: for<'a> Deserialize<'a>>(
    checkpoint: &Path,
    name: &str,
) -> Result<Option<T>> {
    let parse = |text: String| serde_json::from_str(&text).map_err(|error| unreadable(name, error));
    read_text(checkpoint, name)?.map(parse).transpose()
}

pub(super) fn unreadable(name: &str, error: serde_json::Error) -> LibraryError {
    inconvertible(format!("{name} is unreadable: {error}"))
}

/// A small value of any form.
#[derive(Default)]
pub(super) struct Setting(Value);

impl Deref for Setting {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl<'de> Deserialize<'de> for Setting {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        let text = <&RawValue>::deserialize(json)?.get();
        if text.len() > MAX_SETTING_BYTES {
            return Err(over("bytes in one setting", MAX_SETTING_BYTES));
        }
        serde_json::from_str(text).map(Self).map_err(Error::custom)
    }
}

pub(super) fn list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    json: D,
) -> Result<Vec<T>, D::Error> {
    json.deserialize_seq(Items(PhantomData))
}

/// An object's keys and numbers, in the order of the file.
pub(super) fn numbered<'de, D: Deserializer<'de>>(
    json: D,
) -> Result<Vec<(Box<str>, u32)>, D::Error> {
    json.deserialize_map(Numbered)
}

struct Items<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for Items<T> {
    type Value = Vec<T>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Vec<T>, A::Error> {
        collect(|| items.next_element())
    }
}

struct Numbered;

impl<'de> Visitor<'de> for Numbered {
    type Value = Vec<(Box<str>, u32)>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object of numbers")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        collect(|| entries.next_entry())
    }
}

fn collect<T, E: Error>(mut next: impl FnMut() -> Result<Option<T>, E>) -> Result<Vec<T>, E> {
    let mut all = Vec::new();
    while let Some(entry) = next()? {
        if all.len() == MAX_ENTRIES {
            return Err(over("tokens or merges", MAX_ENTRIES));
        }
        all.push(entry);
    }
    Ok(all)
}

fn over<E: Error>(what: &str, limit: usize) -> E {
    E::custom(format!("it passes the limit of {limit} {what}"))
}
