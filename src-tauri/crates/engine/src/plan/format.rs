//! How weights lie on the GPU: losslessly, in aligned planes, a unit of 32 weights at a time.
//!
//! A plane holds one field of every unit of a segment, so that neighbouring threads read
//! neighbouring 16-byte words. `weights.wgsl` reads this layout, and `gpu/repack.rs` writes it.

use headroom_gguf::{Codebook, TensorType};
use serde::Serialize;

/// Weights in a unit.
pub const UNIT: u32 = 32;
/// Units that share block scales.
pub const BLOCK_UNITS: u64 = 8;
/// Makes a shifted codebook's quants, which run from -9 to 9, unsigned.
const SHIFTED_ZERO: i8 = 9;

/// A quant's bits are, from the lowest: the wide field, the two-bit field and the one-bit field.
/// With a codebook there are no quants, and the one-bit field holds signs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Format {
    /// 0, 4 or 8, or the size of a float.
    pub wide_bits: u32,
    pub two_bits: bool,
    pub one_bit: bool,
    pub zero_point: i8,
    /// `None` for floats.
    pub scales: Option<Scales>,
    pub brain_float: bool,
    /// Whether a quant stands for a level, which a table gives for two quants at a time.
    pub levels: bool,
    pub codebook: Option<Lookup>,
}

/// How a unit finds its weights in a codebook. One plane holds the low byte of each index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Lookup {
    /// The entries that make a unit.
    pub entries: u32,
    /// Of each index, above its low byte.
    pub high_bits: u32,
    pub divisor: u8,
    /// Whether each entry moves up or down by 1. The top four of the unit's 16 high bits say which.
    pub shifted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum Scales {
    /// A half for each unit.
    Half,
    /// A scale and a minimum for each unit, as halves.
    HalfPair,
    /// A half for four units, whose weights are plus or minus that.
    Magnitude,
    /// For each block, a half and a six-bit scale for each unit.
    SixBit,
    /// For each block, two halves and a six-bit scale and minimum for each unit.
    SixBitMins,
    /// For each block, a half and two six-bit scales for each unit.
    SixBitHalves,
    /// A half for each block, and two signed bytes for each unit.
    Bytes,
    /// Two halves for each block, and two four-bit scales and minimums for each unit.
    Nibbles,
    /// A half for each block, and for each unit a nibble that picks an odd multiple of it.
    Odd,
    /// The same with two nibbles for each unit.
    OddHalves,
    /// The same with three bits, in place of all but the last of the unit's shifts.
    OddInShifts,
}

/// One field of every unit of a segment. Planes follow each other, each a multiple of 16 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Plane {
    pub name: &'static str,
    pub bytes: u64,
    /// What a kernel reads of it at a time.
    pub load_bytes: u32,
    /// What eight units take of it. It is 0 for a table, which is last, and which all units share.
    #[serde(skip)]
    pub block_bytes: u64,
}

impl Lookup {
    pub const fn unit_high_bits(&self) -> u32 {
        self.entries * (self.high_bits + self.shifted as u32)
    }
}

impl Format {
    pub const fn of(ty: TensorType) -> Self {
        use TensorType::*;
        let (wide_bits, two_bits, one_bit, scales) = match ty {
            F32 => (32, false, false, None),
            F16 | BF16 => (16, false, false, None),
            Q8_0 => (8, false, false, Some(Scales::Half)),
            Q1_0 => (0, false, true, Some(Scales::Magnitude)),
            Q4_0 | IQ4_NL => (4, false, false, Some(Scales::Half)),
            Q4_1 => (4, false, false, Some(Scales::HalfPair)),
            Q5_0 => (4, false, true, Some(Scales::Half)),
            Q5_1 => (4, false, true, Some(Scales::HalfPair)),
            Q2_K => (0, true, false, Some(Scales::Nibbles)),
            Q3_K => (0, true, true, Some(Scales::SixBitHalves)),
            Q4_K => (4, false, false, Some(Scales::SixBitMins)),
            Q5_K => (4, false, true, Some(Scales::SixBitMins)),
            Q6_K => (4, true, false, Some(Scales::Bytes)),
            IQ1_S => (0, false, false, Some(Scales::OddInShifts)),
            IQ1_M => (0, false, false, Some(Scales::OddHalves)),
            IQ2_XS | IQ2_S => (0, false, true, Some(Scales::OddHalves)),
            IQ2_XXS | IQ3_XXS | IQ3_S => (0, false, true, Some(Scales::Odd)),
            IQ4_XS => (4, false, false, Some(Scales::SixBit)),
        };
        let codebook = match ty.codebook() {
            Some(Codebook { values, entry_len, divisor, shifted }) => {
                let high_bits = (values.len() / entry_len).ilog2() - 8;
                Some(Lookup { entries: UNIT / entry_len as u32, high_bits, divisor, shifted })
            }
            None => None,
        };
        let zero_point = match codebook {
            Some(Lookup { shifted: true, .. }) => SHIFTED_ZERO,
            _ => ty.zero_point(),
        };
        let (brain_float, levels) = (matches!(ty, BF16), ty.has_levels());
        Self { wide_bits, two_bits, one_bit, zero_point, scales, brain_float, levels, codebook }
    }

