//! Reads the kinds of field that blocks are made of. Bytes are handled four to a lane.

use fearless_simd::{f32x16, i32x16, mask8x64, prelude::*, u8x16, u8x32, u8x64, u32x8, u32x16};

use crate::native::widen_halves;

pub(super) const fn bytes(byte: u8) -> u32 {
    u32::from_le_bytes([byte; 4])
}

#[inline(always)]
pub(super) fn word(unit: &[u8], at: usize) -> u32 {
    bytemuck::pod_read_unaligned(&unit[at..at + 4])
}

#[inline(always)]
pub(super) fn words<S: Simd>(simd: S, packed: &[u8]) -> u32x8<S> {
    u8x32::from_slice(simd, &packed[..32]).bitcast()
}

#[inline(always)]
pub(super) fn half<S: Simd>(simd: S, unit: &[u8], at: usize) -> f32x16<S> {
    two_halves(simd, unit, [at; 2])
}

/// Two f16 values, in eight lanes each.
#[inline(always)]
pub(super) fn two_halves<S: Simd>(simd: S, unit: &[u8], [first, second]: [usize; 2]) -> f32x16<S> {
    let bits = |at: usize| u16::from_le_bytes([unit[at], unit[at + 1]]);
    widen_halves(simd, bytemuck::cast([[bits(first); 8], [bits(second); 8]]))
}

#[inline(always)]
pub(super) fn unsigned<S: Simd>(values: u8x16<S>) -> f32x16<S> {
    let (low, high) = values.widen();
    let (low, high) = low.combine(high).widen();
    f32x16::float_from(low.combine(high).bitcast::<i32x16<S>>())
}

/// The low and then the high nibbles of 16 bytes, for each of two blocks.
#[inline(always)]
pub(super) fn nibbles<S: Simd>(simd: S, first: &[u8], second: &[u8]) -> u32x16<S> {
    let (first, second) =
        (u8x16::from_slice(simd, &first[..16]), u8x16::from_slice(simd, &second[..16]));
    let doubled: u32x16<S> = first.combine(first).combine(second.combine(second)).bitcast();
    doubled >> u32x16::load_array(simd, bytemuck::cast([[0u32; 4], [4; 4], [0; 4], [4; 4]]))
        & bytes(15)
}

/// A word of fifth bits and then the nibbles, for each of two blocks.
#[inline(always)]
pub(super) fn five_bits<S: Simd>(simd: S, first: &[u8], second: &[u8]) -> u32x16<S> {
    let fifth_bits = u64::from(word(first, 0)) | u64::from(word(second, 0)) << 32;
    let low: u8x64<S> = nibbles(simd, &first[4..], &second[4..]).bitcast();
    mask8x64::from_bitmask(simd, fifth_bits).select(low + 16, low).bitcast()
}

/// A run's `BITS`-wide field, moved to bit `to`. Each 32 bytes hold 32 values in their lowest
/// bits, the next 32 above those, and so on.
#[inline(always)]
pub(super) fn field<S: Simd, const BITS: u32>(
    simd: S,
    packed: &[u8],
    run: usize,
    to: u32,
) -> u32x16<S> {
    let bit = 2 * run as u32 * BITS;
    let (packed, from) = (words(simd, &packed[bit as usize / 8 * 32..]), bit % 8);
    let shifts = |by: fn(u32, u32) -> u32| {
        u32x16::load_array(simd, bytemuck::cast([[by(from, to); 8], [by(from + BITS, to); 8]]))
    };
    let (down, up) = (shifts(u32::saturating_sub), shifts(|from, to| to.saturating_sub(from)));
    (packed.combine(packed) >> down << up) & bytes(((1 << BITS) - 1) << to)
}
