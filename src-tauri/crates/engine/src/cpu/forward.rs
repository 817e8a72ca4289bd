//! The forward pass. Every table has one row of f32 values for each token of the step.

use std::f32::consts::FRAC_1_SQRT_2;
use std::io;
use std::ops::Range;

use headroom_simd::{Buffer, Cpu, Gate, Staging, Visible, Weights, rms_norm};

use super::cache::Cache;
use super::plan::Plan;
use super::recurrence::{Run, States};
use super::rope::Rotation;
use super::vectors::Vectors;
use crate::executor::Row;
use crate::spec::{Activation, Attention, Body, Branch, LayerInputs, MAX_HEAD_DIM, Matrix, Vector};
use crate::{Cancel, Model, Result};

pub(super) struct Forward {
    model: Model,
    layers: Range<usize>,
    cancel: Cancel,
    cpu: Cpu,
    vectors: Vectors,
    rotations: Vec<Rotation>,
    cache: Cache,
    pub states: States,
    residual: Buffer,
    /// A row holds those of all layers.
    layer_inputs: Buffer,
    /// What the next product reads.
    input: Buffer,
    staging: Staging,
    /// What the last product wrote.
    projected: Buffer,
    logits: Buffer,
    logit_rows: usize,
}

impl Forward {
    pub fn new(model: &Model, plan: &Plan, cancel: &Cancel) -> io::Result<Self> {
        let (spec, stop) = (model.spec(), cancel.clone());
        let cache = Cache::new(spec, plan)?;
        let [residual, layer_inputs, input, projected, logits] =
            plan.tables(spec).map(Buffer::zeroed);
        let rotation = |rope| Rotation::new(model, rope, plan.rows);
        Ok(Self {
            model: model.clone(),
            layers: plan.layers.clone(),
            cancel: cancel.clone(),
            cpu: Cpu::new(plan.threads, move || stop.check().is_err())?,
            vectors: Vectors::new(model, plan),
            rotations: spec.ropes.iter().map(rotation).collect::<io::Result<_>>()?,
            cache,
            states: States::new(spec, plan)?,
            residual: residual?,
            layer_inputs: layer_inputs?,
            input: input?,
            staging: Staging::new(plan.staging(spec), plan.int8)?,
            projected: projected?,
            logits: logits?,
            logit_rows: plan.logit_rows,
        })
    }

    pub fn kernels(&self, plan: &Plan) -> String {
        let rounds = |matrix: &Matrix| self.cpu.rounds_to_int8(matrix.ty, &self.staging);
        let int8 = plan.matrices(self.model.spec()).iter().any(rounds);
        let activations = if int8 { "int8 activations in decode" } else { "f32 activations" };
        format!("CPU {} with {activations}", self.cpu.instruction_set())
    }

    /// Takes `rows` through the layers, from their `residuals` or else from their embeddings.
    pub fn run(&mut self, rows: &[Row], residuals: Option<&[f32]>) -> Result<()> {
        let model = self.model.clone();
        let (spec, count) = (model.spec(), rows.len());
        self.embed(rows);
        if let Some(inputs) = spec.layer_inputs.as_ref().filter(|_| !self.layers.is_empty()) {
            self.make_layer_inputs(inputs, rows);
        }
        if let Some(residuals) = residuals {
            self.residual[..residuals.len()].copy_from_slice(residuals);
        }
        self.rotations.iter_mut().for_each(|rotation| rotation.prepare(rows));
        self.states.start_step();
        for (index, layer) in spec.layers[self.layers.clone()].iter().enumerate() {
            for branch in &layer.branches {
                self.normalize(0..count, branch.norm.as_ref());
                self.project(&branch.inputs, count);
                self.apply_body(index, branch, rows);
                self.add_output(branch, count);
            }
            self.cancel.check()?;
        }
        Ok(())
    }

    pub fn residuals(&self, rows: usize) -> &[f32] {
        &self.residual[..rows * self.width()]
    }

