//! Reads every block type that has a quant for each weight into one common form.

use half::{bf16, f16};

use crate::{IQ4_LEVELS, TensorType};

/// Weights that share one sub-scale and one sub-minimum.
pub const SUB_BLOCK: usize = 16;

/// One block, without loss. Weight `i`, in sub-block `s = i / SUB_BLOCK`, is
/// `scale * sub_scales[s] * (quants[i] - zero_point) - min * sub_mins[s]`. In a type with
/// levels, the quant's level takes its place.
#[derive(Clone, Debug)]
pub struct Unpacked {
    pub scale: f16,
    pub min: f16,
    pub sub_scales: [i8; 16],
    pub sub_mins: [u8; 16],
    pub quants: [i8; 256],
}

impl Default for Unpacked {
    fn default() -> Self {
        Self {
            scale: f16::ZERO,
            min: f16::ZERO,
            sub_scales: [1; 16],
            sub_mins: [0; 16],
            quants: [0; 256],
        }
    }
}

impl TensorType {
    /// The quant that stands for zero.
    pub const fn zero_point(self) -> i8 {
        match self {
            Self::Q3_K => 4,
            Self::Q4_0 => 8,
            Self::Q5_0 => 16,
            Self::Q6_K => 32,
            _ => 0,
        }
    }

    /// Reads one block of a type with no codebook. Fields that the type lacks are left as they are.
    #[inline(always)]
    pub fn unpack(self, block: &[u8], out: &mut Unpacked) {
        let half_at = |at: usize| f16::from_le_bytes([block[at], block[at + 1]]);
        let quants = &mut out.quants[..self.block_len()];
        quants.fill(0);
        match self {
            Self::Q1_0 => {
                // Plus or minus the scale.
                (out.scale, out.min) = (half_at(0), half_at(0));
                (out.sub_scales, out.sub_mins) = ([2; 16], [1; 16]);
                add_field::<1, 1>(&block[2..18], 0, quants);
            }
            Self::Q8_0 => {
                out.scale = half_at(0);
                add_field::<8, 32>(&block[2..34], 0, quants);
            }
            Self::Q4_0 | Self::IQ4_NL => {
                out.scale = half_at(0);
                add_field::<4, 16>(&block[2..18], 0, quants);
            }
            Self::Q5_0 => {
                out.scale = half_at(0);
                add_field::<1, 1>(&block[2..6], 4, quants);
                add_field::<4, 16>(&block[6..22], 0, quants);
            }
            Self::Q4_1 | Self::Q5_1 => {
                (out.scale, out.min, out.sub_mins) = (half_at(0), -half_at(2), [1; 16]);
                if self == Self::Q5_1 {
                    add_field::<1, 1>(&block[4..8], 4, quants);
                }
                add_field::<4, 16>(&block[block.len() - 16..], 0, quants);
            }
            Self::Q2_K => {
                (out.scale, out.min) = (half_at(80), half_at(82));
                out.sub_scales = std::array::from_fn(|s| (block[s] & 15) as i8);
                out.sub_mins = std::array::from_fn(|s| block[s] >> 4);
                add_field::<2, 32>(&block[16..80], 0, quants);
            }
            Self::Q3_K => {
                out.scale = half_at(108);
                add_field::<1, 32>(&block[..32], 2, quants);
                add_field::<2, 32>(&block[32..96], 0, quants);
                let mut biased = [0; 16];
                add_field::<4, 8>(&block[96..104], 0, &mut biased);
                add_field::<2, 4>(&block[104..108], 4, &mut biased);
                out.sub_scales = biased.map(|scale| scale - 32);
            }
            Self::Q4_K | Self::Q5_K => {
                (out.scale, out.min) = (half_at(0), half_at(2));
                if self == Self::Q5_K {
                    add_field::<1, 32>(&block[16..48], 4, quants);
                }
                add_field::<4, 32>(&block[block.len() - 128..], 0, quants);
                for pair in 0..8 {
                    let (scale, min) = six_bit_pair(&block[4..16], pair);
                    out.sub_scales[2 * pair..][..2].fill(scale as i8);
                    out.sub_mins[2 * pair..][..2].fill(min);
                }
            }
            Self::Q6_K => {
                out.scale = half_at(208);
                add_field::<4, 64>(&block[..128], 0, quants);
                add_field::<2, 32>(&block[128..192], 4, quants);
                out.sub_scales = std::array::from_fn(|s| block[192 + s] as i8);
            }
            Self::IQ4_XS => {
                out.scale = half_at(0);
                add_field::<4, 16>(&block[8..136], 0, quants);
                let mut biased = [0; 8];
                add_field::<2, 1>(&block[2..4], 4, &mut biased);
                add_field::<4, 1>(&block[4..8], 0, &mut biased);
                out.sub_scales = std::array::from_fn(|s| biased[s / 2] - 32);
            }
            _ => unreachable!("{self} has no quants"),
        }
    }

