//! Where the sequences' caches and recurrent states lie on the GPU.

use super::Slice;
use super::format::Format;
use super::kernel::Heads;
use super::memory::{Arenas, Role};
use super::placement::Placer;
use crate::spec::{Attention, State};
use crate::{Result, Settings};

#[derive(Clone, Copy)]
pub(super) struct CachePart {
    pub heads: Heads,
    pub keys: Slice,
    pub values: Slice,
}

impl CachePart {
    pub fn read_by(&self, reader: &Attention) -> Self {
        let heads =
            Heads { heads: reader.heads, is_shared: true, is_gated: reader.is_gated, ..self.heads };
        Self { heads, ..*self }
    }
}

/// `values` floats for each sequence, and room for their snapshot.
pub(super) fn place_state(placer: &mut Placer, values: u64, settings: &Settings) -> Result<Slice> {
    let bytes = 4 * values * u64::from(settings.sequences);
    let mut allocate = |role| placer.arenas.allocate(role, bytes, "one layer's recurrent state");
    let state = allocate(Role::Cache)?;
    if settings.keeps_snapshot() {
        placer.snapshots.push([state, allocate(Role::Snapshot)?]);
    }
    Ok(state)
}

/// A cache that is larger than a binding is cut between KV heads.
pub(super) fn place_cache(
    arenas: &mut Arenas,
    attention: &Attention,
    settings: &Settings,
) -> Result<Vec<CachePart>> {
    let &Attention { heads, kv_heads, head_dim, state, .. } = attention;
    let (sequences, slots) =
        (settings.sequences, state.slots(settings.context, settings.max_rows()));
    let window = match state {
        State::Ring { window } if window < settings.context => Some(window),
        _ => None,
    };
    let [key_bits, value_bits] =
        [settings.cache.keys, settings.cache.values].map(|ty| Format::of(ty).wide_bits);
    // A block's scale takes a word, since two threads can't safely write the halves of one.
    let values = u64::from(sequences) * u64::from(slots) * u64::from(head_dim);
    let head_bytes =
        |bits: u32| (values * u64::from(bits + u32::from(bits < 16)) / 8).next_multiple_of(16);
    let per_part = (arenas.limits.binding_bytes / head_bytes(key_bits.max(value_bits)))
        .clamp(1, kv_heads.into()) as u32;
    let part = |first_kv_head: u32| {
        let part_kv_heads = per_part.min(kv_heads - first_kv_head);
        let mut allocate = |bits| {
            arenas.allocate(
                Role::Cache,
                head_bytes(bits) * u64::from(part_kv_heads),
                "the cache of one KV head",
            )
        };
        let heads = Heads {
            heads,
            kv_heads,
            head_dim,
            first_kv_head,
            part_kv_heads,
            sequences,
            slots,
            window,
            key_bits,
            value_bits,
            is_shared: false,
            is_gated: attention.is_gated,
        };
        Ok(CachePart { heads, keys: allocate(key_bits)?, values: allocate(value_bits)? })
    };
    (0..kv_heads).step_by(per_part as usize).map(part).collect()
}
