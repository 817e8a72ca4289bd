//! Kernels that carry a state along the consecutive rows of one sequence.

use std::sync::Mutex;

use fearless_simd::{dispatch, f32x16, prelude::*};

use crate::lanes::LANES;
use crate::{Cpu, Gate};

/// A causal convolution of each channel. Channels are a multiple of 16.
pub struct Taps<'a> {
    /// A row of channels for each tap, oldest first.
    pub weights: &'a [f32],
    pub bias: Option<&'a [f32]>,
    pub activation: Option<Gate>,
}

/// Heads of `dim` values, each of which has `state_dim` numbers of state, a multiple of 16.
pub struct Recurrence<'a> {
    pub heads: usize,
    pub dim: usize,
    pub state_dim: usize,
    /// The delta rule writes only what the state lacks of a value.
    pub is_delta: bool,
    /// By row and head.
    pub token: &'a (dyn Fn(usize, usize) -> Token<'a> + Sync),
}

/// One head's part of one row.
pub struct Token<'a> {
    pub query: &'a [f32],
    pub key: &'a [f32],
    pub values: &'a [f32],
    pub decay: f32,
    /// Multiplies what is written.
    pub strength: f32,
    /// How much of a value goes straight to its output.
    pub skip: f32,
}

impl Cpu {
    /// Convolves the first channels of each row in place. `history` holds the inputs before the
    /// first row, oldest first, and is left holding the last ones.
    pub fn convolve(&self, taps: &Taps, history: &mut [f32], table: &mut [f32], width: usize) {
        let channels = taps.weights.len() - history.len();
        let (older, newest) = taps.weights.split_at(history.len());
        dispatch!(self.level, simd => {
            for row in table.chunks_mut(width) {
                for at in (0..channels).step_by(LANES) {
                    let load = |values: &[f32], at: usize| f32x16::from_slice(simd, &values[at..][..LANES]);
                    let mut later = load(row, at);
                    let bias = taps.bias.map_or(f32x16::splat(simd, 0.0), |bias| load(bias, at));
                    let mut sum = later.mul_add(load(newest, at), bias);
                    for past in (at..history.len()).step_by(channels).rev() {
                        let input = load(history, past);
                        sum = input.mul_add(load(older, past), sum);
                        later.store_slice(&mut history[past..][..LANES]);
                        later = input;
                    }
                    if let Some(gate) = taps.activation {
                        sum = gate.of(simd, sum);
                    }
                    sum.store_slice(&mut row[at..][..LANES]);
                }
            }
        });
    }

    /// For each row, a value's state becomes `state * decay + written * key`, and its output is
    /// `state · query + skip * value`.
    pub fn scan(&mut self, recurrence: &Recurrence, state: &mut [f32], out: &mut [f32]) {
        let (level, &Recurrence { heads, dim, state_dim, is_delta, token }) =
            (self.level, recurrence);
        let states: Vec<_> = state.chunks_mut(dim * state_dim).map(Mutex::new).collect();
        let rows = out.len() / (heads * dim);
        self.each_part(out, heads * dim, [rows, dim], &|_, mut part| {
            let head = part.columns().start / dim;
            let mut state = states[head].lock().expect("each head has one task");
            dispatch!(level, simd => {
                for row in 0..rows {
                    let Token { query, key, values, decay, strength, skip } = token(row, head);
                    let (query, key) = (query.as_chunks::<LANES>().0, key.as_chunks::<LANES>().0);
                    for ((state, value), out) in state.chunks_mut(state_dim).zip(values).zip(part.row(row)) {
                        let state = state.as_chunks_mut::<LANES>().0;
                        let mut sum = f32x16::splat(simd, 0.0);
                        let mut written = value * strength;
                        if is_delta {
                            let mut held = sum;
                            for (state, key) in state.iter().zip(key) {
                                held = f32x16::load_array_ref(simd, state).mul_add(f32x16::load_array_ref(simd, key), held);
                            }
                            written -= decay * held.reduce_sum() * strength;
                        }
                        for ((state, key), query) in state.iter_mut().zip(key).zip(query) {
                            let next = f32x16::load_array_ref(simd, state).mul_add(decay, f32x16::load_array_ref(simd, key) * written);
                            sum = next.mul_add(f32x16::load_array_ref(simd, query), sum);
                            next.store_array(state);
                        }
                        *out = sum.reduce_sum() + skip * value;
                    }
                }
            });
        });
    }
}
