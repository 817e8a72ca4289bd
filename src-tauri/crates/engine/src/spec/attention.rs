//! Attention, what it remembers, and how it tells positions apart.

use super::Vector;

/// Causal grouped-query attention. A projected row holds the query heads, the key heads, the value
/// heads and the gates, of those that there are. Heads are biased, normed and turned, in that order.
#[derive(Clone, Debug, PartialEq)]
pub struct Attention {
    pub heads: u32,
    pub kv_heads: u32,
    pub head_dim: u32,
    /// None, or those of the queries, the keys and the values.
    pub biases: Vec<Vector>,
    /// None, or those of a query head and of any key head.
    pub head_norms: Vec<Vector>,
    /// Whether value heads are normed too, with no weights.
    pub norms_values: bool,
    /// Multiplies each query-key product.
    pub scale: f32,
    pub growth: Option<Growth>,
    /// An index into [`super::ModelSpec::ropes`].
    pub rope: Option<usize>,
    pub state: State,
    /// It has no keys and values of its own, and reads those of the last layer that [`Self::serves`] it.
    pub shares_cache: bool,
    /// Each output is multiplied by the sigmoid of its gate.
    pub is_gated: bool,
}

impl Attention {
    pub fn serves(&self, reader: &Self) -> bool {
        let cache = |of: &Self| (of.state, of.kv_heads, of.head_dim);
        !self.shares_cache && cache(self) == cache(reader)
    }

    /// The key heads in a projected row, and likewise the value heads.
    pub fn new_heads(&self) -> u32 {
        if self.shares_cache { 0 } else { self.kv_heads }
    }
}

/// Queries are multiplied by `1 + rate * ln(1 + floor(position / period))`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Growth {
    pub rate: f32,
    pub period: u32,
}

/// What a layer remembers of a sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum State {
    /// Every position.
    Full,
    /// The latest `window` positions, the current one among them.
    Ring { window: u32 },
}

impl State {
    /// The cache slots that a sequence needs; position `p` lives in slot `p % slots`. A ring has
    /// room for a whole chunk beyond its window, since a chunk is written before it is read.
    pub fn slots(self, context: u32, chunk: u32) -> u32 {
        match self {
            Self::Full => context,
            Self::Ring { window } => context.min(window.saturating_add(chunk)),
        }
    }

    /// The earliest position that `position` attends to.
    pub fn first_visible(self, position: u32) -> u32 {
        match self {
            Self::Full => 0,
            Self::Ring { window } => (position + 1).saturating_sub(window),
        }
    }
}

/// Rotary position embedding over the first `dims` values of a head.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rope {
    pub pairing: Pairing,
    pub dims: u32,
    pub base: f32,
    /// Positions are divided by this.
    pub stretch: f32,
    pub yarn: Option<Yarn>,
    /// Multiplies what is turned. It is 1 unless that is the whole head.
    pub magnitude: f32,
    /// Divides each pair's frequency.
    pub factors: Option<Vector>,
}

/// Pairs that turn `fast` times or more within `context` are not stretched, and those that turn
/// `slow` times or fewer are stretched in full.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Yarn {
    pub context: u32,
    pub fast: f32,
    pub slow: f32,
}

/// Which two values of a head turn together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pairing {
    /// `2i` and `2i + 1`.
    Adjacent,
    /// `i` and `i + dims / 2`.
    Halves,
}
