//! A model as data: a typed list of layers, with no arithmetic and no GPU in it.

mod architectures;
mod attention;
mod block;
mod frame;
mod layer;
mod reader;
mod recurrence;

use headroom_gguf::{Header, TensorType};

pub(crate) use architectures::wanted_tensors;
pub use attention::{Attention, Growth, Pairing, Rope, State, Yarn};
pub(crate) use frame::MAX_HEAD_DIM;
pub use layer::{Activation, Body, Branch, Layer, PostNorm};
pub(crate) use reader::Wanted;
pub use recurrence::{Columns, Convolution, Rule, Scan};

use crate::{EngineError, Result};

#[derive(Clone, Debug, PartialEq)]
pub struct ModelSpec {
    pub architecture: String,
    pub trained_context: u32,
    /// Of the norms of the residual and of attention's heads.
    pub norm_epsilon: f32,
    pub embedding: Matrix,
    pub embedding_scale: f32,
    pub layer_inputs: Option<LayerInputs>,
    /// The distinct rotations that the layers use.
    pub ropes: Vec<Rope>,
    pub layers: Vec<Layer>,
    pub output_norm: Vector,
    /// Equal to `embedding` where the two are tied.
    pub output: Matrix,
    pub logit_scale: f32,
    /// Scaled logits become `cap * tanh(logit / cap)`.
    pub logit_cap: Option<f32>,
}

impl ModelSpec {
    /// Needs only the header, and checks every tensor's shape against the metadata.
    pub fn read(header: &Header) -> Result<Self> {
        architectures::describe(header)
    }

    pub fn width(&self) -> u32 {
        self.embedding.columns
    }

    /// Whether the embedding is the output head's matrix. Only then does a GPU hold it: a table of
    /// its own is read a row at a time, so it stays in the mapped file.
    pub fn is_tied(&self) -> bool {
        self.embedding == self.output
    }

    pub fn vocabulary(&self) -> u32 {
        self.output.rows
    }

    /// The matrices that are multiplied whole, with `layers` and perhaps the output head.
    pub fn products(&self, layers: &[Layer], has_head: bool) -> Vec<Matrix> {
        let inputs = self.layer_inputs.iter().filter(|_| !layers.is_empty());
        let first = inputs.map(|inputs| inputs.projection);
        let head = has_head.then_some(self.output);
        first.chain(layers.iter().flat_map(Layer::matrices)).chain(head).collect()
    }

    /// The matrices that are only read a row at a time, on the host.
    pub fn tables(&self) -> impl Iterator<Item = Matrix> + Clone {
        let own = (!self.is_tied()).then_some(self.embedding);
        own.into_iter().chain(self.layer_inputs.as_ref().map(|inputs| inputs.table))
    }

    pub fn attentions(&self) -> impl Iterator<Item = &Attention> {
        self.layers.iter().filter_map(Layer::attention)
    }

    /// Whether some layer folds each token into a state, which can't be unfolded.
    pub fn is_recurrent(&self) -> bool {
        Layer::branches_of(&self.layers).any(|branch| branch.state_values() > 0)
    }

    /// The earlier layer whose cache a layer reads, if it has none of its own.
    pub(crate) fn cache_owner(&self, layer: usize) -> Option<usize> {
        let reader = self.layers[layer].attention().filter(|attention| attention.shares_cache)?;
        let owns = |layer: &Layer| layer.attention().is_some_and(|own| own.serves(reader));
        self.layers[..layer].iter().rposition(owns)
    }

    /// The fewest layers, short of none, that a GPU can take: those that share a cache stay together.
    pub fn least_gpu_layers(&self) -> usize {
        let first = (0..self.layers.len()).filter_map(|layer| self.cache_owner(layer)).min();
        first.map_or(1, |first| self.layers.len() - first)
    }

    /// How many of the first layers stay on the CPU when a GPU takes `gpu_layers`, or else all.
    pub(crate) fn layers_on_cpu(&self, gpu_layers: Option<u32>) -> Result<usize> {
        let all = self.layers.len();
        let wanted = gpu_layers.map_or(all, |count| all.min(count as usize));
        if wanted > 0 && wanted < all && wanted < self.least_gpu_layers() {
            let least = self.least_gpu_layers();
            return Err(EngineError::InvalidRequest(format!(
                "the last {least} layers share caches, so a GPU takes none or at least {least}, not {wanted}"
            )));
        }
        Ok(all - wanted)
    }
}

/// An input of its own for each layer: `(norm(projection · embedding / √width) + table[token] * √len) / √2`,
/// where `len` is the norm's, and each layer has that many of the values.
#[derive(Clone, Debug, PartialEq)]
pub struct LayerInputs {
    pub table: Matrix,
    pub projection: Matrix,
    pub norm: Vector,
}

/// Weights in the file, row after row. `columns` is a multiple of 32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Matrix {
    pub ty: TensorType,
    pub rows: u32,
    pub columns: u32,
    pub offset: u64,
}

impl Matrix {
    pub fn row_bytes(&self) -> usize {
        self.ty.bytes_for(self.columns as usize)
    }

    pub fn bytes(&self) -> u64 {
        u64::from(self.rows) * self.row_bytes() as u64
    }

    pub fn weights(&self) -> u64 {
        u64::from(self.rows) * u64::from(self.columns)
    }

    pub(crate) fn part(&self, first_row: u32, rows: u32) -> Self {
        Self { rows, offset: self.offset + u64::from(first_row) * self.row_bytes() as u64, ..*self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Vector {
    pub ty: TensorType,
    pub len: u32,
    pub offset: u64,
}
