//! Which of the catalogue's models to start with.

use serde::{Deserialize, Serialize};

use super::{ModelFits, VariantFit, Verdict};

const MOST_SHARE: f64 = 0.7;
const LEAST_TOKENS_PER_SECOND: f64 = 10.0;
/// How much faster an alternative must be to be worth naming.
const FASTER_BY: f64 = 1.5;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, specta::Type)]
pub struct Recommendation {
    pub model: String,
    pub reason: String,
    pub faster: Option<String>,
}

pub(super) fn recommend(catalogue: &[ModelFits]) -> Option<Recommendation> {
    let mut sound: Vec<_> = catalogue
        .iter()
        .flat_map(|model| model.variants.iter().map(move |variant| (model, variant)))
        .filter(|(model, variant)| is_sound(model, variant))
        .collect();
    sound.sort_by_key(|(model, variant)| (model.parameters, variant.bytes));
    let (_, best) = sound.pop()?;
    let speed_up = |other: &VariantFit| match speed(other).zip(speed(best)) {
        Some((other, best)) => other / best,
        None => weights(best) / weights(other),
    };
    let faster = sound.iter().rfind(|(_, other)| speed_up(other) >= FASTER_BY);
    let speed = speed(best).map_or("its speed there is unknown".to_owned(), |speed| {
        format!("it should decode about {speed:.0} tokens a second")
    });
    let percent = 100.0 * best.fit.share?;
    Some(Recommendation {
        model: best.model.clone(),
        reason: format!(
            "It is the largest that leaves room: it takes {percent:.0}% of the budget, and {speed}."
        ),
        faster: faster.map(|(_, variant)| variant.model.clone()),
    })
}

/// A model that comes in nothing of 4 bits or more was trained in fewer.
fn is_sound(model: &ModelFits, variant: &VariantFit) -> bool {
    let is_native = model.variants.iter().all(|variant| variant.bits() < Some(4));
    let fit = &variant.fit;
    variant.bits().is_some_and(|bits| is_native || bits >= 4)
        && fit.verdict == Verdict::Fits
        && fit.share.is_some_and(|share| share <= MOST_SHARE)
        && speed(variant).is_none_or(|speed| speed >= LEAST_TOKENS_PER_SECOND)
}

/// What a token reads, which leaves out a file's lookup tables.
fn weights(variant: &VariantFit) -> f64 {
    variant.fit.plan.as_ref().map_or(variant.bytes, |plan| plan.weights_bytes) as f64
}

fn speed(variant: &VariantFit) -> Option<f64> {
    let imported = variant.imported_speed.as_ref().map(|speed| speed.tokens_per_second);
    variant.fit.forecast.map(|forecast| forecast.tokens_per_second).or(imported)
}
