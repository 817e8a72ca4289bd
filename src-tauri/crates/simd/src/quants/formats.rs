//! One small decoder for each quantised type.

use fearless_simd::{f32x16, i8x16, mask8x64, prelude::*, u8x16, u8x64, u32x16};
use headroom_gguf::{IQ4_LEVELS, TensorType};

use super::fields::*;
use super::{RUN, float};

/// A decoder reads a unit: a block of 256 weights, or two smaller blocks. A weight is
/// `step * (quant - zero point) - floor`.
pub(super) trait Format {
    const TYPE: TensorType;
    const ZERO_POINT: f32 = Self::TYPE.zero_point() as f32;
    const RUNS: usize = if Self::TYPE.block_len() > RUN { 4 } else { 1 };
    const BYTES: usize = Self::TYPE.bytes_for(Self::RUNS * RUN);
    /// Whether the units come from memory, and not from the cache.
    const STREAMED: bool = true;

    /// The step of each sixteenth of the unit, and its floor if the type has any.
    #[inline(always)]
    fn scales<S: Simd>(simd: S, unit: &[u8]) -> Scales<S> {
        (two_halves(simd, unit, [0, Self::BYTES / 2]), None)
    }

    /// The 64 quants of one run, in order.
    fn quants<S: Simd>(simd: S, unit: &[u8], run: usize) -> u32x16<S>;
}

pub(super) type Scales<S> = (f32x16<S>, Option<f32x16<S>>);

pub(super) struct Q8_0;
pub(super) struct Q1_0;
pub(super) struct Q4_0;
pub(super) struct Q4_1;
pub(super) struct Q5_0;
pub(super) struct Q5_1;
pub(super) struct Q2K;
pub(super) struct Q3K;
pub(super) struct Q4K;
pub(super) struct Q5K;
pub(super) struct Q6K;
pub(super) struct IQ4Nl;
pub(super) struct IQ4Xs;

impl Format for Q8_0 {
    const TYPE: TensorType = TensorType::Q8_0;
    const ZERO_POINT: f32 = 128.0;

    #[inline(always)]
    fn quants<S: Simd>(simd: S, unit: &[u8], _: usize) -> u32x16<S> {
        words(simd, &unit[2..]).combine(words(simd, &unit[36..])) ^ bytes(128)
    }
}

impl Format for Q1_0 {
    const TYPE: TensorType = TensorType::Q1_0;
    const ZERO_POINT: f32 = 1.0;

    #[inline(always)]
    fn quants<S: Simd>(simd: S, unit: &[u8], run: usize) -> u32x16<S> {
        let bits = bytemuck::pod_read_unaligned(&unit[2 + run / 2 * 18 + run % 2 * 8..][..8]);
        let (zero, two) = (u8x64::splat(simd, 0), u8x64::splat(simd, 2));
        mask8x64::from_bitmask(simd, bits).select(two, zero).bitcast()
    }
}

impl Format for Q4_0 {
    const TYPE: TensorType = TensorType::Q4_0;

    #[inline(always)]
    fn quants<S: Simd>(simd: S, unit: &[u8], _: usize) -> u32x16<S> {
        nibbles(simd, &unit[2..], &unit[20..])
    }
}

impl Format for Q4_1 {
    const TYPE: TensorType = TensorType::Q4_1;

    #[inline(always)]
    fn scales<S: Simd>(simd: S, unit: &[u8]) -> Scales<S> {
        steps_and_bases(simd, unit, 20)
    }

    #[inline(always)]
    fn quants<S: Simd>(simd: S, unit: &[u8], _: usize) -> u32x16<S> {
        nibbles(simd, &unit[4..], &unit[24..])
    }
}

impl Format for Q5_0 {
    const TYPE: TensorType = TensorType::Q5_0;

    #[inline(always)]
    fn quants<S: Simd>(simd: S, unit: &[u8], _: usize) -> u32x16<S> {
        five_bits(simd, &unit[2..], &unit[24..])
    }
}

impl Format for Q5_1 {
    const TYPE: TensorType = TensorType::Q5_1;

    #[inline(always)]
    fn scales<S: Simd>(simd: S, unit: &[u8]) -> Scales<S> {
        steps_and_bases(simd, unit, 24)
    }

    #[inline(always)]
    fn quants<S: Simd>(simd: S, unit: &[u8], _: usize) -> u32x16<S> {
        five_bits(simd, &unit[4..], &unit[28..])
    }
}

impl Format for Q2K {
    const TYPE: TensorType = TensorType::Q2_K;

    #[inline(always)]
    fn scales<S: Simd>(simd: S, unit: &[u8]) -> Scales<S> {
        let both = u8x16::from_slice(simd, &unit[..16]);
        let floors = unsigned(both >> 4) * half(simd, unit, 82);
        (unsigned(both & 15) * half(simd, unit, 80), Some(floors))
    }

    #[inline(always)]
    fn quants<S: Simd>(simd: S, unit: &[u8], run: usize) -> u32x16<S> {
        field::<S, 2>(simd, &unit[16..], run, 0)
    }
}

impl Format for Q3K {
    const TYPE: TensorType = TensorType::Q3_K;

