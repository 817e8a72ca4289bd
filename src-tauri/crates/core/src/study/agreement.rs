//! Whether the timed kernels say what the reference says, on a real prompt.

use std::collections::BTreeMap;

use headroom_engine::{Sampling, Session};
use serde::{Deserialize, Serialize};

use crate::reference::Reference;
use crate::{Monitor, Result, Stage};

/// Nine times what int8 activations cost the starter model.
const MAX_MEAN_KL: f64 = 0.01;
/// Another token may be chosen only if the reference's logit for it is this near the best.
const MAX_GAP: f64 = 1.0;
/// Tokens further than this under the best logit count as one, so that a transcript stays small.
const KEPT_LOGIT_RANGE: f32 = 12.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, specta::Type)]
pub struct Agreement {
    pub depth: u32,
    pub tokens: u32,
    /// The share of tokens at which both chose the same.
    pub top1_rate: f64,
    /// Counted from 0.
    pub first_disagreement: Option<u32>,
    /// From the reference, in nats. `None` if a logit was not a number.
    pub mean_kl: Option<f64>,
    /// The CPU was too slow, so the GPU's safe kernels were the reference.
    pub reference_on_gpu: bool,
    /// Why the output counts as wrong, if it does.
    pub fault: Option<String>,
}

/// What the reference foresaw in the part of a prompt past its depth, and then said, decoding greedily.
pub(super) struct Transcript {
    depth: u32,
    prompt: Vec<u32>,
    steps: Vec<Prediction>,
    reference_on_gpu: bool,
}

impl Transcript {
    pub fn record(
        reference: &mut Reference,
        depth: u32,
        prompt: &[u32],
        tokens: u32,
        monitor: &Monitor,
    ) -> Result<Self> {
        let mut steps = Vec::new();
        let label = format!("Running the reference at depth {depth}");
        let run = Run { prompt, depth, tokens, rows: usize::MAX };
        run.decode(&mut reference.session, monitor, &label, |logits| {
            steps.push(Prediction::new(logits));
            best(logits)
        })?;
        Ok(Self { depth, prompt: prompt.to_vec(), steps, reference_on_gpu: reference.on_gpu })
    }

    /// As pairs of little-endian words: each step's token and its number of probabilities, and
    /// then those, each after its token.
    pub fn to_bytes(&self) -> Vec<u8> {
        let pairs = self.steps.iter().flat_map(|Prediction { token, probabilities }| {
            let each = probabilities.iter().map(|(&token, share)| [token, share.to_bits()]);
            std::iter::once([*token, probabilities.len() as u32]).chain(each)
        });
        pairs.flatten().flat_map(u32::to_le_bytes).collect()
    }

    /// Of the CPU's reference.
    pub fn from_bytes(bytes: &[u8], depth: u32, prompt: &[u32]) -> Self {
        let pairs = bytes.as_chunks().0.as_chunks().0.iter();
        let mut pairs = pairs.map(|pair: &[_; 2]| pair.map(u32::from_le_bytes));
        let mut steps = Vec::new();
        while let Some([token, count]) = pairs.next() {
            let kept = pairs.by_ref().take(count as usize);
            let probabilities = kept.map(|[token, bits]| (token, f32::from_bits(bits))).collect();
            steps.push(Prediction { token, probabilities });
        }
        Self { depth, prompt: prompt.to_vec(), steps, reference_on_gpu: false }
    }

    /// Feeds `session` the reference's tokens, whatever it would have chosen itself.
    pub fn compare(&self, session: &mut Session, monitor: &Monitor) -> Result<Agreement> {
        let mut differences = Vec::new();
        let label = format!("Checking agreement at depth {}", self.depth);
        let tokens = (self.steps.len() - foreseen(self.depth, &self.prompt)) as u32;
        let run = Run { prompt: &self.prompt, depth: self.depth, tokens, rows: 1 };
        run.decode(session, monitor, &label, |logits| {
            let step = &self.steps[differences.len()];
            differences.push(step.against(logits));
            step.token
        })?;
        Ok(summarize(&differences, self.depth, self.reference_on_gpu))
    }
}

/// How many of a prompt's own tokens are predicted and compared: at a depth, those past it.
pub(super) fn foreseen(depth: u32, prompt: &[u32]) -> usize {
    if depth == 0 { 0 } else { prompt.len().saturating_sub(depth as usize + 1) }
}

