//! A test, and what its repetitions come to.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Vitals;

const DRIFT: f64 = 0.1;
/// The share of the rates' variance that a trend must explain, so that noise is not taken for one.
const TREND: f64 = 0.7;

/// After `depth` untimed tokens, reads `prompt` tokens at once and then `generated` one by one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, specta::Type)]
pub struct Test {
    pub prompt: u32,
    pub generated: u32,
    pub depth: u32,
}

impl Test {
    /// The context that it needs.
    pub(crate) fn end(&self) -> u32 {
        self.depth.saturating_add(self.prompt).saturating_add(self.generated)
    }
}

impl fmt::Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.prompt, self.generated) {
            (prompt, 0) => write!(f, "pp{prompt}"),
            (0, generated) => write!(f, "tg{generated}"),
            (prompt, generated) => write!(f, "pp{prompt}+tg{generated}"),
        }?;
        if self.depth > 0 { write!(f, " @ d{}", self.depth) } else { Ok(()) }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, specta::Type)]
pub struct Measurement {
    /// Such as "tg128 @ d2048".
    pub name: String,
    pub test: Test,
    /// Of each repetition.
    pub seconds: Vec<f64>,
    /// Of each repetition, in tokens a second over all sequences.
    pub rates: Vec<f64>,
    /// The mean of the rates.
    pub tokens_per_second: f64,
    /// The rates' sample deviation.
    pub deviation: f64,
    /// At the end of each repetition.
    #[serde(default)]
    pub vitals: Vec<Vitals>,
    /// If the rates rose or fell steadily by over a tenth, the change as a share of their mean.
    #[serde(default)]
    pub drift: Option<f64>,
}

impl Measurement {
    pub(crate) fn new(test: Test, sequences: u32, seconds: Vec<f64>) -> Self {
        let tokens = f64::from(test.prompt + test.generated) * f64::from(sequences);
        let rates: Vec<f64> = seconds.iter().map(|seconds| tokens / seconds).collect();
        let (tokens_per_second, deviation) = mean_and_deviation(&rates);
        let (name, vitals, drift) = (test.to_string(), Vec::new(), drift(&rates));
        Self { name, test, seconds, rates, tokens_per_second, deviation, vitals, drift }
    }

    /// The mean and sample deviation of the repetitions' durations, in seconds.
    pub fn duration(&self) -> (f64, f64) {
        mean_and_deviation(&self.seconds)
    }
}

fn mean_and_deviation(samples: &[f64]) -> (f64, f64) {
    let count = samples.len() as f64;
    let mean = samples.iter().sum::<f64>() / count.max(1.0);
    let squares: f64 = samples.iter().map(|sample| (sample - mean).powi(2)).sum();
    (mean, (squares / (count - 1.0).max(1.0)).sqrt())
}

/// The change from the first rate to the last along a fitted line, as a share of their mean, if
/// it is both large and steady.
fn drift(rates: &[f64]) -> Option<f64> {
    let count = rates.len() as f64;
    let (middle, mean) = ((count - 1.0) / 2.0, rates.iter().sum::<f64>() / count);
    let centred = (0..).zip(rates).map(|(index, rate)| (f64::from(index) - middle, rate - mean));
    let [xx, xy, yy] =
        centred.fold([0.0; 3], |[xx, xy, yy], (x, y)| [xx + x * x, xy + x * y, yy + y * y]);
    let change = xy / xx * (count - 1.0) / mean;
    (rates.len() >= 3 && change.abs() > DRIFT && xy * xy > TREND * xx * yy).then_some(change)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_large_and_steady_change_is_drift() {
        assert_eq!(drift(&[120.0, 110.0, 100.0, 90.0, 80.0]), Some(-0.4));
        assert_eq!(drift(&[80.0, 100.0, 120.0]), Some(0.4));
        assert_eq!(drift(&[102.0, 101.0, 100.0, 99.0, 98.0]), None);
        assert_eq!(drift(&[100.0, 100.0, 100.0, 50.0, 100.0]), None);
        assert_eq!([drift(&[]), drift(&[9.0, 1.0]), drift(&[5.0; 4])], [None; 3]);
    }

    #[test]
    fn the_rate_is_the_mean_of_the_repetitions_rates() {
        let test = Test { prompt: 4, generated: 2, depth: 8 };
        let measurement = Measurement::new(test, 2, vec![1.0, 2.0, 4.0]);
        assert_eq!(measurement.name, "pp4+tg2 @ d8");
        assert_eq!(measurement.rates, [12.0, 6.0, 3.0]);
        assert_eq!((measurement.tokens_per_second, measurement.deviation), (7.0, 21f64.sqrt()));
        assert_eq!(Measurement::new(test, 1, vec![2.0]).deviation, 0.0);
    }
}
