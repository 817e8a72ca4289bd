//! Recurrent bodies, and the state of every layer and sequence.

use std::io;

use headroom_simd::{Buffer, Cpu, Gate, Recurrence, Taps, Token, rms_norm};

use super::plan::Plan;
use super::vectors::Vectors;
use crate::executor::{Row, Snapshot};
use crate::spec::{Branch, Convolution, ModelSpec, Rule, Scan};

/// Laid out as `[branch][sequence]`, each with its convolution's state first.
pub(super) struct States {
    values: Buffer,
    snapshot: Buffer,
    sequences: usize,
    /// Where the next branch of this step has its state.
    next: usize,
}

/// One sequence's part of a step.
pub(super) struct Run<'a> {
    pub cpu: &'a mut Cpu,
    pub vectors: &'a Vectors,
    pub state: &'a mut [f32],
    pub projected: &'a mut [f32],
    pub width: usize,
    pub out: &'a mut [f32],
}

impl States {
    pub fn new(spec: &ModelSpec, plan: &Plan) -> io::Result<Self> {
        let [values, snapshot] = plan.states(spec).map(Buffer::zeroed);
        Ok(Self { values: values?, snapshot: snapshot?, sequences: plan.sequences, next: 0 })
    }

    pub fn snapshot(&mut self, action: Snapshot) {
        let (from, to) = action.direction((&mut self.values, &mut self.snapshot));
        to.copy_from_slice(from);
    }

    pub fn start_step(&mut self) {
        self.next = 0;
    }

    /// Passes on each sequence's state for the step's next recurrent branch, and which rows it has.
    pub fn each_run(
        &mut self,
        branch: &Branch,
        rows: &[Row],
        mut each: impl FnMut(&mut [f32], usize, usize),
    ) {
        let (len, mut first) = (branch.state_values() as usize, 0);
        for run in rows.chunk_by(|a, b| a.sequence == b.sequence) {
            let state = &mut self.values[self.next + run[0].sequence as usize * len..][..len];
            if run[0].position == 0 {
                state.fill(0.0);
            }
            each(state, first, run.len());
            first += run.len();
        }
        self.next += self.sequences * len;
    }
}

impl Run<'_> {
    pub fn short_convolution(mut self, convolution: &Convolution) {
        let channels = convolution.channels as usize;
        for row in self.projected.chunks_mut(self.width) {
            let (inputs, rest) = row.split_at_mut(channels);
            inputs.iter_mut().zip(&rest[channels..]).for_each(|(input, gate)| *input *= gate);
        }
        self.convolve(convolution, None);
        for (out, row) in self.out.chunks_mut(channels).zip(self.projected.chunks(self.width)) {
            let products = row.iter().zip(&row[channels..]).map(|(sum, gate)| sum * gate);
            out.iter_mut().zip(products).for_each(|(out, product)| *out = product);
        }
    }

    pub fn scan(mut self, scan: &Scan) {
        self.convolve(&scan.convolution, Some(Gate::Silu));
        let Self { cpu, vectors, state, projected, width, out } = self;
        let [heads, dim, groups, state_dim] =
            [scan.heads, scan.head_dim, scan.groups, scan.state_dim].map(|size| size as usize);
        let (columns, is_delta) = (scan.columns(), scan.rule == Rule::Delta);
        if is_delta {
            cpu.each_row(projected, width, |_, row| {
                for (index, head) in row[..2 * groups * state_dim].chunks_mut(state_dim).enumerate()
                {
                    let length =
                        head.iter().map(|x| x * x).sum::<f32>().sqrt().max(scan.norm_epsilon);
                    let wanted =
                        if index < groups { (state_dim as f32).sqrt().recip() } else { 1.0 };
                    head.iter_mut().for_each(|value| *value *= wanted / length);
                }
            });
        }

        let of_heads: Vec<_> = scan.of_heads().iter().map(|vector| vectors.get(vector)).collect();
        let projected = &*projected;
        let token = |row: usize, head: usize| {
            let from =
                |column: u32, offset: usize| &projected[row * width + column as usize + offset..];
            let group = if is_delta { head % groups } else { head / (heads / groups) };
            let step = softplus(from(columns.steps, head)[0] + of_heads[0][head]);
            Token {
                query: &from(columns.queries, group * state_dim)[..state_dim],
                key: &from(columns.keys, group * state_dim)[..state_dim],
                values: &from(columns.values, head * dim)[..dim],
                decay: (step * of_heads[1][head]).exp(),
                strength: if is_delta {
                    (1.0 + (-from(columns.strengths, head)[0]).exp()).recip()
                } else {
                    step
                },
                skip: of_heads.get(2).map_or(0.0, |skips| skips[head]),
            }
        };
        let state = &mut state[scan.convolution.state_values() as usize..];
        cpu.scan(&Recurrence { heads, dim, state_dim, is_delta, token: &token }, state, out);

        let (inner, span, weights) =
            (heads * dim, scan.norm_span() as usize, vectors.get(&scan.norm));
        let gate = |cpu: &mut Cpu, out: &mut [f32]| {
            cpu.gate_by(Gate::Silu, &projected[columns.gates as usize..], width, out, inner)
        };
        if !is_delta {
            gate(cpu, out);
        }
        cpu.each_row(out, span, |index, out| {
            rms_norm(out, &weights[index * span % weights.len()..], scan.norm_epsilon)
        });
        if is_delta {
            gate(cpu, out);
        }
    }

    fn convolve(&mut self, convolution: &Convolution, activation: Option<Gate>) {
        let bias = convolution.bias.map(|bias| self.vectors.get(&bias));
        let taps = Taps { weights: self.vectors.get(&convolution.taps), bias, activation };
        let history = &mut self.state[..convolution.state_values() as usize];
        self.cpu.convolve(&taps, history, self.projected, self.width);
    }
}

fn softplus(x: f32) -> f32 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}