struct Run<'a> {
    prompt: &'a [u32],
    depth: u32,
    /// Of the reply.
    tokens: u32,
    /// How many of the prompt's compared tokens are fed at once. One takes the decode kernels.
    rows: usize,
}

impl Run<'_> {
    /// Passes each compared step's logits to `next`. The reply is the tokens that it returns.
    fn decode(
        &self,
        session: &mut Session,
        monitor: &Monitor,
        label: &str,
        mut next: impl FnMut(&[f32]) -> u32,
    ) -> Result<()> {
        let (mut token, start) =
            self.prompt.split_last().map_or((0, self.prompt), |(last, start)| (*last, start));
        let (unseen, compared) = start.split_at(start.len() - foreseen(self.depth, self.prompt));
        let total = start.len() as f32 + self.tokens as f32;
        let between_steps = |session: &Session| {
            monitor.report(Stage::Agreement, label, session.position(0) as f32 / total);
            monitor.sit_out_pause()
        };
        session.rewind(0, 0);
        let chunk = session.report().chunk.max(1) as usize;
        for piece in unseen.chunks(chunk) {
            between_steps(session)?;
            session.feed(0, piece, &Sampling::GREEDY)?;
        }
        for piece in compared.chunks(chunk.min(self.rows)) {
            between_steps(session)?;
            session.logits(piece, &mut |logits| _ = next(logits))?;
        }
        for _ in 0..self.tokens {
            between_steps(session)?;
            session.logits(&[token], &mut |logits| token = next(logits))?;
        }
        monitor.report(Stage::Agreement, label, 1.0);
        Ok(())
    }
}

/// A distribution over the next token, with its unlikely tokens taken as one.
struct Prediction {
    token: u32,
    probabilities: BTreeMap<u32, f32>,
}

struct Difference {
    same_token: bool,
    /// How far the reference's logit for the chosen token is under its best.
    gap: f64,
    kl: f64,
}

impl Prediction {
    fn new(logits: &[f32]) -> Self {
        let (token, probability) = (best(logits), softmax(logits));
        let floor = logits[token as usize] - KEPT_LOGIT_RANGE;
        let kept = (0..logits.len() as u32).filter(|&token| logits[token as usize] >= floor);
        Self {
            token,
            probabilities: kept.map(|token| (token, probability(token) as f32)).collect(),
        }
    }

    fn against(&self, logits: &[f32]) -> Difference {
        let (chosen, probability) = (best(logits), softmax(logits));
        let (mut kl, mut rest, mut other_rest) = (0.0, 1.0, 1.0);
        for (&token, &expected) in &self.probabilities {
            let (expected, found) = (f64::from(expected), probability(token));
            kl += expected * (expected / found).ln();
            (rest, other_rest) = (rest - expected, other_rest - found);
        }
        let [rest, other_rest] = [rest, other_rest].map(|share: f64| share.max(f64::EPSILON));
        kl += rest * (rest / other_rest).ln();
        let expected = |token| self.probabilities.get(&token).copied().map_or(0.0, f64::from);
        Difference {
            same_token: chosen == self.token,
            gap: (expected(self.token) / expected(chosen)).ln(),
            kl: if logits.iter().all(|logit| logit.is_finite()) { kl } else { f64::NAN },
        }
    }
}

fn summarize(differences: &[Difference], depth: u32, reference_on_gpu: bool) -> Agreement {
    let count = differences.len() as f64;
    let mean_kl = Some(differences.iter().map(|step| step.kl).sum::<f64>() / count)
        .filter(|kl| kl.is_finite());
    let blunder = differences.iter().position(|step| step.gap > MAX_GAP);
    let fault = match mean_kl {
        None => Some("a logit is not a finite number".to_owned()),
        Some(kl) if kl > MAX_MEAN_KL => {
            Some(format!("the mean KL divergence is {kl:.3}, over {MAX_MEAN_KL}"))
        }
        _ => blunder.map(|step| format!("token {step} differs where the reference was sure")),
    };
    Agreement {
        depth,
        tokens: differences.len() as u32,
        top1_rate: differences.iter().filter(|step| step.same_token).count() as f64 / count,
        first_disagreement: differences
            .iter()
            .position(|step| !step.same_token)
            .map(|step| step as u32),
        mean_kl: mean_kl.map(|kl| kl.max(0.0)),
        reference_on_gpu,
        fault,
    }
}

