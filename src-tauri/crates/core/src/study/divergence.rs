//! How far one step's logits are from the reference's, and when that is a fault.

use std::collections::BTreeMap;

use crate::results::RunAgreement;

/// Nine times what int8 activations cost the starter model.
const MAX_MEAN_KL: f64 = 0.01;
/// Another token may be chosen only if the reference's logit for it is this near the best.
const MAX_GAP: f64 = 1.0;
/// Tokens further than this under the best logit count as one, so that a transcript stays small.
const KEPT_LOGIT_RANGE: f32 = 12.0;

/// A distribution over the next token, with its unlikely tokens taken as one.
pub(super) struct Prediction {
    pub token: u32,
    pub probabilities: BTreeMap<u32, f32>,
}

pub(super) struct Difference {
    same_token: bool,
    /// How far the reference's logit for the chosen token is under its best.
    gap: f64,
    kl: f64,
}

impl Prediction {
    pub fn new(logits: &[f32]) -> Self {
        let (token, probability) = (best(logits), softmax(logits));
        let floor = logits[token as usize] - KEPT_LOGIT_RANGE;
        let kept = (0..logits.len() as u32).filter(|&token| logits[token as usize] >= floor);
        Self {
            token,
            probabilities: kept.map(|token| (token, probability(token) as f32)).collect(),
        }
    }

    pub fn against(&self, logits: &[f32]) -> Difference {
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

pub(super) fn summarize(
    differences: &[Difference],
    depth: u32,
    reference_on_gpu: bool,
) -> RunAgreement {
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
    RunAgreement {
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

pub(super) fn best(logits: &[f32]) -> u32 {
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
    use super::*;

    /// The verdict on 100 steps that match but for step 7.
    fn judge(reference: &[f32], step_7: &[f32]) -> RunAgreement {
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
