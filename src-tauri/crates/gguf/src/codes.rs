//! Reads every block type that has a codebook into one common form.

use std::array::from_fn;

use half::f16;

use crate::{Codebook, SUB_BLOCK, TensorType};

/// One block of 256 weights, without loss. A weight is its entry's value, with its sign, times
/// `scale / divisor * (2 * sub_scale + 1)`.
#[derive(Clone, Debug)]
pub struct Codes {
    pub scale: f16,
    pub sub_scales: [u8; 16],
    /// Indices in the codebook. With entries of eight weights, only the first half is used.
    pub entries: [u16; 64],
    /// A bit for each weight, set for minus.
    pub signs: [u32; 8],
}

impl TensorType {
    /// Reads one block of a type that has a codebook, a group of 32 weights at a time.
    #[inline(always)]
    pub fn codes(self, block: &[u8]) -> Codes {
        let block = &block[..self.block_bytes()];
        let byte = |at: usize| u16::from(block[at]);
        let short = |at: usize| u16::from_le_bytes([block[at], block[at + 1]]);
        let word = |at: usize| bytemuck::pod_read_unaligned::<u32>(&block[at..at + 4]);
        let scale = f16::from_bits(short(0));
        let mut codes = Codes { scale, sub_scales: [0; 16], entries: [0; 64], signs: [0; 8] };
        let entries = codes.entries.chunks_exact_mut(32 / self.entry_len());
        let groups = entries.zip(codes.sub_scales.as_chunks_mut().0).zip(&mut codes.signs);
        for (group, ((entries, sub_scales), signs)) in groups.enumerate() {
            (*sub_scales, *signs) = match self {
                Self::IQ1_S => {
                    let rest = short(34 + 2 * group);
                    fill(entries, |i| byte(2 + 4 * group + i) | (rest >> (3 * i) & 7) << 8);
                    ([(rest >> 12 & 7) as u8; 2], u32::from(rest >> 15) * u32::MAX)
                }
                Self::IQ1_M => {
                    let rest = short(32 + 2 * group);
                    fill(entries, |i| byte(4 * group + i) | (rest >> (4 * i) & 7) << 8);
                    let both = (short(48 + group / 2 * 2) >> (group % 2 * 6)) as u8;
                    let signs = from_fn(|i| (rest >> (4 * i + 3) & 1) as u8 * u8::MAX);
                    ([both & 7, both >> 3 & 7], u32::from_le_bytes(signs))
                }
                Self::IQ2_XXS => {
                    fill(entries, |i| byte(2 + 8 * group + i));
                    scale_and_signs(word(6 + 8 * group))
                }
                Self::IQ2_XS => {
                    let both: [u16; 4] = from_fn(|i| short(2 + 8 * group + 2 * i));
                    fill(entries, |i| both[i] & 511);
                    let signs = u32::from_le_bytes(both.map(|both| (both >> 9) as u8));
                    (nibbles(block[66 + group]), with_eighth_signs(signs))
                }
                Self::IQ2_S => {
                    let high = byte(66 + group);
                    fill(entries, |i| byte(2 + 4 * group + i) | (high >> (2 * i) & 3) << 8);
                    (nibbles(block[74 + group]), word(34 + 4 * group))
                }
                Self::IQ3_XXS => {
                    fill(entries, |i| byte(2 + 8 * group + i));
                    scale_and_signs(word(66 + 4 * group))
                }
                Self::IQ3_S => {
                    let high = byte(66 + group);
                    fill(entries, |i| byte(2 + 8 * group + i) | (high >> i & 1) << 8);
                    ([nibbles(block[106 + group / 2])[group % 2]; 2], word(74 + 4 * group))
                }
                _ => unreachable!("{self} has no codebook"),
            };
        }
        if self == Self::IQ1_M {
            // Its scale is spread over the top bits of the four words of sub-scales.
            let parts = (0..4).map(|i| short(48 + 2 * i) >> 12 << (4 * i));
            codes.scale = f16::from_bits(parts.sum());
        }
        codes
    }

    #[inline(always)]
    fn entry_len(self) -> usize {
        self.codebook().expect("a type with a codebook").entry_len
    }
}

impl Codes {
    pub(crate) fn expand(&self, codebook: Codebook, out: &mut [f32]) {
        let Codebook { values, entry_len, divisor, shifted } = codebook;
        let scale = self.scale.to_f32() / f32::from(divisor);
        for (at, weight) in out.iter_mut().enumerate() {
            let entry = usize::from(self.entries[at / entry_len]);
            let value = values[entry * entry_len + at % entry_len];
            let sign = if self.signs[at / 32] >> (at % 32) & 1 == 1 { -1 } else { 1 };
            let step = scale * f32::from(2 * self.sub_scales[at / SUB_BLOCK] + 1);
            *weight = step * f32::from(if shifted { value + sign } else { value * sign });
        }
    }
}

#[inline(always)]
fn fill(entries: &mut [u16], entry: impl Fn(usize) -> u16) {
    entries.iter_mut().enumerate().for_each(|(index, out)| *out = entry(index));
}

#[inline(always)]
fn nibbles(byte: u8) -> [u8; 2] {
    [byte & 15, byte >> 4]
}

/// From four runs of seven signs, under a four-bit scale.
#[inline(always)]
fn scale_and_signs(word: u32) -> ([u8; 2], u32) {
    let halves = word & 0x3fff | word << 2 & 0x3fff_0000;
    let bytes = halves & 0x007f_007f | halves << 1 & 0x7f00_7f00;
    ([(word >> 28) as u8; 2], with_eighth_signs(bytes))
}

/// Each byte holds seven signs. The eighth makes the number of minuses even.
#[inline(always)]
fn with_eighth_signs(sevens: u32) -> u32 {
    let mut parity = sevens ^ sevens << 4;
    parity ^= parity << 2;
    parity ^= parity << 1;
    sevens | parity & 0x8080_8080
}