fn best(logits: &[f32]) -> u32 {
    let better =
        |lead: (u32, f32), (token, &logit)| if logit > lead.1 { (token, logit) } else { lead };
    (0..).zip(logits).fold((0, f32::MIN), better).0
}

/// Each token's probability.
fn softmax(logits: &[f32]) -> impl Fn(u32) -> f64 {
    let top = f64::from(logits[best(logits) as usize]);
    let weight = move |logit: f32| (f64::from(logit) - top).exp();
    let total: f64 = logits.iter().copied().map(weight).sum();
    move |token| weight(logits[token as usize]) / total
}

#[cfg(test)]
mod tests {
    use headroom_engine::standin::StandIn;
    use headroom_engine::{Backend, Settings};
    use headroom_gguf::TensorType;

    use super::*;
    use crate::timing::random_tokens;

    #[test]
    fn int8_rounding_passes_and_a_cache_that_loses_rows_is_caught_at_depth() {
        let sound = StandIn { window: 64, ..StandIn::tiny("gemma3", &[TensorType::Q4_K]) };
        let forgetful = StandIn { window: 32, ..sound.clone() };
        let (settings, monitor) = (Settings::with_context(128), Monitor::new(|_| {}));
        let agreement = |timed: &StandIn, depth| {
            let reference =
                Reference::load(&sound.build().unwrap(), &Backend::Cpu, &settings, 16, &monitor);
            let prompt = random_tokens(0, depth + 8, sound.vocabulary);
            let transcript =
                Transcript::record(&mut reference.unwrap(), depth, &prompt, 16, &monitor);
            let session =
                crate::model::load(&timed.build().unwrap(), &Backend::Cpu, &settings, &monitor);
            transcript.unwrap().compare(&mut session.unwrap(), &monitor).unwrap()
        };
        let deep = agreement(&sound, 100);
        assert_eq!(
            (deep.fault, deep.tokens),
            (None, 7 + 16),
            "the prompt past its depth counts too"
        );
        assert_eq!(agreement(&forgetful, 0).fault, None);
        let caught = agreement(&forgetful, 100);
        assert!(caught.fault.is_some(), "{caught:?}");
    }

    /// The verdict on 100 steps that match but for step 7.
    fn judge(reference: &[f32], step_7: &[f32]) -> Agreement {
        let step =
            |step| Prediction::new(reference).against(if step == 7 { step_7 } else { reference });
        summarize(&(0..100).map(step).collect::<Vec<_>>(), 0, false)
    }

    #[test]
    fn a_near_tie_may_flip() {
        let agreement = judge(&[5.0, 4.99, 0.0], &[4.99, 5.0, 0.0]);
        assert_eq!((agreement.top1_rate, agreement.first_disagreement), (0.99, Some(7)));
        assert_eq!(agreement.fault, None);
    }

    #[test]
    fn each_kind_of_fault_is_named() {
        let fault = |step_7: &[f32]| judge(&[5.0, 3.5, -20.0], step_7).fault.unwrap();
        assert!(fault(&[4.0, 4.1, -20.0]).contains("token 7 differs"));
        assert!(fault(&[5.0, 3.5, 20.0]).contains("KL divergence"));
        assert!(fault(&[5.0, 3.5, f32::NAN]).contains("not a finite number"));
        assert!(fault(&[5.0, 3.5, f32::NEG_INFINITY]).contains("not a finite number"));
    }

    #[test]
    fn merging_the_tail_barely_changes_the_divergence() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20 {
            let truth: Vec<f32> = (0..2000).map(|_| 30.0 * random.f32().powi(8)).collect();
            let noisy: Vec<f32> = truth.iter().map(|logit| logit + random.f32()).collect();
            let (p, q) = (softmax(&truth), softmax(&noisy));
            let exact: f64 = (0..2000).map(|token| p(token) * (p(token) / q(token)).ln()).sum();
            let merged = Prediction::new(&truth).against(&noisy).kl;
            assert!((merged / exact - 1.0).abs() < 0.01, "{merged} against {exact}");
        }
    }
}
