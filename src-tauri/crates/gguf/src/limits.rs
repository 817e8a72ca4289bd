//! How much a file may hold, or a split model's files together. `docs/limits.md` states these.

use crate::GgufError;

const MAX_HEADER_BYTES: u64 = 1 << 26;
const MAX_TENSORS: u64 = 1 << 16;
/// Some publishers give each tensor a file of its own.
pub(crate) const MAX_SHARDS: u64 = 1 << 12;
pub(crate) const MAX_KEYS: u64 = 1 << 16;
pub(crate) const MAX_NAME_BYTES: u64 = 1 << 9;
pub(crate) const MAX_STRING_BYTES: u64 = 1 << 25;
/// Mending such text is slow, and can make it three times as long.
pub(crate) const MAX_MISENCODED_BYTES: u64 = 1 << 22;
pub(crate) const MAX_ARRAY_LEN: u64 = 1 << 22;
pub(crate) const MAX_DIMS: u64 = 4;
pub(crate) const MAX_DIM: u64 = 1 << 30;

pub(crate) fn check_header_size(bytes: usize) -> Result<usize, GgufError> {
    within("the header's size", bytes as u64, MAX_HEADER_BYTES)
}

pub(crate) fn check_tensor_count(found: u64) -> Result<usize, GgufError> {
    within("the number of tensors", found, MAX_TENSORS)
}

pub(crate) fn within(what: &'static str, found: u64, limit: u64) -> Result<usize, GgufError> {
    if found > limit {
        return Err(GgufError::OverLimit { what, found, limit });
    }
    Ok(found as usize)
}
