use std::collections::BTreeMap;

use crate::GgufError;

/// A list of strings in one allocation: vocabularies hold hundreds of thousands.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Strings {
    text: String,
    ends: Vec<usize>,
}

impl Strings {
    pub fn push(&mut self, item: &str) {
        self.text.push_str(item);
        self.ends.push(self.text.len());
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn get(&self, index: usize) -> Option<&str> {
        (index < self.len()).then(|| self.item(index))
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.len()).map(|index| self.item(index))
    }

    fn item(&self, index: usize) -> &str {
        let start = index.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.text[start..self.ends[index]]
    }
}

impl<S: AsRef<str>> FromIterator<S> for Strings {
    fn from_iter<I: IntoIterator<Item = S>>(items: I) -> Self {
        let mut strings = Self::default();
        items.into_iter().for_each(|item| strings.push(item.as_ref()));
        strings
    }
}

/// Passes the format's number kinds, as `Variant(type) = id`, to another macro.
macro_rules! with_number_kinds {
    ($then:ident) => {
        $then! {
            U8(u8) = 0, I8(i8) = 1, U16(u16) = 2, I16(i16) = 3, U32(u32) = 4, I32(i32) = 5,
            F32(f32) = 6, U64(u64) = 10, I64(i64) = 11, F64(f64) = 12
        }
    };
}
pub(crate) use with_number_kinds;

pub(crate) const BOOL_KIND: u32 = 7;
pub(crate) const STRING_KIND: u32 = 8;
pub(crate) const ARRAY_KIND: u32 = 9;

macro_rules! declare_values {
    ($($variant:ident($number:ty) = $id:literal),*) => {
        #[derive(Clone, Debug, PartialEq)]
        pub enum Value {
            $($variant($number),)*
            Bool(bool),
            String(String),
            Array(Array),
        }

        #[derive(Clone, Debug, PartialEq)]
        pub enum Array {
            $($variant(Vec<$number>),)*
            Bool(Vec<bool>),
            String(Strings),
        }

        $(
            impl From<$number> for Value {
                fn from(number: $number) -> Self {
                    Self::$variant(number)
                }
            }

            impl From<Vec<$number>> for Value {
                fn from(numbers: Vec<$number>) -> Self {
                    Self::Array(Array::$variant(numbers))
                }
            }
        )*
    };
}
with_number_kinds!(declare_values);

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl From<Strings> for Value {
    fn from(strings: Strings) -> Self {
        Self::Array(Array::String(strings))
    }
}

/// Text of any length. A plain `&str` is a name, and short enough to show or to store.
pub struct LongText<'a>(pub &'a str);

/// A type that a metadata value can be read as.
pub trait FromValue<'a>: Sized {
    const EXPECTED: &'static str;
    fn from_value(value: &'a Value) -> Option<Self>;
}

macro_rules! readable {
    ($type:ty, $expected:literal, $($pattern:pat => $read:expr),+) => {
        impl<'a> FromValue<'a> for $type {
            const EXPECTED: &'static str = $expected;
            fn from_value(value: &'a Value) -> Option<Self> {
                match value {
                    $($pattern => Some($read),)+
                    _ => None,
                }
            }
        }
    };
}

readable!(u32, "a whole number that fits 32 bits",
    Value::U8(n) => (*n).into(), Value::U16(n) => (*n).into(), Value::U32(n) => *n,
    Value::U64(n) => (*n).try_into().ok()?, Value::I8(n) => (*n).try_into().ok()?,
    Value::I16(n) => (*n).try_into().ok()?, Value::I32(n) => (*n).try_into().ok()?,
    Value::I64(n) => (*n).try_into().ok()?);
readable!(f32, "a real number", Value::F32(x) => *x, Value::F64(x) => *x as f32);
readable!(bool, "true or false", Value::Bool(flag) => *flag);
readable!(&'a str, "text of at most 1,024 bytes",
    Value::String(text) => (text.len() <= 1024).then_some(text)?);
readable!(LongText<'a>, "text", Value::String(text) => LongText(text));
readable!(&'a Strings, "a list of texts", Value::Array(Array::String(list)) => list);
readable!(&'a [f32], "a list of real numbers", Value::Array(Array::F32(list)) => list);
readable!(&'a [i32], "a list of whole numbers", Value::Array(Array::I32(list)) => list);

/// A file's key-value pairs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metadata(BTreeMap<String, Value>);

impl Metadata {
    /// Sets a key, and returns the value that it replaces.
    pub fn insert(&mut self, key: impl Into<String>, value: impl Into<Value>) -> Option<Value> {
        self.0.insert(key.into(), value.into())
    }

    /// The value at `key`, if there is one. A value of another kind is an error.
    pub fn get<'a, T: FromValue<'a>>(&'a self, key: &str) -> Result<Option<T>, GgufError> {
        let wrong_kind = || GgufError::WrongKind { key: key.to_owned(), expected: T::EXPECTED };
        self.0.get(key).map(|value| T::from_value(value).ok_or_else(wrong_kind)).transpose()
    }

    pub fn require<'a, T: FromValue<'a>>(&'a self, key: &str) -> Result<T, GgufError> {
        self.get(key)?.ok_or_else(|| GgufError::MissingKey(key.to_owned()))
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value))
    }

    /// What the data section and each tensor in it are aligned to.
    pub(crate) fn alignment(&self) -> Result<u64, GgufError> {
        let alignment: u32 = self.get("general.alignment")?.unwrap_or(32);
        if !alignment.is_power_of_two() || alignment < 8 {
            let fault = format!("its alignment, {alignment}, is not a power of two from 8 up");
            return Err(GgufError::Malformed(fault));
        }
        Ok(alignment.into())
    }
}
