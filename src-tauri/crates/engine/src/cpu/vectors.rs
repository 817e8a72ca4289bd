//! The small tensors, kept as f32.

use std::collections::HashMap;

use super::plan::Plan;
use crate::Model;
use crate::spec::{Body, Scan, Vector};

pub(super) struct Vectors(HashMap<Vector, Vec<f32>>);

impl Vectors {
    /// A convolution's taps are regrouped into a row of channels for each tap.
    pub fn new(model: &Model, plan: &Plan) -> Self {
        let vectors = plan.vectors(model.spec()).into_iter();
        let mut all: HashMap<_, _> =
            vectors.map(|vector| (vector, model.values(&vector))).collect();
        for branch in plan.branches(model.spec()) {
            if let Body::ShortConvolution(convolution) | Body::Scan(Scan { convolution, .. }) =
                branch.body
            {
                let (stored, size) = (model.values(&convolution.taps), convolution.size as usize);
                let by_tap = (0..size).flat_map(|tap| stored[tap..].iter().step_by(size));
                all.insert(convolution.taps, by_tap.copied().collect());
            }
        }
        Self(all)
    }

    pub fn get(&self, vector: &Vector) -> &[f32] {
        &self.0[vector]
    }
}
