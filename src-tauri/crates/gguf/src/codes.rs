//! Reads every block type that has a codebook into one common form.

use half::f16;

use crate::{Codebook, SUB_BLOCK, TensorType};

/// Weights in a group, of which a block has eight.
const GROUP: usize = 32;

/// One group, without loss. A weight is its entry's value, with its sign, times
/// `block's scale / divisor * (2 * sub_scale + 1)`.
#[derive(Clone, Copy, Debug)]
pub struct Codes {
    /// Indices in the codebook. With entries of eight weights, the last four are 0.
    pub entries: [u32; 8],
    pub sub_scales: [u8; 2],
    /// A bit for each weight, set for minus.
    pub signs: u32,
}

impl TensorType {
    /// Reads one group of a block, for a type that has a codebook.
    #[inline(always)]
    pub fn codes(self, block: &[u8], group: usize) -> Codes {
        let byte = |at: usize| u32::from(block[at]);
        let (entries, (sub_scales, signs)) = match self {
            Self::IQ1_S => {
                let rest = short(block, 34 + 2 * group);
                let sub_scales = [(rest >> 12 & 7) as u8; 2];
                (
                    entries(&block[2 + 4 * group..][..4], rest, 3),
                    (sub_scales, (rest >> 15) * u32::MAX),
                )
            }
            Self::IQ1_M => {
                let rest = short(block, 32 + 2 * group);
                let both = (short(block, 48 + group / 2 * 2) >> (group % 2 * 6)) as u8;
                let signs = (in_bytes(rest, 4) >> 3 & 0x0101_0101) * 255;
                (
                    entries(&block[4 * group..][..4], rest & 0x7777, 4),
                    ([both & 7, both >> 3 & 7], signs),
                )
            }
            Self::IQ2_XXS => (
                entries(&block[2 + 8 * group..][..4], 0, 0),
                scale_and_signs(word(block, 6 + 8 * group)),
            ),
            Self::IQ2_XS => {
                let both = |i: usize| short(block, 2 + 8 * group + 2 * i);
                let (a, b, c, d) = (both(0), both(1), both(2), both(3));
                let signs = with_eighth_signs(a >> 9 | b >> 9 << 8 | c >> 9 << 16 | d >> 9 << 24);
                (
                    [a & 511, b & 511, c & 511, d & 511, 0, 0, 0, 0],
                    (nibbles(block[66 + group]), signs),
                )
            }
            Self::IQ2_S => {
                let entries = entries(&block[2 + 4 * group..][..4], byte(66 + group), 2);
                (entries, (nibbles(block[74 + group]), word(block, 34 + 4 * group)))
            }
            Self::IQ3_XXS => (
                entries(&block[2 + 8 * group..][..8], 0, 0),
                scale_and_signs(word(block, 66 + 4 * group)),
            ),
            Self::IQ3_S => {
                let sub_scales = [block[106 + group / 2] >> (group % 2 * 4) & 15; 2];
                (
                    entries(&block[2 + 8 * group..][..8], byte(66 + group), 1),
                    (sub_scales, word(block, 74 + 4 * group)),
                )
            }
            _ => unreachable!("{self} has no codebook"),
        };
        Codes { entries, sub_scales, signs }
    }

    /// The scale of a block, for a type that has a codebook.
    #[inline(always)]
    pub fn coded_scale(self, block: &[u8]) -> f16 {
        let top = |at: usize| short(block, at) >> 12;
        f16::from_bits(match self {
            // Spread over the top bits of its four words of sub-scales.
            Self::IQ1_M => top(48) | top(50) << 4 | top(52) << 8 | top(54) << 12,
            _ => short(block, 0),
        } as u16)
    }

    pub(crate) fn expand_codes(self, codebook: Codebook, block: &[u8], out: &mut [f32]) {
        let Codebook { values, entry_len, divisor, shifted } = codebook;
        let scale = self.coded_scale(block).to_f32() / f32::from(divisor);
        for (group, weights) in out.chunks_exact_mut(GROUP).enumerate() {
            let Codes { entries, sub_scales, signs } = self.codes(block, group);
            for (at, weight) in weights.iter_mut().enumerate() {
                let value = values[entries[at / entry_len] as usize * entry_len + at % entry_len];
                let sign = if signs >> at & 1 == 1 { -1 } else { 1 };
                let step = scale * f32::from(2 * sub_scales[at / SUB_BLOCK] + 1);
                *weight = step * f32::from(if shifted { value + sign } else { value * sign });
            }
        }
    }
}

/// Indices from their low bytes, and from a field of `high` that is `bits` wide for each.
#[inline(always)]
fn entries(low: &[u8], high: u32, bits: usize) -> [u32; 8] {
    let mut entries = [0; 8];
    for (index, &low) in low.iter().enumerate() {
        entries[index] = u32::from(low) | (high >> (bits * index) & ((1 << bits) - 1)) << 8;
    }
    entries
}

#[inline(always)]
fn short(block: &[u8], at: usize) -> u32 {
    u16::from_le_bytes([block[at], block[at + 1]]).into()
}

#[inline(always)]
fn word(block: &[u8], at: usize) -> u32 {
    short(block, at) | short(block, at + 2) << 16
}

/// Gives a byte to each of the lowest four fields of `bits` bits.
#[inline(always)]
fn in_bytes(fields: u32, bits: u32) -> u32 {
    let (pair, field) = ((1 << (2 * bits)) - 1, 0x0001_0001 * ((1 << bits) - 1));
    let halves = fields & pair | (fields >> (2 * bits) & pair) << 16;
    halves & field | (halves >> bits & field) << 8
}

#[inline(always)]
fn nibbles(byte: u8) -> [u8; 2] {
    [byte & 15, byte >> 4]
}

/// From four runs of seven signs, under a four-bit scale.
#[inline(always)]
fn scale_and_signs(word: u32) -> ([u8; 2], u32) {
    ([(word >> 28) as u8; 2], with_eighth_signs(in_bytes(word, 7)))
}

/// Each byte holds seven signs. The eighth makes the number of minuses even.
#[inline(always)]
fn with_eighth_signs(sevens: u32) -> u32 {
    let mut parity = sevens ^ sevens << 4;
    parity ^= parity << 2;
    parity ^= parity << 1;
    sevens | parity & 0x8080_8080
}
