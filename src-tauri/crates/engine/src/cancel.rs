use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{EngineError, Result};

/// Stops a job from another thread. Clones share one flag.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<Flag>);

#[derive(Debug, Default)]
struct Flag {
    is_set: AtomicBool,
    whole: Option<Cancel>,
}

impl Cancel {
    /// For a part of the job, which stops with the whole but can also be stopped alone.
    pub fn part(&self) -> Self {
        Self(Arc::new(Flag { whole: Some(self.clone()), ..Flag::default() }))
    }

    pub fn cancel(&self) {
        self.0.is_set.store(true, Ordering::Relaxed);
    }

    pub fn check(&self) -> Result<()> {
        if self.0.is_set.load(Ordering::Relaxed) {
            return Err(EngineError::Cancelled);
        }
        self.0.whole.as_ref().map_or(Ok(()), Self::check)
    }
}