    /// Passes on the index and the logits of each of `rows` of the last run.
    pub fn logits(
        &mut self,
        rows: Range<usize>,
        each: &mut dyn FnMut(usize, &mut [f32]) -> Result<()>,
    ) -> Result<()> {
        let model = self.model.clone();
        let (spec, vocabulary) = (model.spec(), model.spec().vocabulary() as usize);
        for first in rows.clone().step_by(self.logit_rows) {
            let group = first..rows.end.min(first + self.logit_rows);
            self.normalize(group.clone(), Some(&spec.output_norm));
            let input = &self.input[..group.len() * self.width()];
            let logits = &mut self.logits[..group.len() * vocabulary];
            self.cpu.multiply(&[weights(&model, &spec.output)], input, &mut self.staging, logits);
            for (row, logits) in group.zip(logits.chunks_mut(vocabulary)) {
                self.cancel.check()?;
                if spec.logit_scale != 1.0 {
                    logits.iter_mut().for_each(|logit| *logit *= spec.logit_scale);
                }
                if let Some(cap) = spec.logit_cap {
                    self.cpu.soft_cap(logits, cap);
                }
                each(row, logits)?;
            }
        }
        Ok(())
    }

    fn width(&self) -> usize {
        self.model.spec().width() as usize
    }

    fn embed(&mut self, rows: &[Row]) {
        let (model, spec, width) = (&self.model, self.model.spec(), self.width());
        self.cpu.each_row(&mut self.residual[..rows.len() * width], width, |row, residual| {
            model.look_up(&spec.embedding, rows[row].token, spec.embedding_scale, residual);
        });
    }

    /// From the embeddings, which the residuals still are.
    fn make_layer_inputs(&mut self, inputs: &LayerInputs, rows: &[Row]) {
        self.normalize(0..rows.len(), None);
        let all = self.project(&[inputs.projection], rows.len());
        let (len, scale) = (inputs.norm.len as usize, (self.width() as f32).sqrt().recip());
        let (model, norm) = (&self.model, self.vectors.get(&inputs.norm));
        let projected = &mut self.projected[..rows.len() * all];
        self.cpu.each_row(projected, len, |_, own| {
            own.iter_mut().for_each(|value| *value *= scale);
            rms_norm(own, norm, model.spec().norm_epsilon);
        });
        self.cpu.each_row(&mut self.layer_inputs[..rows.len() * all], all, |row, sums| {
            model.look_up(&inputs.table, rows[row].token, (len as f32).sqrt(), sums);
            for (sum, normed) in sums.iter_mut().zip(&projected[row * all..]) {
                *sum = (*sum + normed) * FRAC_1_SQRT_2;
            }
        });
    }

    /// `input = norm(residual[rows])`
    fn normalize(&mut self, rows: Range<usize>, norm: Option<&Vector>) {
        let (width, epsilon) = (self.width(), self.model.spec().norm_epsilon);
        let (residual, norm) =
            (&self.residual[rows.start * width..], norm.map(|norm| self.vectors.get(norm)));
        self.cpu.each_row(&mut self.input[..rows.len() * width], width, |row, input| {
            input.copy_from_slice(&residual[row * width..][..width]);
            if let Some(norm) = norm {
                rms_norm(input, norm, epsilon);
            }
        });
    }

    /// `projected = matrices · input`, side by side. Returns the width of that table.
    fn project(&mut self, matrices: &[Matrix], rows: usize) -> usize {
        let width = matrices.iter().map(|matrix| matrix.rows as usize).sum();
        let input = &self.input[..rows * matrices[0].columns as usize];
        let matrices: Vec<_> = matrices.iter().map(|matrix| weights(&self.model, matrix)).collect();
        self.cpu.multiply(&matrices, input, &mut self.staging, &mut self.projected[..rows * width]);
        width
    }

