use std::fmt;

/// How a tensor's values are stored. The discriminants are the ids in the file.
#[allow(non_camel_case_types, reason = "the format's own names")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum TensorType {
    F32 = 0,
    F16 = 1,
    Q4_0 = 2,
    Q4_1 = 3,
    Q5_0 = 6,
    Q5_1 = 7,
    Q8_0 = 8,
    Q2_K = 10,
    Q3_K = 11,
    Q4_K = 12,
    Q5_K = 13,
    Q6_K = 14,
    IQ2_XXS = 16,
    IQ2_XS = 17,
    IQ3_XXS = 18,
    IQ1_S = 19,
    IQ4_NL = 20,
    IQ3_S = 21,
    IQ2_S = 22,
    IQ4_XS = 23,
    IQ1_M = 29,
    BF16 = 30,
    Q1_0 = 41,
}

impl TensorType {
    pub const ALL: [Self; 23] = {
        use TensorType::*;
        [
            F32, F16, BF16, Q8_0, Q1_0, Q4_0, Q4_1, Q5_0, Q5_1, Q2_K, Q3_K, Q4_K, Q5_K, Q6_K,
            IQ1_S, IQ1_M, IQ2_XXS, IQ2_XS, IQ2_S, IQ3_XXS, IQ3_S, IQ4_NL, IQ4_XS,
        ]
    };

    /// Weights in one block.
    #[inline]
    pub const fn block_len(self) -> usize {
        self.block().0
    }

    #[inline]
    pub const fn block_bytes(self) -> usize {
        self.block().1
    }

    /// The size of `weights` values, which must fill whole blocks.
    pub const fn bytes_for(self, weights: usize) -> usize {
        weights / self.block_len() * self.block_bytes()
    }

    pub const fn is_quantized(self) -> bool {
        self.block_len() > 1
    }

    #[inline]
    pub(crate) const fn block(self) -> (usize, usize) {
        match self {
            Self::F32 => (1, 4),
            Self::F16 | Self::BF16 => (1, 2),
            Self::Q1_0 => (128, 18),
            Self::Q4_0 | Self::IQ4_NL => (32, 18),
            Self::Q4_1 => (32, 20),
            Self::Q5_0 => (32, 22),
            Self::Q5_1 => (32, 24),
            Self::Q8_0 => (32, 34),
            Self::Q2_K => (256, 84),
            Self::Q3_K | Self::IQ3_S => (256, 110),
            Self::Q4_K => (256, 144),
            Self::Q5_K => (256, 176),
            Self::Q6_K => (256, 210),
            Self::IQ1_S => (256, 50),
            Self::IQ1_M => (256, 56),
            Self::IQ2_XXS => (256, 66),
            Self::IQ2_XS => (256, 74),
            Self::IQ2_S => (256, 82),
            Self::IQ3_XXS => (256, 98),
            Self::IQ4_XS => (256, 136),
        }
    }

    pub const fn from_id(id: u32) -> Option<Self> {
        let mut types = Self::ALL.as_slice();
        while let [ty, rest @ ..] = types {
            if *ty as u32 == id {
                return Some(*ty);
            }
            types = rest;
        }
        None
    }
}

/// The name of a type that Headroom can't run, and the weights and bytes in its block.
pub(crate) fn foreign_type(id: u32) -> Option<(&'static str, (usize, usize))> {
    Some(match id {
        24 => ("I8", (1, 1)),
        25 => ("I16", (1, 2)),
        26 => ("I32", (1, 4)),
        27 => ("I64", (1, 8)),
        28 => ("F64", (1, 8)),
        34 => ("TQ1_0", (256, 54)),
        35 => ("TQ2_0", (256, 66)),
        39 => ("MXFP4", (32, 17)),
        40 => ("NVFP4", (64, 36)),
        _ => return None,
    })
}

impl fmt::Display for TensorType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}
