//! Whether the timed kernels say what the reference says, on a real prompt.

use headroom_engine::{Sampling, Session};

use super::divergence::{Prediction, best, summarize};
use crate::results::RunAgreement;
use crate::timing::Reference;
use crate::{Monitor, Result, Stage};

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
    pub fn compare(&self, session: &mut Session, monitor: &Monitor) -> Result<RunAgreement> {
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
}
