//! A kernel is a shader template and the values that fill it in. Field names are the template's.

use serde::{Serialize, Serializer};

use super::format::{Format, Plane};
use super::{Fragment, Tile};
use crate::spec::{Activation, Columns};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Kernel {
    #[serde(flatten)]
    pub shader: Shader,
    pub threads: u32,
    pub subgroup: u32,
    /// The names that the template binds, in order.
    #[serde(skip)]
    pub bindings: Vec<&'static str>,
}

/// Each variant is named for its file in `shaders/`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(tag = "file", rename_all = "lowercase")]
pub enum Shader {
    Embed {
        segments: Vec<Segment>,
        units: u32,
        scale: Real,
        pairs: u32,
        context: u32,
    },
    Matvec {
        segments: Vec<Segment>,
        #[serde(flatten)]
        input: Staged,
        /// Of the norm that the input has been through, if any.
        epsilon: Option<Real>,
        #[serde(flatten)]
        teams: Teams,
        /// Set where the workgroups are too many for one dimension.
        grid_width: Option<u32>,
        #[serde(flatten)]
        epilogue: Epilogue,
        staged: Option<Staged>,
    },
    Stage {
        staged: Staged,
        epsilon: Real,
        rescales: bool,
    },
    Matmul {
        segments: Vec<Segment>,
        units: u32,
        tile: Tile,
        fragment: Option<Fragment>,
        strip: Option<Strip>,
        partials: u32,
        output_stride: u32,
        is_head: bool,
        #[serde(flatten)]
        epilogue: Epilogue,
    },
    Norm {
        width: u32,
        partials: u32,
        epsilon: Real,
        rescales: bool,
    },
    Turn {
        heads: Heads,
        projected: Projected,
        turn: Turn,
        lanes: u32,
        padded_rows: u32,
    },
    Attend {
        heads: Heads,
        projected: Option<Projected>,
        turn: Option<Turn>,
        #[serde(flatten)]
        teams: HeadTeams,
        padded_rows: u32,
        staged: Option<Staged>,
    },
    Flash {
        heads: Heads,
        projected: Option<Projected>,
        fragment: Fragment,
        block: u32,
        slices: u32,
        padded_rows: u32,
    },
    Join {
        head_dim: u32,
        staged: Staged,
    },
    Convolve {
        runs: Runs,
        projected: Projected,
        channels: u32,
        taps: u32,
        is_biased: bool,
        block_rows: u32,
        unit_keys: Option<UnitKeys>,
        staged: Option<Staged>,
    },
    Scan {
        runs: Runs,
        projected: Projected,
        columns: Columns,
        is_delta: bool,
        heads: u32,
        head_dim: u32,
        groups: u32,
        lanes: u32,
        block_rows: u32,
    },
    Finish {
        projected: Projected,
        /// Where they start in a projected row.
        gates: u32,
        inner: u32,
        span: u32,
        norm_len: u32,
        gates_first: bool,
        epsilon: Real,
        staged: Option<Staged>,
    },
    Combine {
        projected: Projected,
        len: u32,
        layers: u32,
        layer_stride: u32,
        epsilon: Real,
    },
    Squash {
        stride: u32,
        scale: Real,
        cap: Option<Real>,
    },
    Penalize {
        #[serde(flatten)]
        logits: Logits,
        context: u32,
    },
    Survey(Logits),
    Tally(Logits),
    Shortlist(Logits),
    Pick(Logits),
    Read {
        loads: u32,
    },
}

/// Rows of one type, and the first workgroup that takes them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Segment {
    pub format: Format,
    pub planes: Vec<Plane>,
    pub first_row: u32,
    pub rows: u32,
    pub first_group: u32,
}

/// How a matrix-vector product is shared among a workgroup's threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Teams {
    pub teams: u32,
    pub lanes: u32,
    /// The rows that a team loads side by side.
    pub team_rows: u32,
    /// How often it goes on to further rows. Above 1, each unit of the input has its own lane.
    pub row_rounds: u32,
    pub adders: u32,
    /// Between rows of partial sums.
    pub stride: u32,
}

impl Teams {
    pub fn rows(&self) -> u32 {
        self.teams * self.team_rows * self.row_rounds
    }
}

/// The columns of sums that a subgroup moves at once from cooperative matrices to workgroup memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Strip {
    pub width: u32,
    pub stride: u32,
}

/// How attention is shared among a workgroup's threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct HeadTeams {
    pub lanes: u32,
    pub own_heads: u32,
    /// How many a team takes at once.
    pub positions: u32,
    pub splits: u32,
    pub adders: u32,
}

/// What becomes of a product's sums.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(tag = "epilogue")]
pub enum Epilogue {
    Store,
    /// Added to what the output holds.
    Add,
    /// Even rows are activated and multiply the odd rows.
    Pairs {
        activation: Activation,
    },
    /// Multiplied by a gate that an earlier dispatch stored, once that is activated.
    Gate {
        activation: Activation,
    },
    /// Activated, and multiplied by a layer's own input.
    Gated {
        activation: Activation,
        #[serde(skip)]
        layer: u32,
    },
}

/// How a product has left its rows: each as `partials` sums to add, `stride` values apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Projected {
    pub partials: u32,
    pub stride: u32,
}

/// The first `channels`, whose heads are divided by their length or by `epsilon`, if that is more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct UnitKeys {
    pub channels: u32,
    pub head_dim: u32,
    pub epsilon: Real,
}

/// How a step's rows fall into sequences.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum Runs {
    One,
    EachRow,
}

/// The input of a matrix-vector product, as `emit.wgsl` leaves it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Staged {
    pub units: u32,
    pub int8: bool,
}

/// A layer's heads, and the share of its cache that one binding holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Heads {
    pub heads: u32,
    pub kv_heads: u32,
    pub head_dim: u32,
    pub first_kv_head: u32,
    pub part_kv_heads: u32,
    pub sequences: u32,
    pub slots: u32,
    pub window: Option<u32>,
    /// Of each cached key and value: 16 for halves, or else those of a quant.
    pub key_bits: u32,
    pub value_bits: u32,
    /// Another layer writes the cache.
    pub is_shared: bool,
    pub is_gated: bool,
}

/// How projected heads are normed and turned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Turn {
    /// Includes log2(e), so that the softmax can use powers of two.
    pub query_scale: Real,
    /// The rate and the period of [`crate::spec::Growth`].
    pub growth: Option<(Real, u32)>,
    pub epsilon: Real,
    pub norms_values: bool,
    pub row_pairs: u32,
    pub first_pair: u32,
    /// How many of a head's values are turned.
    pub dims: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Logits {
    pub vocabulary: u32,
    pub stride: u32,
}

/// An `f32` that can be a key, and that is written as a WGSL literal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Real(u32);

impl From<f32> for Real {
    fn from(value: f32) -> Self {
        Self(value.to_bits())
    }
}

impl Serialize for Real {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:e}f", f32::from_bits(self.0)))
    }
}
