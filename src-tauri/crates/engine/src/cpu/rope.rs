//! Rotary position embedding.

use std::io;

use super::plan::zeroed;
use crate::Model;
use crate::executor::Row;
use crate::spec::{MAX_HEAD_DIM, Pairing, Rope};

/// The turns of one step's rows, which all layers with this rotation share.
pub(super) struct Rotation {
    pairing: Pairing,
    magnitude: f64,
    frequencies: Vec<f64>,
    /// The sine and cosine for each row and pair.
    turns: Vec<[f32; 2]>,
}

impl Rotation {
    pub fn new(model: &Model, rope: &Rope, rows: usize) -> io::Result<Self> {
        let frequencies = model.frequencies(rope);
        let turns = zeroed((rows * frequencies.len()) as u64)?;
        Ok(Self { pairing: rope.pairing, magnitude: rope.magnitude.into(), frequencies, turns })
    }

    pub fn prepare(&mut self, rows: &[Row]) {
        for (row, turns) in rows.iter().zip(self.turns.chunks_mut(self.frequencies.len())) {
            for (turn, frequency) in turns.iter_mut().zip(&self.frequencies) {
                let (sin, cos) = (f64::from(row.position) * frequency).sin_cos();
                *turn = [sin, cos].map(|part| (part * self.magnitude) as f32);
            }
        }
    }

    /// Leaves each pair side by side, as the GPU does, so that a quantised cache rounds the same
    /// blocks of a key on both. Products of queries and keys are the same in either order.
    pub fn apply(&self, row: usize, head: &mut [f32]) {
        let pairs = self.frequencies.len();
        let turns = &self.turns[row * pairs..][..pairs];
        let head = &mut head[..2 * pairs];
        if self.pairing == Pairing::Halves {
            let mut halves = [0.0; MAX_HEAD_DIM as usize];
            halves[..head.len()].copy_from_slice(head);
            for (index, pair) in head.as_chunks_mut().0.iter_mut().enumerate() {
                *pair = [halves[index], halves[pairs + index]];
            }
        }
        for ([x, y], [sin, cos]) in head.as_chunks_mut().0.iter_mut().zip(turns) {
            (*x, *y) = (*x * cos - *y * sin, *x * sin + *y * cos);
        }
    }
}
