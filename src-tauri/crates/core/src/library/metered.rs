//! A phone or tablet asks before it downloads over a connection that may be paid for by the byte.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::error::Result;
use super::{HubModel, Library, LibraryError};

/// How often a running download looks at the connection.
const GLANCE: Duration = Duration::from_secs(1);

/// A yes covers the models that were asked about, for this launch. Clones share it.
#[derive(Clone, Debug, Default)]
pub(super) struct Consent(Arc<Mutex<Answers>>);

#[derive(Debug, Default)]
struct Answers {
    asked: Vec<HubModel>,
    allowed: Vec<HubModel>,
}

impl Consent {
    fn answers(&self) -> MutexGuard<'_, Answers> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Library {
    /// Says yes to the latest failure with the code `metered`, so that its job can be started again.
    pub fn allow_metered(&self) {
        let Answers { asked, allowed } = &mut *self.consent.answers();
        allowed.append(asked);
    }

    /// Fails with the question, if any of `models` would need it. `bytes` is 0 if unknown.
    pub(crate) fn ask_if_metered(&self, models: Vec<HubModel>, bytes: u64) -> Result<()> {
        let mut answers = self.consent.answers();
        if models.iter().all(|model| answers.allowed.contains(model)) || !(self.hub.is_metered)() {
            return Ok(());
        }
        answers.asked = models;
        Err(LibraryError::Metered { bytes })
    }

    /// Ends as soon as downloading `model` needs the question, as when Wi-Fi gives way to a SIM.
    pub(super) async fn until_metered(
        &self,
        model: &HubModel,
        bytes: impl Fn() -> u64,
    ) -> LibraryError {
        loop {
            if let Err(question) = self.ask_if_metered(vec![model.clone()], bytes()) {
                return question;
            }
            tokio::time::sleep(GLANCE).await;
        }
    }
}
