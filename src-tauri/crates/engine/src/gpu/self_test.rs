//! Checks a kernel variant against the CPU on an excerpt of the model: one layer of each kind, at
//! its real dimensions and with its real weights. Faults that drivers hide depend on both.

use std::collections::HashSet;

use super::Gpu;
use super::ledger::fingerprint;
use crate::plan::{Tuning, row_classes};
use crate::spec::{Layer, Matrix, ModelSpec};
use crate::{
    Backend, CacheTypes, Cancel, EngineError, Kernels, Model, Result, Sampling, Session, Settings,
};

const VOCABULARY: u32 = 512;
/// The least depth with decode kernels of its own.
const SPLIT_DEPTH: u32 = 256;
/// Of the normalised squared error. Sound kernels give under a tenth of it, even with int8.
const ERROR_LIMIT: f32 = 5e-3;

pub(super) struct SelfTest {
    excerpt: Model,
    settings: Settings,
    /// The rows of each step: decode, a few rows on each prefill kernel, and decode again.
    steps: Vec<u32>,
}

impl SelfTest {
    pub fn new(model: &Model, first_layer: usize, max_rows: u32, cache: CacheTypes) -> Self {
        let spec = model.spec();
        let mut seen = HashSet::new();
        let mut layers = spec.layers[first_layer..].to_vec();
        layers.retain(|layer| {
            layer.traits().into_iter().filter(|&found| seen.insert(found)).count() > 0
        });
        let cut = |matrix: Matrix| Matrix { rows: matrix.rows.min(VOCABULARY), ..matrix };
        let excerpt = ModelSpec {
            layers,
            embedding: cut(spec.embedding),
            output: cut(spec.output),
            ..spec.clone()
        };

        let mut steps = vec![1];
        let mut previous = 1;
        for class in row_classes(max_rows).filter(|&class| class > 1) {
            steps.push(std::mem::replace(&mut previous, class) + 1);
        }
        if previous > SPLIT_DEPTH {
            let others: u32 = steps[..steps.len() - 1].iter().sum();
            *steps.last_mut().expect("a step") = SPLIT_DEPTH - others;
        }
        steps.push(1);
        let context = max_rows.max(steps.iter().sum::<u32>() + 2);
        Self {
            excerpt: model.with_spec(excerpt),
            settings: Settings {
                chunk: Some(max_rows),
                all_logits: true,
                cache,
                ..Settings::with_context(context)
            },
            steps,
        }
    }

    /// Equal for tests that run the same kernels.
    pub fn fingerprint(&self, tuning: &Tuning) -> u64 {
        let spec = self.excerpt.spec();
        let layers: Vec<_> = spec.layers.iter().map(Layer::traits).collect();
        fingerprint((
            tuning,
            &spec.architecture,
            spec.embedding.ty,
            spec.output.ty,
            layers,
            &self.steps,
            self.settings.cache,
        ))
    }

    /// `Err(EngineError::Gpu)` says how the kernels are wrong.
    pub fn run(&self, gpu: &Gpu, tuning: &Tuning, cancel: &Cancel) -> Result<()> {
        // Splits attention from the last step's depth on, as only a long context otherwise would.
        let mut tuning = tuning.clone();
        let head_dims = self.excerpt.spec().attentions().map(|attention| attention.head_dim);
        tuning.attend.split_bytes = SPLIT_DEPTH * 4 * head_dims.max().unwrap_or(1);
        let load = |backend, kernels| {
            Session::load(
                &self.excerpt,
                &backend,
                &Settings { kernels, ..self.settings.clone() },
                cancel,
                &mut |_| {},
            )
        };
        let mut sessions = [
            load(Backend::Cpu, Kernels::Safe)?,
            load(Backend::Gpu(gpu.with_tuning(tuning)), Kernels::Fast)?,
        ];
        let mut random = fastrand::Rng::with_seed(1);
        let mut tokens = |count| {
            (0..count).map(|_| random.u32(..self.excerpt.spec().vocabulary())).collect::<Vec<_>>()
        };
        for &rows in &self.steps {
            let tokens = tokens(rows);
            let [truth, found] = sessions.each_mut().map(|session| logits(session, &tokens));
            compare(&truth?, &found?, rows, ERROR_LIMIT + self.settings.cache.noise())?;
        }

        // With one token left to draw from, both samplers must come near the reference's best.
        let [cpu, gpu] = &mut sessions;
        for sampling in [Sampling::GREEDY, Sampling { top_k: 1, ..Sampling::default() }] {
            let tokens = tokens(1);
            let truth = logits(cpu, &tokens)?;
            let picked = truth[gpu.feed(0, &tokens, &sampling).map_err(blame_gpu)? as usize];
            if truth.iter().filter(|&&logit| logit > picked).count() > truth.len() / 32 {
                return Err(EngineError::Gpu("the sampler picked a wrong token".into()));
            }
        }
        Ok(())
    }
}

fn logits(session: &mut Session, tokens: &[u32]) -> Result<Vec<f32>> {
    let mut all = Vec::new();
    session.logits(tokens, &mut |row| all.extend_from_slice(row))?;
    Ok(all)
}

fn compare(truth: &[f32], found: &[f32], rows: u32, limit: f32) -> Result<()> {
    let scale: f32 = truth.iter().map(|logit| logit * logit).sum();
    if !scale.is_finite() {
        return Err(EngineError::NonFinite);
    }
    let error: f32 = truth.iter().zip(found).map(|(truth, found)| (truth - found).powi(2)).sum();
    if error <= limit * scale {
        return Ok(());
    }
    let step = if rows == 1 { "decode".to_owned() } else { format!("a prefill of {rows} rows") };
    Err(EngineError::Gpu(format!(
        "{step} gave an error of {:.2e}, over the limit of {limit:.2e}",
        error / scale
    )))
}

/// The reference has just shown the weights to be sound.
fn blame_gpu(error: EngineError) -> EngineError {
    match error {
        EngineError::NonFinite => EngineError::Gpu("the output was not a number".into()),
        other => other,
    }
}
