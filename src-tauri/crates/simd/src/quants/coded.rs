//! The types with a codebook. Each looks a few blocks up into one form, which stays in the cache
//! for kernels that they all share. `ID` is the type's number.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Level, f32x16, mask8x64, prelude::*, u8x16, u8x64, u32x16};
use headroom_gguf::{Codebook, Codes, TensorType};

use super::fields::{half, unsigned};
use super::formats::{Format, Scales};
use super::{BLOCK, RUN, Staged};
use crate::native::{IntegerDot, prefetch_past};

/// Blocks that are looked up at a time.
const BATCH: usize = 16;
/// Above any codebook's values, and low enough that a quant stays under 128.
const ZERO_POINT: u8 = 64;

/// A block with its entries' values in their place.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Found {
    values: [i8; BLOCK],
    signs: [u32; 8],
    sub_scales: [[u8; 2]; 8],
    scale: [u8; 2],
    shifted: u16,
    /// One over the codebook's divisor.
    factor: f32,
    padding: u64,
}

impl Format for Found {
    /// Only the length of its blocks counts.
    const TYPE: TensorType = TensorType::IQ2_S;
    const ZERO_POINT: f32 = ZERO_POINT as f32;
    const BYTES: usize = size_of::<Self>();
    const STREAMED: bool = false;

    #[inline(always)]
    fn scales<S: Simd>(simd: S, unit: &[u8]) -> Scales<S> {
        let found: &Self = bytemuck::from_bytes(unit);
        let sub_scales = unsigned(u8x16::load_array(simd, bytemuck::cast(found.sub_scales)));
        let odd: f32x16<S> = sub_scales.mul_add(2.0 * found.factor, found.factor);
        (odd * half(simd, &found.scale, 0), None)
    }

    #[inline(always)]
    fn quants<S: Simd>(simd: S, unit: &[u8], run: usize) -> u32x16<S> {
        let found: &Self = bytemuck::from_bytes(unit);
        let values =
            u8x64::from_slice(simd, bytemuck::cast_slice(&found.values[run * RUN..][..RUN]));
        let minus = mask8x64::from_bitmask(simd, bytemuck::cast::<_, [u64; 4]>(found.signs)[run]);
        let quants = if found.shifted == 0 {
            minus.select(u8x64::splat(simd, ZERO_POINT) - values, values + ZERO_POINT)
        } else {
            minus.select(values + (ZERO_POINT - 1), values + (ZERO_POINT + 1))
        };
        quants.bitcast()
    }
}

const fn type_of(id: u32) -> TensorType {
    TensorType::from_id(id).expect("a type's number")
}

/// Returns the bytes of as many of `out` as there are blocks.
fn look_up<'a, const ID: u32>(blocks: &[u8], out: &'a mut [Found]) -> &'a [u8] {
    let ty = const { type_of(ID) };
    let Codebook { values, entry_len, divisor, shifted } = ty.codebook().expect("a codebook");
    let out = &mut out[..blocks.len() / ty.block_bytes()];
    for (block, found) in blocks.chunks_exact(ty.block_bytes()).zip(&mut *out) {
        prefetch_past(block);
        for group in 0..8 {
            let Codes { entries, sub_scales, signs } = ty.codes(block, group);
            for (index, &entry) in entries[..32 / entry_len].iter().enumerate() {
                found.values[32 * group + index * entry_len..][..entry_len]
                    .copy_from_slice(&values[entry as usize * entry_len..][..entry_len]);
            }
            (found.signs[group], found.sub_scales[group]) = (signs, sub_scales);
        }
        found.scale = ty.coded_scale(block).to_le_bytes();
        (found.factor, found.shifted) = (f32::from(divisor).recip(), shifted.into());
    }
    bytemuck::cast_slice(out)
}

pub(super) fn expand<const ID: u32>(level: Level, bytes: &[u8], out: &mut [f32]) {
    let mut found = [Found::zeroed()];
    let blocks = bytes.chunks_exact(const { type_of(ID).block_bytes() });
    for (block, out) in blocks.zip(out.chunks_exact_mut(BLOCK)) {
        super::expand::<Found>(level, look_up::<ID>(block, &mut found), out);
    }
}

pub(super) fn multiply<const ID: u32>(
    level: Level,
    dot: Option<IntegerDot>,
    rows: &[u8],
    token: &[Staged],
    out: &mut [f32],
) {
    let (mut found, mut part) = ([Found::zeroed(); BATCH], [0.0]);
    for (row, out) in rows.chunks_exact(rows.len() / out.len()).zip(out) {
        *out = 0.0;
        let batches = row.chunks(BATCH * const { type_of(ID).block_bytes() });
        for (blocks, token) in batches.zip(token.chunks(BATCH)) {
            let found = look_up::<ID>(blocks, &mut found);
            super::multiply::<Found>(level, dot, found, token, &mut part);
            *out += part[0];
        }
    }
}
