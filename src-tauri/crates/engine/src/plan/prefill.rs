//! The programs for many rows: tiled products, with a light dispatch between them.

use super::builder::{Builder, product_cost, segments};
use super::format::UNIT;
use super::kernel::{Epilogue, Projected, Runs, Shader};
use super::placed::{Mixer, PlacedPostNorm};
use super::placement::Projection;
use super::recurrence::Pass;
use super::{Cost, Grid, Region, Scratch, Slice};

/// A branch's output that the next norm adds to the residual.
#[derive(Clone, Copy, Default)]
struct Pending {
    partials: u32,
    post_norm: Option<PlacedPostNorm>,
}

impl Builder<'_> {
    pub(super) fn prefill_layers(&mut self, rows: u32, one_sequence: bool) {
        self.embed(rows);
        let placed = self.placed.clone();
        let mut pending = Pending::default();
        if let Some((projection, norm)) = &placed.layer_inputs {
            let embedded = self.embedded(rows);
            self.norm(rows, embedded, pending, None);
            let projected = self.matmul(
                "layer inputs' projection",
                rows,
                projection,
                Scratch::Normed,
                Epilogue::Store,
                Scratch::Projected,
            );
            self.combine_layer_inputs(rows, projected, *norm);
        }
        let (residual, runs) = (
            Region::Scratch(Scratch::Residual),
            if one_sequence { Runs::One } else { Runs::EachRow },
        );
        for branch in &placed.branches {
            self.norm(rows, residual, pending, branch.norm);
            let products = branch.inputs.iter().map(|to| {
                self.matmul(to.name, rows, &to.weights, Scratch::Normed, to.epilogue, to.output)
            });
            let pass =
                Pass { rows, runs, projected: products.collect::<Vec<_>>()[0], staged: None };
            match &branch.mixer {
                Some(Mixer::Attention(attention)) => self.attend_rows(attention, pass),
                Some(Mixer::ShortConvolution(convolution)) => {
                    self.short_convolution(convolution, pass)
                }
                Some(Mixer::Scan(scan)) => self.scan(scan, pass),
                None => {}
            }
            let Projected { partials, .. } = self.matmul(
                branch.output_name,
                rows,
                &branch.output,
                branch.inner,
                Epilogue::Store,
                Scratch::Branch,
            );
            pending = Pending { partials, post_norm: branch.post_norm };
        }
        self.norm(rows, residual, pending, Some(placed.output_norm));
    }

    pub(super) fn head_of_rows(&mut self) {
        let (placed, rows) = (self.placed.clone(), self.plan.head_rows);
        self.matmul(
            "output head",
            rows,
            &placed.output,
            Scratch::Normed,
            Epilogue::Store,
            Scratch::Logits,
        );
        self.squash();
    }

    fn norm(
        &mut self,
        rows: u32,
        residual: Region,
        Pending { partials, post_norm }: Pending,
        norm: Option<Slice>,
    ) {
        let width = self.spec.width();
        let mut bindings = vec![
            ("residual", residual),
            ("output", self.reserve(Scratch::Normed, rows, width * 2)),
        ];
        bindings.extend(norm.map(|norm| ("norm", norm.into())));
        bindings.extend((partials > 0).then_some(("branch", Region::Scratch(Scratch::Branch))));
        bindings.extend(post_norm.map(|norm| norm.binding()));
        let threads = self.geometry.threads((width / 4).next_power_of_two().clamp(32, 256));
        let rescales = post_norm.is_some_and(|norm| norm.rescales);
        let shader =
            Shader::Norm { width, partials, epsilon: self.spec.norm_epsilon.into(), rescales };
        self.push("norm", shader, threads, bindings, Grid::per_row(1), Cost::default());
    }

    fn matmul(
        &mut self,
        name: &'static str,
        rows: u32,
        weights: &Projection,
        input: Scratch,
        epilogue: Epilogue,
        output: Scratch,
    ) -> Projected {
        let (operand, epilogue) = self.operand(epilogue);
        let is_head = output == Scratch::Logits;
        let reader_adds_partials = matches!(output, Scratch::Projected | Scratch::Branch);
        let shape = self.geometry.matmul(rows, weights.rows, weights.columns, reader_adds_partials);
        let (tile, partials) = (shape.tile, shape.partials);
        let (output_stride, value_bytes) = match epilogue {
            Epilogue::Pairs { .. } => (weights.rows / 2, 2),
            Epilogue::Gate { .. } | Epilogue::Gated { .. } => (weights.rows, 2),
            Epilogue::Store | Epilogue::Add => (weights.rows.next_multiple_of(8), 4),
        };
        let output = self.reserve(output, rows * partials, output_stride * value_bytes);
        for part in &weights.parts {
            let (segments, groups) = segments(part, tile.columns);
            let (units, fragment) = (weights.columns / UNIT, self.geometry.tuning.fragment);
            let shader = Shader::Matmul {
                segments,
                units,
                tile,
                fragment,
                strip: shape.strip,
                partials,
                output_stride,
                is_head,
                epilogue,
            };
            let mut bindings = vec![
                ("step", Region::Scratch(Scratch::Step)),
                ("weights", part.slice.into()),
                ("input", Region::Scratch(input)),
                ("output", output),
            ];
            bindings.extend(operand);
            let grid = Grid { x: groups, y: 1, rows_per_y: tile.rows, z: partials };
            self.push(
                name,
                shader,
                shape.threads,
                bindings,
                grid,
                product_cost(part, weights.columns),
            );
        }
        Projected { partials, stride: output_stride }
    }
}
