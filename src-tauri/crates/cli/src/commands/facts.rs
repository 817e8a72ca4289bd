//! How the commands that describe a device word it.

use headroom_core::results::word;
use headroom_core::{AdapterInfo, Capacity, ImportedSpeed};

/// A name, and its value if that is known.
pub type Fact = (&'static str, Option<String>);

pub fn budgets(Capacity { tier, budget, .. }: &Capacity) -> Vec<Fact> {
    vec![
        ("Tier", Some(word(tier))),
        ("Memory", Some(word(budget.strategy))),
        ("GPU budget", Some(format!("{} MiB. {}", budget.gpu_mib, budget.gpu_source))),
        ("Host budget", Some(format!("{} MiB. {}", budget.host_mib, budget.host_source))),
    ]
}

pub fn table(facts: Vec<Fact>) -> String {
    let line = |(name, value): Fact| format!("{name:16}{}", value.as_deref().unwrap_or("unknown"));
    facts.into_iter().map(line).collect::<Vec<_>>().join("\n")
}

pub fn title(gpu: &AdapterInfo) -> String {
    format!("{} ({}, {})", gpu.name, word(gpu.kind), gpu.backend)
}

pub fn imported(ImportedSpeed { tokens_per_second, device, .. }: &ImportedSpeed) -> String {
    format!("{tokens_per_second:.1} tokens/s measured on {device}")
}
