//! The programs for one row: five dispatches for a plain layer, each of which stages the next one's input.

use super::builder::{Bindings, Builder, product_cost, segments};
use super::format::UNIT;
use super::geometry::Product;
use super::kernel::{Epilogue, Projected, Runs, Shader, Staged};
use super::placed::{Mixer, PlacedBranch, PlacedPostNorm};
use super::placement::Projection;
use super::recurrence::Pass;
use super::{Cost, Grid, Region, Scratch, Slice};

/// Under WebGPU's limit on workgroups in one dimension.
const GRID_WIDTH: u32 = 1 << 15;
/// Staged values are rounded in groups of this many, so a workgroup must have whole groups.
pub(super) const STAGED_GROUP: u32 = 16;

const RESIDUAL: Region = Region::Scratch(Scratch::Residual);

/// An input to products: where it is staged, in what form, and through which norm.
#[derive(Clone, Copy)]
pub(super) struct Input {
    scratch: Scratch,
    pub staged: Staged,
    norm: Option<Slice>,
}

impl Input {
    /// What the kernel that stages it binds.
    pub fn bindings(&self) -> Bindings {
        let norm = self.norm.map(|norm| ("norm", norm.into()));
        [("emitted", Region::Scratch(self.scratch))].into_iter().chain(norm).collect()
    }
}

/// Where a product's outputs go: as they are, staged for the next product, or both.
#[derive(Clone, Copy)]
struct Outputs {
    epilogue: Epilogue,
    plain: Option<Scratch>,
    staged: Option<Input>,
}

impl Outputs {
    fn stored(scratch: Scratch) -> Self {
        Self { epilogue: Epilogue::Store, plain: Some(scratch), staged: None }
    }
}

