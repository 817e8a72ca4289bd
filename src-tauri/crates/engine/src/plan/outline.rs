//! A plan's sizes, without the time that writing out every layer's dispatches takes.

use std::collections::HashSet;

use super::builder::Builder;
use super::{Limits, Plan, Tuning};
use crate::spec::{Layer, ModelSpec};
use crate::{Memory, Result, Settings};

impl Plan {
    /// Equals `Plan::new(..)?.memory()`. Layers share their scratch buffers, so one layer of each
    /// shape settles those, and the rest need only be placed.
    pub fn outline(
        spec: &ModelSpec,
        first_layer: usize,
        limits: &Limits,
        tuning: &Tuning,
        settings: &Settings,
    ) -> Result<Memory> {
        let mut seen = HashSet::new();
        let layers = spec.layers[first_layer..].iter();
        let distinct: Vec<Layer> =
            layers.filter(|layer| seen.insert(layer.traits())).cloned().collect();
        let on_cpu = &spec.layers[..first_layer.min(1)];
        let thin = ModelSpec { layers: [on_cpu, &distinct].concat(), ..spec.clone() };
        let plan = Self::new(&thin, on_cpu.len(), limits, tuning, settings)?;
        let whole = Builder::new(spec, first_layer, limits, tuning, settings, plan.max_rows)?;
        Ok(Self { arenas: whole.plan.arenas, ..plan }.memory())
    }
}