    /// Expands whole blocks to `out.len()` values.
    pub fn dequantize(self, bytes: &[u8], out: &mut [f32]) {
        assert_eq!(bytes.len(), self.bytes_for(out.len()), "{self} data of the wrong length");
        match self {
            Self::F32 => convert(bytes, out, f32::from_le_bytes),
            Self::F16 => convert(bytes, out, |half| f16::from_le_bytes(half).to_f32()),
            Self::BF16 => convert(bytes, out, |half| bf16::from_le_bytes(half).to_f32()),
            _ => {
                let mut unpacked = Unpacked::default();
                let blocks = bytes.chunks_exact(self.block_bytes());
                for (block, values) in blocks.zip(out.chunks_exact_mut(self.block_len())) {
                    if let Some(codebook) = self.codebook() {
                        self.expand_codes(codebook, block, values);
                    } else {
                        self.unpack(block, &mut unpacked);
                        unpacked.expand(self, values);
                    }
                }
            }
        }
    }
}

impl Unpacked {
    fn expand(&mut self, ty: TensorType, out: &mut [f32]) {
        let zero_point = ty.zero_point();
        if ty.has_levels() {
            self.quants[..out.len()].iter_mut().for_each(|q| *q = IQ4_LEVELS[*q as usize]);
        }
        let (scale, min) = (self.scale.to_f32(), self.min.to_f32());
        for (s, values) in out.chunks_exact_mut(SUB_BLOCK).enumerate() {
            let step = scale * f32::from(self.sub_scales[s]);
            let floor = min * f32::from(self.sub_mins[s]);
            for (value, quant) in values.iter_mut().zip(&self.quants[s * SUB_BLOCK..]) {
                *value = step * f32::from(quant - zero_point) - floor;
            }
        }
    }
}

fn convert<const N: usize>(bytes: &[u8], out: &mut [f32], read: impl Fn([u8; N]) -> f32) {
    for (value, stored) in out.iter_mut().zip(bytes.as_chunks().0) {
        *value = read(*stored);
    }
}

/// Ors a `BITS`-wide field into `values` at bit `at`. Every type packs its fields alike: a run of
/// `RUN` bytes holds `RUN` consecutive values in its lowest bits, the next `RUN` above them, and so on.
#[inline(always)]
fn add_field<const BITS: usize, const RUN: usize>(packed: &[u8], at: u32, values: &mut [i8]) {
    let mask = u8::MAX >> (8 - BITS);
    for (run, values) in packed.as_chunks::<RUN>().0.iter().zip(values.chunks_mut(RUN * 8 / BITS)) {
        for (layer, values) in values.as_chunks_mut::<RUN>().0.iter_mut().enumerate() {
            for (value, byte) in values.iter_mut().zip(run) {
                *value |= (((byte >> (layer * BITS)) & mask) << at) as i8;
            }
        }
    }
}

/// Scale and minimum number `index` of the eight that Q4_K and Q5_K pack in 12 bytes.
#[inline(always)]
fn six_bit_pair(packed: &[u8], index: usize) -> (u8, u8) {
    if index < 4 {
        return (packed[index] & 63, packed[index + 4] & 63);
    }
    let low = packed[index + 4];
    ((low & 15) | (packed[index - 4] >> 6) << 4, (low >> 4) | (packed[index] >> 6) << 4)
}
