use std::f64::consts::TAU;
use std::path::Path;
use std::sync::Arc;

use headroom_gguf::Gguf;

use crate::Result;
use crate::spec::{Matrix, ModelSpec, Rope, Vector, Yarn};

/// A mapped file and what it describes. Clones share both.
#[derive(Clone, Debug)]
pub struct Model {
    file: Arc<Gguf>,
    spec: Arc<ModelSpec>,
}

impl Model {
    pub fn open(path: &Path) -> Result<Self> {
        Self::new(Gguf::open(path)?)
    }

    pub fn new(file: Gguf) -> Result<Self> {
        let spec = ModelSpec::read(file.header())?;
        Ok(Self { file: Arc::new(file), spec: Arc::new(spec) })
    }

    pub fn file(&self) -> &Gguf {
        &self.file
    }

    pub fn spec(&self) -> &ModelSpec {
        &self.spec
    }

    /// The same file under another description, which must name only tensors of this one's.
    pub(crate) fn with_spec(&self, spec: ModelSpec) -> Self {
        Self { spec: Arc::new(spec), ..self.clone() }
    }

    /// A matrix's rows, as the file stores them.
    pub(crate) fn rows(&self, matrix: &Matrix) -> &[u8] {
        &self.file.bytes_from(matrix.offset)[..matrix.rows as usize * matrix.row_bytes()]
    }

    pub(crate) fn values(&self, vector: &Vector) -> Vec<f32> {
        let mut values = vec![0.0; vector.len as usize];
        let bytes = self.file.bytes_from(vector.offset);
        vector.ty.dequantize(&bytes[..vector.ty.bytes_for(values.len())], &mut values);
        values
    }

    /// A table's row for a token, times `scale`.
    pub(crate) fn look_up(&self, table: &Matrix, token: u32, scale: f32, out: &mut [f32]) {
        table.ty.dequantize(self.rows(&table.part(token, 1)), out);
        out.iter_mut().for_each(|value| *value *= scale);
    }

    /// The angle, in radians, by which each pair of a head turns from one position to the next.
    pub(crate) fn frequencies(&self, rope: &Rope) -> Vec<f64> {
        let factors = rope.factors.as_ref().map(|factors| self.values(factors));
        let (dims, base) = (f64::from(rope.dims), f64::from(rope.base));
        // The share of a pair's frequency that is stretched rises between two pairs.
        let ramp = rope.yarn.map(|Yarn { context, fast, slow }| {
            let pair_turning = |times: f32| {
                dims * (f64::from(context) / (f64::from(times) * TAU)).ln() / (2.0 * base.ln())
            };
            (pair_turning(fast).floor().max(0.0), pair_turning(slow).ceil().min(dims - 1.0))
        });
        let frequency = |pair: u32| {
            let factor = factors.as_ref().map_or(1.0, |factors| factors[pair as usize]);
            let pair = f64::from(pair);
            let share = ramp
                .map_or(1.0, |(low, high)| ((pair - low) / (high - low).max(1e-3)).clamp(0.0, 1.0));
            let slowed = 1.0 - share + share / f64::from(rope.stretch);
            base.powf(-2.0 * pair / dims) * slowed / f64::from(factor)
        };
        (0..rope.dims / 2).map(frequency).collect()
    }
}