impl Builder<'_> {
    /// Leaves the output head's input staged.
    pub(super) fn decode_layers(&mut self, depth: u32) {
        self.embed(1);
        let placed = self.placed.clone();
        if let Some((projection, norm)) = &placed.layer_inputs {
            let (input, embedded) =
                (self.input(Scratch::Normed, [projection], None), self.embedded(1));
            self.stage(input, embedded, None, None);
            self.matvec(
                "layer inputs' projection",
                projection,
                input,
                Outputs::stored(Scratch::Projected),
            );
            self.combine_layer_inputs(1, one_row(projection), *norm);
        }
        let mut input = self.branch_input(&placed.branches[0]);
        self.stage(input, RESIDUAL, None, None);
        for (index, branch) in placed.branches.iter().enumerate() {
            let inner = self.input(branch.inner, [&branch.output], None);
            self.expand_row(branch, input, inner);
            let projected = one_row(&branch.inputs[0].weights);
            let pass = Pass { rows: 1, runs: Runs::One, projected, staged: Some(inner.staged) };
            match &branch.mixer {
                Some(Mixer::Attention(attention)) => {
                    self.attend_row(attention, projected, depth, inner)
                }
                Some(Mixer::ShortConvolution(convolution)) => {
                    self.short_convolution(convolution, pass)
                }
                Some(Mixer::Scan(scan)) => self.scan(scan, pass),
                None => {}
            }
            input = match placed.branches.get(index + 1) {
                Some(next) => self.branch_input(next),
                None => self.head_input(),
            };
            self.contract_row(branch, inner, input);
        }
    }

    pub(super) fn head_of_row(&mut self, after_prefill: bool) {
        let input = self.head_input();
        if after_prefill {
            self.stage(input, RESIDUAL, None, Some(("step", Region::Scratch(Scratch::Step))));
        }
        self.matvec(
            "output head",
            &self.placed.clone().output,
            input,
            Outputs::stored(Scratch::Logits),
        );
        self.squash();
    }

    fn expand_row(&mut self, branch: &PlacedBranch, input: Input, inner: Input) {
        for product in &branch.inputs {
            let outputs = match product.epilogue {
                Epilogue::Store => Outputs::stored(product.output),
                epilogue => Outputs { epilogue, plain: None, staged: Some(inner) },
            };
            self.matvec(product.name, &product.weights, input, outputs);
        }
    }

    fn contract_row(&mut self, branch: &PlacedBranch, input: Input, next: Input) {
        let name = branch.output_name;
        let Some(post_norm) = branch.post_norm else {
            let outputs = Outputs {
                epilogue: Epilogue::Add,
                plain: Some(Scratch::Residual),
                staged: Some(next),
            };
            return self.matvec(name, &branch.output, input, outputs);
        };
        self.matvec(name, &branch.output, input, Outputs::stored(Scratch::Branch));
        self.stage(
            next,
            RESIDUAL,
            Some(post_norm),
            Some(("branch", Region::Scratch(Scratch::Branch))),
        );
    }

    fn branch_input(&mut self, branch: &PlacedBranch) -> Input {
        self.input(
            Scratch::Normed,
            branch.inputs.iter().map(|product| &product.weights),
            branch.norm,
        )
    }

    fn head_input(&mut self) -> Input {
        let placed = self.placed.clone();
        self.input(Scratch::Normed, [&placed.output], Some(placed.output_norm))
    }

    /// In int8 only if all that reads it is quantised.
    fn input<'p>(
        &mut self,
        scratch: Scratch,
        readers: impl IntoIterator<Item = &'p Projection>,
        norm: Option<Slice>,
    ) -> Input {
        let mut staged = Staged { units: 0, int8: self.geometry.tuning.int8 };
        for reader in readers {
            staged.units = reader.columns / UNIT;
            staged.int8 &= reader
                .parts
                .iter()
                .flat_map(|part| &part.runs)
                .all(|run| run.format.scales.is_some());
        }
        self.reserve(scratch, staged.units, if staged.int8 { 3 * 16 } else { 9 * 16 });
        Input { scratch, staged, norm }
    }

    fn stage(
        &mut self,
        input: Input,
        residual: Region,
        post_norm: Option<PlacedPostNorm>,
        extra: Option<(&'static str, Region)>,
    ) {
        let threads = self.geometry.threads(256);
        let rescales = post_norm.is_some_and(|norm| norm.rescales);
        let shader = Shader::Stage {
            staged: input.staged,
            epsilon: self.spec.norm_epsilon.into(),
            rescales,
        };
        let mut bindings = input.bindings();
        bindings.push(("residual", residual));
        bindings.extend(extra.into_iter().chain(post_norm.map(|norm| norm.binding())));
        self.push(
            "stage",
            shader,
            threads,
            bindings,
            Grid::per_row(self.spec.width().div_ceil(threads)),
            Cost::default(),
        );
    }

    fn matvec(&mut self, name: &'static str, weights: &Projection, input: Input, outputs: Outputs) {
        let Outputs { epilogue, plain, staged } = outputs;
        let mut bindings = staged.map_or(Vec::new(), |staged| staged.bindings());
        bindings.push(("input", Region::Scratch(input.scratch)));
        bindings
            .extend(plain.map(|scratch| ("output", self.reserve(scratch, 1, weights.rows * 4))));
        let (operand, epilogue) = self.operand(epilogue);
        bindings.extend(operand);
        let rows_per_output = if let Epilogue::Pairs { .. } = epilogue { 2 } else { 1 };
        let least_rows = rows_per_output * staged.map_or(1, |_| STAGED_GROUP);
        for part in &weights.parts {
            let (rows, units, registers) = (part.rows(), input.staged.units, part.registers());
            let product = Product { rows, units, registers, least_rows, rows_per_output };
            let (threads, teams) = self.geometry.matvec(product);
            let (segments, groups) = segments(part, teams.rows());
            let shader = Shader::Matvec {
                segments,
                input: input.staged,
                epsilon: input.norm.map(|_| self.spec.norm_epsilon.into()),
                teams,
                grid_width: (groups > GRID_WIDTH).then_some(GRID_WIDTH),
                epilogue,
                staged: staged.map(|input| input.staged),
            };
            let bindings = [&bindings[..], &[("weights", part.slice.into())]].concat();
            let grid =
                Grid { y: groups.div_ceil(GRID_WIDTH), ..Grid::per_row(groups.min(GRID_WIDTH)) };
            self.push(name, shader, threads, bindings, grid, product_cost(part, weights.columns));
        }
    }
}

fn one_row(weights: &Projection) -> Projected {
    Projected { partials: 1, stride: weights.rows }
}