    /// The planes of a segment of `units` units.
    pub fn planes(&self, units: u64) -> impl Iterator<Item = Plane> + use<> {
        const WIDE: [&str; 8] =
            ["wide0", "wide1", "wide2", "wide3", "wide4", "wide5", "wide6", "wide7"];
        let (unit_scale_bits, block_scale_bytes) = match self.scales {
            None => (0, 0),
            Some(Scales::Half) => (16, 0),
            Some(Scales::HalfPair) => (32, 0),
            Some(Scales::Magnitude) => (0, 4),
            Some(Scales::SixBit) => (0, 8),
            Some(Scales::SixBitMins | Scales::SixBitHalves) => (0, 16),
            Some(Scales::Bytes) => (16, 2),
            Some(Scales::Nibbles) => (16, 4),
            Some(Scales::Odd) => (4, 2),
            Some(Scales::OddHalves) => (8, 2),
            Some(Scales::OddInShifts) => (0, 2),
        };
        let wide = WIDE.into_iter().take(self.wide_bits as usize / 4).map(|name| (name, 128));
        let narrow = [
            ("two_bits", 64 * u32::from(self.two_bits)),
            ("one_bit", 32 * u32::from(self.one_bit)),
            ("entries", self.codebook.map_or(0, |lookup| 8 * lookup.entries)),
            ("high_bits", self.codebook.map_or(0, |lookup| lookup.unit_high_bits())),
            ("unit_scales", unit_scale_bits),
        ];
        // Eight units take as many bytes as one takes bits.
        let per_unit = wide.chain(narrow).map(|(name, bits)| (name, bits / 8, bits));
        let fields = per_unit.chain([("block_scales", block_scale_bytes, block_scale_bytes)]);
        let planes = fields.map(move |(name, bytes, block_bytes)| {
            let block_bytes = u64::from(block_bytes);
            let total = (units.div_ceil(BLOCK_UNITS) * block_bytes).next_multiple_of(16);
            Plane { name, bytes: total, load_bytes: bytes.max(4), block_bytes }
        });
        planes.filter(|plane| plane.block_bytes > 0).chain(self.table())
    }

    /// Each segment has a copy of its table, which then needs no binding or workgroup memory.
    fn table(&self) -> Option<Plane> {
        let (load_bytes, entries) = match self.codebook {
            // A shifted value takes a nibble, and any other a byte.
            Some(Lookup { entries, high_bits, shifted, .. }) => {
                ((UNIT / entries) >> u32::from(shifted), 256 << high_bits)
            }
            None => self.levels.then_some((4, 256))?,
        };
        let bytes = u64::from(load_bytes * entries);
        Some(Plane { name: "table", bytes, load_bytes, block_bytes: 0 })
    }

    pub fn bytes(&self, units: u64) -> u64 {
        self.planes(units).map(|plane| plane.bytes).sum()
    }

    /// How often a unit's decoder reads its table.
    pub fn lookups(&self) -> u32 {
        self.codebook.map_or(UNIT / 2 * u32::from(self.levels), |lookup| lookup.entries)
    }

    /// The 32-bit registers that a loaded unit takes.
    pub fn registers(&self) -> u32 {
        self.planes(0).map(|plane| plane.load_bytes / 4).sum()
    }
}