    /// `input = body(projected)`
    fn apply_body(&mut self, layer: usize, branch: &Branch, rows: &[Row]) {
        let (width, inner) = (branch.projected() as usize, branch.output.columns as usize);
        let Self { cpu, vectors, input, projected, .. } = self;
        let (activation, values, stride) = match &branch.body {
            Body::Attention(attention) => return self.attend(layer, attention, rows, width),
            Body::FeedForward(activation) => (activation, &projected[inner..], width),
            Body::LayerInput { layer, activation } => {
                let inputs =
                    self.model.spec().layer_inputs.as_ref().expect("a model with layer inputs");
                (
                    activation,
                    &self.layer_inputs[*layer as usize * inner..],
                    inputs.table.columns as usize,
                )
            }
            recurrent => {
                return self.states.each_run(branch, rows, |state, first, count| {
                    let projected = &mut projected[first * width..][..count * width];
                    let out = &mut input[first * inner..][..count * inner];
                    let run = Run { cpu, vectors, state, projected, width, out };
                    match recurrent {
                        Body::Scan(scan) => run.scan(scan),
                        Body::ShortConvolution(convolution) => run.short_convolution(convolution),
                        _ => unreachable!("the other bodies are matched above"),
                    }
                });
            }
        };
        let gate = match activation {
            Activation::Silu => Gate::Silu,
            Activation::Gelu => Gate::Gelu,
        };
        let out = &mut input[..rows.len() * inner];
        cpu.each_row(out, inner, |row, out| out.copy_from_slice(&values[row * stride..][..inner]));
        cpu.gate_by(gate, projected, width, out, inner);
    }

    fn attend(&mut self, layer: usize, attention: &Attention, rows: &[Row], width: usize) {
        let projected = &mut self.projected[..rows.len() * width];
        let (dim, epsilon) = (attention.head_dim as usize, self.model.spec().norm_epsilon);
        let (queries, keys) = (attention.heads as usize, attention.new_heads() as usize);
        let rotation = attention.rope.map(|rope| &self.rotations[rope]);
        let all = |vectors: &[Vector]| {
            vectors.iter().map(|vector| self.vectors.get(vector)).collect::<Vec<_>>()
        };
        let (biases, norms) = (all(&attention.biases), all(&attention.head_norms));
        self.cpu.each_row(projected, width, |row, projected| {
            projected
                .iter_mut()
                .zip(biases.iter().copied().flatten())
                .for_each(|(value, bias)| *value += bias);
            let mut heads = projected.chunks_mut(dim);
            for (index, head) in heads.by_ref().take(queries + keys).enumerate() {
                if let Some(norm) = norms.get(usize::from(index >= queries)) {
                    rms_norm(head, norm, epsilon);
                }
                rotation.inspect(|rotation| rotation.apply(row, head));
                if let Some(growth) = attention.growth.filter(|_| index < queries) {
                    let factor =
                        1.0 + growth.rate * ((rows[row].position / growth.period) as f32).ln_1p();
                    head.iter_mut().for_each(|value| *value *= factor);
                }
            }
            if attention.norms_values {
                heads
                    .take(keys)
                    .for_each(|head| rms_norm(head, &[1.0; MAX_HEAD_DIM as usize], epsilon));
            }
        });

        let heads = self.cache.append(layer, attention, rows, projected);
        let visible = rows.iter().map(|&Row { sequence, position, .. }| Visible {
            sequence: sequence as usize,
            positions: attention.state.first_visible(position) as usize..position as usize + 1,
        });
        let out = &mut self.input[..rows.len() * queries * dim];
        self.cpu.attend(heads, &visible.collect::<Vec<_>>(), projected, &mut self.staging, out);
        if attention.is_gated {
            self.cpu.gate_by(
                Gate::Sigmoid,
                &projected[(queries + 2 * keys) * dim..],
                width,
                out,
                queries * dim,
            );
        }
    }

    /// `residual += post_norm(output · input)`
    fn add_output(&mut self, branch: &Branch, rows: usize) {
        let width = self.project(&[branch.output], rows);
        let projected = &mut self.projected[..rows * width];
        if let Some(norm) = &branch.post_norm {
            let (norm, epsilon) = (self.vectors.get(&norm.weights), self.model.spec().norm_epsilon);
            self.cpu.each_row(projected, width, |_, row| rms_norm(row, norm, epsilon));
        }
        let rescale = branch.post_norm.and_then(|norm| norm.rescale);
        let factor = rescale.map_or(1.0, |factor| self.vectors.get(&factor)[0]);
        self.cpu.each_row(&mut self.residual[..rows * width], width, |row, residual| {
            let sums = residual.iter_mut().zip(&projected[row * width..]);
            sums.for_each(|(sum, new)| *sum = (*sum + new) * factor);
        });
    }
}

fn weights<'a>(model: &'a Model, matrix: &Matrix) -> Weights<'a> {
    Weights { ty: matrix.ty, columns: matrix.columns as usize, bytes: model.rows(matrix) }
}
