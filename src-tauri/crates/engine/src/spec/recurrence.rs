//! Bodies that fold each token into a state of fixed size.

use super::Vector;

/// Each channel's weighted sum of its latest `size` values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Convolution {
    pub channels: u32,
    pub size: u32,
    /// For each channel, oldest first.
    pub taps: Vector,
    pub bias: Option<Vector>,
}

impl Convolution {
    pub fn vectors(&self) -> Vec<Vector> {
        [self.taps].into_iter().chain(self.bias).collect()
    }

    pub fn state_values(&self) -> u64 {
        u64::from(self.size - 1) * u64::from(self.channels)
    }
}

/// Mamba-2 or a gated delta net. Queries, keys and values are convolved and pass through SiLU. Each
/// value has a row of `state_dim` numbers, which for each token become `state * decay + write * key`,
/// and its output is their product with the query. A head's `step` is `softplus(projected + step_bias)`,
/// and its `decay` is `exp(step * decay_rate)`.
#[derive(Clone, Debug, PartialEq)]
pub struct Scan {
    pub rule: Rule,
    pub convolution: Convolution,
    pub heads: u32,
    pub head_dim: u32,
    /// How many queries and keys the heads share.
    pub groups: u32,
    pub state_dim: u32,
    pub step_bias: Vector,
    pub decay_rate: Vector,
    /// Repeats to cover the outputs.
    pub norm: Vector,
    pub norm_epsilon: f32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    /// `write = value * step`. The output gains `value * skip`, is gated by SiLU, and is then normed
    /// by groups. Neighbouring heads share a group.
    Mamba { skip: Vector },
    /// `write = (value - decayed state · key) * sigmoid(strength)`, for a key of length 1 and a query
    /// of length `1 / √state_dim`. The output is normed by heads, and then gated by SiLU. Heads take
    /// the groups in turn.
    Delta,
}

/// Where each part of a scan's projected row starts. The convolved ones come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub struct Columns {
    pub queries: u32,
    pub keys: u32,
    pub values: u32,
    pub gates: u32,
    pub steps: u32,
    pub strengths: u32,
}

impl Scan {
    /// The values, the gates and the outputs each number this many.
    pub fn inner(&self) -> u32 {
        self.heads * self.head_dim
    }

    pub fn columns(&self) -> Columns {
        let (inner, keys) = (self.inner(), self.groups * self.state_dim);
        let [queries, keys, values] = match self.rule {
            Rule::Mamba { .. } => [inner + keys, inner, 0],
            Rule::Delta => [0, keys, 2 * keys],
        };
        let (gates, steps) = (self.convolution.channels, self.convolution.channels + inner);
        Columns { queries, keys, values, gates, steps, strengths: steps + self.heads }
    }

    /// How many outputs are normed together.
    pub fn norm_span(&self) -> u32 {
        match self.rule {
            Rule::Mamba { .. } => self.inner() / self.groups,
            Rule::Delta => self.head_dim,
        }
    }

    /// The vectors with a number for each head: the step's bias, the decay rate and any skip.
    pub fn of_heads(&self) -> Vec<Vector> {
        match self.rule {
            Rule::Mamba { skip } => vec![self.step_bias, self.decay_rate, skip],
            Rule::Delta => vec![self.step_bias, self.decay_rate],
        }
    }

    /// Apart from the convolution's.
    pub fn state_values(&self) -> u64 {
        u64::from(self.inner()) * u64::from(self.state_dim)
    }
}
