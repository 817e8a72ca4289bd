//! How a record is begun and ended, and how it spells its ids, times and words.

use serde::Serialize;

use super::privacy::file_name;
use super::record::*;
use crate::library::{Catalogue, ModelRef};

/// The time as records hold it, which sorts as text.
pub(super) fn now() -> String {
    stamp(jiff::Timestamp::now())
}

/// A time in a file, as records hold it. The error is a sentence about it.
pub(super) fn time_in(text: &str) -> Result<String, String> {
    let fault = |_| format!("{text:.40} is not a time such as 2026-03-31T14:05:00Z");
    text.parse().map(stamp).map_err(fault)
}

fn stamp(time: jiff::Timestamp) -> String {
    format!("{time:.3}")
}

pub(super) fn new_id() -> String {
    use ring::rand::{SystemRandom, generate};
    let random = generate(&SystemRandom::new()).map(|bytes| u128::from_le_bytes(bytes.expose()));
    format!("{:032x}", random.unwrap_or_else(|_| fastrand::u128(..)))
}

/// A plain enum's name, as it is stored.
pub fn word(variant: impl Serialize) -> String {
    let value = serde_json::to_value(variant).unwrap_or_default();
    value.as_str().unwrap_or_default().to_owned()
}

impl Run {
    pub fn queued(request: RunRequest) -> Self {
        let version = Some(env!("CARGO_PKG_VERSION").into());
        Self {
            id: new_id(),
            created_at: now(),
            model: RunModel::named(&request.model),
            engine: RunEngine { name: "headroom".into(), version },
            request: Some(request),
            ..Self::default()
        }
    }

    pub fn start(&mut self) {
        (self.status, self.started_at) = (RunStatus::Running, Some(now()));
    }

    pub fn finish(&mut self, status: RunStatus, reason: Option<String>) {
        (self.status, self.reason, self.finished_at) = (status, reason, Some(now()));
    }

    pub fn fail(&mut self, kind: FailureKind, reason: String) {
        self.failure = Some(kind);
        self.finish(RunStatus::Failed, Some(reason));
    }
}

impl RunModel {
    /// `given` is a path, a name or an address. A listed repository gets the catalogue's spelling.
    pub fn named(given: &str) -> Self {
        let (name, variant) = match ModelRef::from(given) {
            ModelRef::Hub(model) => {
                let listed = Catalogue::get().model(model.repo());
                (listed.map_or(model.repo(), |it| &it.repo).into(), model.quant().map(Into::into))
            }
            ModelRef::Imported(_) => (given.trim().to_lowercase(), None),
            // An address's query can hold a signature.
            _ if given.contains("://") => {
                (file_name(given.split('?').next().unwrap_or(given)).into(), None)
            }
            ModelRef::Path(_) => (file_name(given).into(), None),
        };
        Self { name, variant, ..Self::default() }
    }

    /// What the library lists it by. Only a repository holds several variants.
    pub(crate) fn library_name(&self) -> String {
        match &self.variant {
            Some(variant) if self.name.contains('/') => format!("{}:{variant}", self.name),
            _ => self.name.clone(),
        }
    }
}