    #[inline(always)]
    fn scales<S: Simd>(simd: S, unit: &[u8]) -> Scales<S> {
        let part = |at: usize| {
            let (low, high) =
                (word(unit, 96 + at % 2 * 4) >> (at / 2 * 4), word(unit, 104) >> (2 * at));
            low & bytes(15) | (high & bytes(3)) << 4
        };
        let biased = u8x16::load_array(simd, bytemuck::cast([part(0), part(1), part(2), part(3)]));
        ((unsigned(biased) - 32.0) * half(simd, unit, 108), None)
    }

    #[inline(always)]
    fn quants<S: Simd>(simd: S, unit: &[u8], run: usize) -> u32x16<S> {
        field::<S, 2>(simd, &unit[32..], run, 0) | field::<S, 1>(simd, unit, run, 2)
    }
}

impl Format for Q4K {
    const TYPE: TensorType = TensorType::Q4_K;

    #[inline(always)]
    fn scales<S: Simd>(simd: S, unit: &[u8]) -> Scales<S> {
        // Twelve bytes hold eight 6-bit steps and eight 6-bit floors, each for 32 weights.
        let (steps, floors, rest) = (word(unit, 4), word(unit, 8), word(unit, 12));
        let later = |low: u32, high: u32| low & bytes(15) | high >> 2 & bytes(48);
        let all =
            [steps & bytes(63), later(rest, steps), floors & bytes(63), later(rest >> 4, floors)];
        let all =
            unsigned(u8x16::load_array(simd, bytemuck::cast(all))) * two_halves(simd, unit, [0, 2]);
        (all.zip_low(all), Some(all.zip_high(all)))
    }

    #[inline(always)]
    fn quants<S: Simd>(simd: S, unit: &[u8], run: usize) -> u32x16<S> {
        field::<S, 4>(simd, &unit[16..], run, 0)
    }
}

impl Format for Q5K {
    const TYPE: TensorType = TensorType::Q5_K;

    #[inline(always)]
    fn scales<S: Simd>(simd: S, unit: &[u8]) -> Scales<S> {
        Q4K::scales(simd, unit)
    }

    #[inline(always)]
    fn quants<S: Simd>(simd: S, unit: &[u8], run: usize) -> u32x16<S> {
        field::<S, 4>(simd, &unit[48..], run, 0) | field::<S, 1>(simd, &unit[16..], run, 4)
    }
}

impl Format for Q6K {
    const TYPE: TensorType = TensorType::Q6_K;

    #[inline(always)]
    fn scales<S: Simd>(simd: S, unit: &[u8]) -> Scales<S> {
        let (low, high) = u8x16::from_slice(simd, &unit[192..208]).bitcast::<i8x16<S>>().widen();
        let (low, high) = low.combine(high).widen();
        (f32x16::float_from(low.combine(high)) * half(simd, unit, 208), None)
    }

    #[inline(always)]
    fn quants<S: Simd>(simd: S, unit: &[u8], run: usize) -> u32x16<S> {
        let low: u32x16<S> = u8x64::from_slice(simd, &unit[run / 2 * 64..][..64]).bitcast();
        low >> (run as u32 % 2 * 4) & bytes(15) | field::<S, 2>(simd, &unit[128..], run, 4)
    }
}

impl Format for IQ4Nl {
    const TYPE: TensorType = TensorType::IQ4_NL;
    const ZERO_POINT: f32 = 128.0;

    #[inline(always)]
    fn quants<S: Simd>(simd: S, unit: &[u8], run: usize) -> u32x16<S> {
        levels(simd, Q4_0::quants(simd, unit, run))
    }
}

impl Format for IQ4Xs {
    const TYPE: TensorType = TensorType::IQ4_XS;
    const ZERO_POINT: f32 = 128.0;

    #[inline(always)]
    fn scales<S: Simd>(simd: S, unit: &[u8]) -> Scales<S> {
        let own = u32x16::load_array(simd, [0, 0, 2, 2, 4, 4, 6, 6, 8, 8, 10, 10, 12, 12, 14, 14]);
        let low = u32x16::splat(simd, word(unit, 4)) >> (own + own) & 15;
        let high = u32x16::splat(simd, word(unit, 0) >> 12) >> own & 48;
        ((float(low | high) - 32.0) * half(simd, unit, 0), None)
    }

    #[inline(always)]
    fn quants<S: Simd>(simd: S, unit: &[u8], run: usize) -> u32x16<S> {
        levels(simd, nibbles(simd, &unit[8 + 32 * run..], &unit[24 + 32 * run..]))
    }
}

/// For two blocks that each start with a step and the weight that quant 0 stands for.
#[inline(always)]
fn steps_and_bases<S: Simd>(simd: S, unit: &[u8], second: usize) -> Scales<S> {
    (two_halves(simd, unit, [0, second]), Some(-two_halves(simd, unit, [2, second + 2])))
}

/// The level that each quant stands for, plus 128.
#[inline(always)]
fn levels<S: Simd>(simd: S, quants: u32x16<S>) -> u32x16<S> {
    let table = u32x16::load_array(simd, bytemuck::cast([IQ4_LEVELS; 4]));
    table.swizzle_dyn_within_blocks(quants.bitcast::<u8x64<S>>()) ^ bytes(128)
}
