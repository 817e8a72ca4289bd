//! A layer is a few branches, each of which adds to the residual.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::mem::discriminant;

use super::{Attention, Convolution, Matrix, Scan, Vector};

#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    pub branches: Vec<Branch>,
}

/// `residual += post_norm(output · body(inputs · norm(residual)))`
#[derive(Clone, Debug, PartialEq)]
pub struct Branch<B = Body> {
    pub norm: Option<Vector>,
    /// The body gets their outputs end to end, as one projected row.
    pub inputs: Vec<Matrix>,
    pub body: B,
    pub output: Matrix,
    pub post_norm: Option<PostNorm>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PostNorm {
    pub weights: Vector,
    /// One number, which multiplies the residual once the branch has been added.
    pub rescale: Option<Vector>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    Attention(Attention),
    /// Of the projected thirds `a`, `b` and `c`: `b * convolution(a * c)`.
    ShortConvolution(Convolution),
    Scan(Scan),
    /// Of the projected halves `gate` and `up`: `activation(gate) * up`.
    FeedForward(Activation),
    /// `activation(projected)` times one layer's share of [`super::LayerInputs`].
    LayerInput {
        layer: u32,
        activation: Activation,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub enum Activation {
    Silu,
    /// The tanh form.
    Gelu,
}

impl Layer {
    pub fn branches_of(layers: &[Self]) -> impl Iterator<Item = &Branch> + Clone {
        layers.iter().flat_map(|layer| &layer.branches)
    }

    pub fn matrices(&self) -> impl Iterator<Item = Matrix> + Clone {
        self.branches.iter().flat_map(Branch::matrices)
    }

    pub fn attention(&self) -> Option<&Attention> {
        self.branches.iter().find_map(|branch| match &branch.body {
            Body::Attention(attention) => Some(attention),
            _ => None,
        })
    }

    /// Hashes of all that decides the layer's kernels and buffers: one for each body and matrix.
    pub(crate) fn traits(&self) -> Vec<u64> {
        fn hash(value: impl Hash) -> u64 {
            BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
        }
        let mut traits = Vec::new();
        for branch in &self.branches {
            let kind = discriminant(&branch.body);
            let attention = self.attention().filter(|_| matches!(branch.body, Body::Attention(_)));
            let heads = attention.map(|a| (a.head_dim, a.state, a.rope, a.shares_cache));
            traits.push(hash((kind, heads, branch.post_norm.map(|norm| norm.rescale.is_some()))));
            let matrices = branch.matrices().enumerate();
            traits.extend(matrices.map(|(role, m)| hash((kind, role, m.ty, m.rows, m.columns))));
        }
        traits
    }
}

impl<B> Branch<B> {
    pub(super) fn map(self, wrap: fn(B) -> Body) -> Branch {
        let Self { norm, inputs, body, output, post_norm } = self;
        Branch { norm, inputs, body: wrap(body), output, post_norm }
    }
}

impl Branch {
    pub fn matrices(&self) -> impl Iterator<Item = Matrix> + Clone {
        self.inputs.iter().copied().chain([self.output])
    }

    /// The length of a projected row.
    pub fn projected(&self) -> u32 {
        self.inputs.iter().map(|matrix| matrix.rows).sum()
    }

    pub fn vectors(&self) -> Vec<Vector> {
        let of_body = match &self.body {
            Body::Attention(attention) => [&attention.biases[..], &attention.head_norms].concat(),
            Body::ShortConvolution(convolution) => convolution.vectors(),
            Body::Scan(scan) => {
                [scan.convolution.vectors(), scan.of_heads(), vec![scan.norm]].concat()
            }
            Body::FeedForward(_) | Body::LayerInput { .. } => Vec::new(),
        };
        let after = self.post_norm.iter().flat_map(PostNorm::vectors);
        self.norm.into_iter().chain(of_body).chain(after).collect()
    }

    /// The f32 values of recurrent state that a sequence has here.
    pub fn state_values(&self) -> u64 {
        match &self.body {
            Body::ShortConvolution(convolution) => convolution.state_values(),
            Body::Scan(scan) => scan.convolution.state_values() + scan.state_values(),
            _ => 0,
        }
    }

    /// The body's multiply-adds for a row at `position`.
    pub fn mixing(&self, position: u32) -> u64 {
        match &self.body {
            Body::Attention(attention) => {
                let visible = position + 1 - attention.state.first_visible(position);
                2 * u64::from(self.output.columns) * u64::from(visible)
            }
            _ => 3 * self.state_values(),
        }
    }
}

impl PostNorm {
    pub fn vectors(&self) -> Vec<Vector> {
        [self.weights].into_iter().chain(self.rescale).collect()
    }
}
