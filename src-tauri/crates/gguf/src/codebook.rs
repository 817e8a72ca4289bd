//! The tables that the IQ types index. `codebooks/README.md` gives their origin and licence.

use crate::TensorType;

/// The runs of weights that a type chooses among.
#[derive(Clone, Copy, Debug)]
pub struct Codebook {
    /// The entries, end to end.
    pub values: &'static [i8],
    /// The weights in an entry: 4 or 8.
    pub entry_len: usize,
    /// What a block's scale is divided by, so that the values can be whole numbers.
    pub divisor: u8,
    /// Whether a weight is its value plus or minus 1, rather than plus or minus its value.
    pub shifted: bool,
}

/// The values of a file of entries in which each digit picks one of `levels`.
const fn read<const LEN: usize>(mut text: &[u8], levels: &[i8]) -> [i8; LEN] {
    let (mut values, mut filled) = ([0; LEN], 0);
    while let [character, rest @ ..] = text {
        if character.is_ascii_digit() {
            values[filled] = levels[(*character - b'0') as usize];
            filled += 1;
        }
        text = rest;
    }
    assert!(filled == LEN, "a codebook is too short");
    values
}

const IQ2_LEVELS: &[i8] = &[8, 25, 43];
static IQ1: [i8; 2048 * 8] = read(include_bytes!("../codebooks/iq1.txt"), &[-8, 0, 8]);
static IQ2_XXS: [i8; 256 * 8] = read(include_bytes!("../codebooks/iq2_xxs.txt"), IQ2_LEVELS);
static IQ2_XS: [i8; 512 * 8] = read(include_bytes!("../codebooks/iq2_xs.txt"), IQ2_LEVELS);
static IQ2_S: [i8; 1024 * 8] = read(include_bytes!("../codebooks/iq2_s.txt"), IQ2_LEVELS);
static IQ3_XXS: [i8; 256 * 4] =
    read(include_bytes!("../codebooks/iq3_xxs.txt"), &[4, 12, 20, 28, 36, 44, 52, 62]);
static IQ3_S: [i8; 512 * 4] =
    read(include_bytes!("../codebooks/iq3_s.txt"), &[1, 3, 5, 7, 9, 11, 13, 15]);

/// What the quants of IQ4_NL and IQ4_XS stand for. From the same source as the codebooks.
pub const IQ4_LEVELS: [i8; 16] =
    [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113];

impl TensorType {
    /// For the types whose blocks are read as [`Codes`](crate::Codes).
    #[inline(always)]
    pub const fn codebook(self) -> Option<Codebook> {
        let (values, entry_len, divisor): (&[i8], _, _) = match self {
            Self::IQ1_S | Self::IQ1_M => (&IQ1, 8, 8),
            Self::IQ2_XXS => (&IQ2_XXS, 8, 8),
            Self::IQ2_XS => (&IQ2_XS, 8, 8),
            Self::IQ2_S => (&IQ2_S, 8, 8),
            Self::IQ3_XXS => (&IQ3_XXS, 4, 4),
            Self::IQ3_S => (&IQ3_S, 4, 1),
            _ => return None,
        };
        let shifted = matches!(self, Self::IQ1_S | Self::IQ1_M);
        Some(Codebook { values, entry_len, divisor, shifted })
    }

    /// Whether a quant stands for one of [`IQ4_LEVELS`].
    pub const fn has_levels(self) -> bool {
        matches!(self, Self::IQ4_NL | Self::IQ4_XS)
    }
}
