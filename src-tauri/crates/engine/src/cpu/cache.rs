//! The keys and values of every layer and sequence.

use std::io;
use std::ops::Range;

use headroom_simd::{Cached, Heads};

use super::plan::{Plan, zeroed};
use crate::CacheTypes;
use crate::executor::Row;
use crate::spec::{Attention, ModelSpec};

pub(super) struct Cache {
    /// One allocation, so that a system that overcommits still refuses a total that can't fit.
    bytes: Vec<u8>,
    types: CacheTypes,
    /// Each layer's part of it, keys and then values, and the slots that a sequence has there.
    layers: Vec<(Range<usize>, usize)>,
    /// A row on its way in.
    rounded: Vec<u8>,
}

impl Cache {
    pub fn new(spec: &ModelSpec, plan: &Plan) -> io::Result<Self> {
        let bytes = zeroed(plan.cache_bytes(spec).sum())?;
        let spans = plan.cache_bytes(spec).scan(0, |end, bytes| {
            let start = *end;
            *end += bytes as usize;
            Some(start..*end)
        });
        let mut layers: Vec<_> = spans.zip(plan.slots.iter().copied()).collect();
        for reader in 0..layers.len() {
            if let Some(owner) = spec.cache_owner(plan.layers.start + reader) {
                layers[reader] = layers[owner - plan.layers.start].clone();
            }
        }
        Ok(Self { bytes, types: plan.cache, layers, rounded: Vec::new() })
    }

    /// Stores the keys and values that follow the queries in each row of `projected`, and returns the layer's cache.
    pub fn append(
        &mut self,
        layer: usize,
        attention: &Attention,
        rows: &[Row],
        projected: &[f32],
    ) -> Heads<'_> {
        let (span, slots) = self.layers[layer].clone();
        let (dim, kv_count) = (attention.head_dim as usize, attention.kv_heads as usize);
        let types = [self.types.keys, self.types.values];
        let [key_bytes, value_bytes] = types.map(|ty| ty.bytes_for(dim));
        let (keys, values) = self.bytes[span.clone()]
            .split_at_mut(span.len() / (key_bytes + value_bytes) * key_bytes);
        let written = if attention.shares_cache { &[] } else { rows };
        for (row, projected) in written.iter().zip(projected.chunks(projected.len() / rows.len())) {
            let new = projected[attention.heads as usize * dim..].chunks(kv_count * dim);
            for ((cache, ty), new) in [&mut *keys, &mut *values].into_iter().zip(types).zip(new) {
                self.rounded.clear();
                ty.quantize(new, &mut self.rounded).expect("a type that the session checked");
                for (head, new) in
                    (row.sequence as usize * kv_count..).zip(self.rounded.chunks(ty.bytes_for(dim)))
                {
                    let slot = head * slots + row.position as usize % slots;
                    cache[slot * new.len()..][..new.len()].copy_from_slice(new);
                }
            }
        }
        let (count, scale) = (attention.heads as usize, attention.scale);
        let (keys, values) =
            (Cached { ty: types[0], bytes: keys }, Cached { ty: types[1], bytes: values });
        Heads { count, kv_count, dim, scale, slots, keys, values }
    }
}
