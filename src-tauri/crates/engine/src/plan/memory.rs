//! The plan's buffers.

use super::Limits;
use crate::{EngineError, Result};

/// WebGPU's coarsest alignment for the start of a binding.
pub(super) const BINDING_ALIGNMENT: u64 = 256;
/// Few buffers make submissions cheap, but phones find very large ones hard to place.
const ARENA_BYTES: u64 = 256 << 20;

/// A buffer that many bindings share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arena {
    pub role: Role,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Weights,
    Cache,
    /// Apart from the cache, since wgpu copies only between buffers.
    Snapshot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slice {
    pub arena: usize,
    pub offset: u64,
    pub bytes: u64,
}

/// A working buffer. Each stands alone, since wgpu can't read and write one buffer in a dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scratch {
    Step,
    History,
    Angles,
    Embedded,
    LookedUp,
    LayerInputs,
    Residual,
    Normed,
    Projected,
    Queries,
    Splits,
    Convolved,
    Scanned,
    Attended,
    Gate,
    Hidden,
    Branch,
    Logits,
    Surveys,
    Tallies,
    Shortlist,
    Picked,
}

impl Scratch {
    pub fn is_output(self) -> bool {
        self >= Self::Logits
    }
}

/// What a binding is bound to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    Slice(Slice),
    Scratch(Scratch),
    Within { scratch: Scratch, offset: u64, bytes: u64 },
}

impl From<Slice> for Region {
    fn from(slice: Slice) -> Self {
        Self::Slice(slice)
    }
}

pub(super) struct Arenas {
    pub list: Vec<Arena>,
    pub limits: Limits,
}

impl Arenas {
    pub fn allocate(&mut self, role: Role, bytes: u64, what: &str) -> Result<Slice> {
        let limit = self.limits.binding_bytes;
        if bytes > limit {
            return Err(EngineError::OverDeviceLimit {
                what: what.to_owned(),
                needed: bytes,
                limit,
            });
        }
        let capacity = ARENA_BYTES.min(self.limits.buffer_bytes);
        let next = |arena: &Arena| arena.bytes.next_multiple_of(BINDING_ALIGNMENT);
        let with_room = self
            .list
            .iter()
            .position(|arena| arena.role == role && next(arena) + bytes <= capacity);
        let arena = with_room.unwrap_or_else(|| {
            self.list.push(Arena { role, bytes: 0 });
            self.list.len() - 1
        });
        let offset = next(&self.list[arena]);
        self.list[arena].bytes = offset + bytes;
        Ok(Slice { arena, offset, bytes })
    }
}
