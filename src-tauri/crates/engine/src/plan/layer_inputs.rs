//! Gives each layer an input of its own, from the embedding and from a table that the host reads.

use super::builder::Builder;
use super::kernel::{Epilogue, Projected, Shader};
use super::memory::BINDING_ALIGNMENT;
use super::{Cost, Grid, Region, Scratch, Slice};

impl Builder<'_> {
    /// Where the host puts each row's embedding.
    pub(super) fn embedded(&mut self, rows: u32) -> Region {
        self.reserve(Scratch::Embedded, rows, self.spec.width() * 4)
    }

    /// Follows the projection of the embedding.
    pub(super) fn combine_layer_inputs(&mut self, rows: u32, projected: Projected, norm: Slice) {
        let (len, layers) = self.layer_input_size();
        let layer_bytes = self.layer_input_bytes();
        let bindings = vec![
            ("projected", Region::Scratch(Scratch::Projected)),
            ("looked_up", self.reserve(Scratch::LookedUp, rows, layers * len * 2)),
            ("norm", norm.into()),
            ("output", self.reserve(Scratch::LayerInputs, layers, layer_bytes)),
        ];
        // Stands in for dividing the projection by the root of the width before it is normed.
        let epsilon = (self.spec.norm_epsilon * self.spec.width() as f32).into();
        let shader =
            Shader::Combine { projected, len, layers, layer_stride: layer_bytes / 4, epsilon };
        let threads = (len / 4).next_power_of_two().max(32);
        self.push(
            "layer inputs",
            shader,
            threads,
            bindings,
            Grid::per_row(layers),
            Cost::default(),
        );
    }

    /// What an epilogue reads besides its sums, and the epilogue as a kernel that all layers share.
    pub(super) fn operand(&self, epilogue: Epilogue) -> (Option<(&'static str, Region)>, Epilogue) {
        match epilogue {
            Epilogue::Gate { .. } => (Some(("gate", Region::Scratch(Scratch::Gate))), epilogue),
            Epilogue::Gated { activation, layer } => {
                let bytes = u64::from(self.layer_input_bytes());
                let region = Region::Within {
                    scratch: Scratch::LayerInputs,
                    offset: u64::from(layer) * bytes,
                    bytes,
                };
                (Some(("gate", region)), Epilogue::Gated { activation, layer: 0 })
            }
            _ => (None, epilogue),
        }
    }

    /// A layer's values for a row, and the number of layers.
    fn layer_input_size(&self) -> (u32, u32) {
        let inputs = self.spec.layer_inputs.as_ref().expect("a model with layer inputs");
        (inputs.norm.len, inputs.projection.rows / inputs.norm.len)
    }

    fn layer_input_bytes(&self) -> u32 {
        (self.plan.max_rows * self.layer_input_size().0 * 4)
            .next_multiple_of(BINDING_ALIGNMENT as u32)
    }
}
