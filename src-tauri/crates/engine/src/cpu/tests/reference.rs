//! The forward pass in plain f64, a token at a time, sharing no arithmetic with the executor.
//! It covers llama, qwen3 and gemma3. The conformance tests compare all architectures with llama.cpp.

use half::f16;

use crate::Model;
use crate::spec::{Activation, Attention, Body, Branch, Layer, Matrix, Pairing, State, Vector};

/// The logits after each of `tokens`, end to end.
pub fn logits(model: &Model, tokens: &[u32]) -> Vec<f32> {
    let spec = model.spec();
    let embedding = expand(model, &spec.embedding);
    let embed = |&token: &u32| {
        embedding[token as usize].iter().map(|x| x * f64::from(spec.embedding_scale)).collect()
    };
    let mut residuals: Table = tokens.iter().map(embed).collect();
    Layer::branches_of(&spec.layers).for_each(|branch| add_branch(model, branch, &mut residuals));
    let normed = norm(model, &spec.output_norm, &residuals);
    product(model, &spec.output, &normed).concat().into_iter().map(|x| x as f32).collect()
}

type Table = Vec<Vec<f64>>;

fn add_branch(model: &Model, branch: &Branch, residuals: &mut Table) {
    let normed = norm(model, &branch.norm.unwrap(), residuals);
    let inputs: Vec<_> =
        branch.inputs.iter().map(|matrix| product(model, matrix, &normed)).collect();
    let inner = match &branch.body {
        Body::Attention(attention) => attend(model, attention, inputs.try_into().unwrap()),
        Body::FeedForward(activation) => {
            let activate = |(&g, up): (&f64, &f64)| match activation {
                Activation::Silu => up * g / (1.0 + (-g).exp()),
                Activation::Gelu => {
                    let inner = (2.0 / std::f64::consts::PI).sqrt() * (g + 0.044715 * g.powi(3));
                    up * 0.5 * g * (1.0 + inner.tanh())
                }
            };
            inputs[0]
                .iter()
                .zip(&inputs[1])
                .map(|(g, u)| g.iter().zip(u).map(activate).collect())
                .collect()
        }
        other => panic!("no reference for {other:?}"),
    };
    let mut out = product(model, &branch.output, &inner);
    if let Some(post_norm) = &branch.post_norm {
        out = norm(model, &post_norm.weights, &out);
    }
    residuals.iter_mut().flatten().zip(out.concat()).for_each(|(sum, new)| *sum += new);
}

fn attend(
    model: &Model,
    attention: &Attention,
    [mut queries, mut keys, mut values]: [Table; 3],
) -> Table {
    if let [query, key] = &attention.head_norms[..] {
        (queries, keys) = (norm(model, query, &queries), norm(model, key, &keys));
    }
    let (rope, dim) = (&model.spec().ropes[attention.rope.unwrap()], attention.head_dim as usize);
    for (position, (query, key)) in queries.iter_mut().zip(&mut keys).enumerate() {
        for head in query.chunks_mut(dim).chain(key.chunks_mut(dim)) {
            for pair in 0..dim / 2 {
                let period = f64::from(rope.base).powf(2.0 * pair as f64 / dim as f64);
                let (sin, cos) = (position as f64 / f64::from(rope.stretch) / period).sin_cos();
                let (a, b) = match rope.pairing {
                    Pairing::Adjacent => (2 * pair, 2 * pair + 1),
                    Pairing::Halves => (pair, pair + dim / 2),
                };
                (head[a], head[b]) = (head[a] * cos - head[b] * sin, head[a] * sin + head[b] * cos);
            }
        }
    }
    keys.iter_mut().chain(&mut values).flatten().for_each(|x| *x = f16::from_f64(*x).to_f64());

    let group = (attention.heads / attention.kv_heads) as usize;
    let mut out = vec![vec![0.0; queries[0].len()]; queries.len()];
    for (position, out) in out.iter_mut().enumerate() {
        let seen = (0..=position).filter(|earlier| match attention.state {
            State::Full => true,
            State::Ring { window } => position - earlier < window as usize,
        });
        for (head, query) in queries[position].chunks(dim).enumerate() {
            let at = head / group * dim;
            let weight = |p: usize| (dot(query, &keys[p][at..]) * f64::from(attention.scale)).exp();
            let total: f64 = seen.clone().map(weight).sum();
            for earlier in seen.clone() {
                let share = weight(earlier) / total;
                (0..dim).for_each(|i| out[head * dim + i] += share * values[earlier][at + i]);
            }
        }
    }
    out
}

/// Norms each run of `weights.len` values.
fn norm(model: &Model, weights: &Vector, table: &Table) -> Table {
    let (weights, mut table) = (model.values(weights), table.clone());
    for run in table.iter_mut().flat_map(|row| row.chunks_mut(weights.len())) {
        let rms = (dot(run, run) / run.len() as f64 + f64::from(model.spec().norm_epsilon)).sqrt();
        run.iter_mut().zip(&weights).for_each(|(x, &weight)| *x *= f64::from(weight) / rms);
    }
    table
}

fn product(model: &Model, matrix: &Matrix, input: &Table) -> Table {
    let rows = expand(model, matrix);
    input.iter().map(|x| rows.iter().map(|row| dot(row, x)).collect()).collect()
}

fn expand(model: &Model, matrix: &Matrix) -> Table {
    let mut values = vec![0.0; (matrix.rows * matrix.columns) as usize];
    matrix.ty.dequantize(model.rows(matrix), &mut values);
    let widen = |row: &[f32]| row.iter().copied().map(f64::from).collect();
    values.chunks(matrix.columns as usize).map(widen).collect()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
