//! Passes over rows of activations. Every row is a multiple of 16 long.

use fearless_simd::{dispatch, f32x16, prelude::*};

use crate::Cpu;
use crate::lanes::{LANES, exp};

/// The function on a gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    Silu,
    /// The tanh form.
    Gelu,
    Sigmoid,
}

impl Gate {
    #[inline(always)]
    pub(crate) fn of<S: Simd>(self, simd: S, gate: f32x16<S>) -> f32x16<S> {
        // Each is a multiple of `sigmoid(linear * g + cubic * g^3)`.
        let (linear, cubic) =
            if self == Self::Gelu { (1.595_769_2, 1.595_769_2 * 0.044_715) } else { (1.0, 0.0) };
        let decay = exp(simd, gate * (gate * gate).mul_add(-cubic, -linear));
        (if self == Self::Sigmoid { f32x16::splat(simd, 1.0) } else { gate }) / (decay + 1.0)
    }
}

impl Cpu {
    /// `values = cap * tanh(values / cap)`, for any number of them.
    pub fn soft_cap(&self, values: &mut [f32], cap: f32) {
        let (vectors, rest) = values.as_chunks_mut::<LANES>();
        dispatch!(self.level, simd => {
            for vector in vectors {
                let share = Gate::Sigmoid.of(simd, f32x16::load_array_ref(simd, vector) * (2.0 / cap));
                share.mul_add(2.0 * cap, -cap).store_array(vector);
            }
        });
        rest.iter_mut().for_each(|value| *value = cap * (*value / cap).tanh());
    }

    /// Multiplies each row of `out` by the function of its `gates`, whose rows are `stride` apart.
    pub fn gate_by(
        &mut self,
        gate: Gate,
        gates: &[f32],
        stride: usize,
        out: &mut [f32],
        width: usize,
    ) {
        let level = self.level;
        self.each_row(out, width, |row, out| {
            let gates = gates[stride * row..][..width].as_chunks::<LANES>().0;
            dispatch!(level, simd => {
                for (gates, out) in gates.iter().zip(out.as_chunks_mut::<LANES>().0) {
                    let factors = gate.of(simd, f32x16::load_array_ref(simd, gates));
                    (factors * f32x16::load_array_ref(simd, out)).store_array(out);
                }
            });
        });
    }
}

/// Divides `values` by their root mean square and multiplies them by `weights`.
pub fn rms_norm(values: &mut [f32], weights: &[f32], epsilon: f32) {
    let mut squares = [0.0; LANES];
    for vector in values.as_chunks::<LANES>().0 {
        squares.iter_mut().zip(vector).for_each(|(sum, value)| *sum += value * value);
    }
    let scale = (squares.iter().sum::<f32>() / values.len() as f32 + epsilon).sqrt().recip();
    values.iter_mut().zip(weights).for_each(|(value, weight)| *value *= scale * weight);
}
