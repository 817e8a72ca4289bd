use headroom_gguf::TensorType;

use crate::spec::ModelSpec;
use crate::{EngineError, Result};

const MAX_CONTEXT: u32 = 1 << 20;
const MAX_SEQUENCES: u32 = 256;
const MAX_CHUNK: u32 = 8192;

/// What a session makes room for, and how it runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// Positions in each sequence.
    pub context: u32,
    pub sequences: u32,
    /// The rows of a prefill step, exactly. `None` lets the executor choose, up to 512.
    pub chunk: Option<u32>,
    /// Makes room to compute many positions' logits at once, which speeds up [`crate::Session::logits`].
    pub all_logits: bool,
    /// How many of the last layers run on the GPU, with the output head. `None` is all of them.
    pub gpu_layers: Option<u32>,
    /// For layers on the CPU. `None` is one for each core.
    pub threads: Option<u32>,
    pub kernels: Kernels,
    pub cache: CacheTypes,
}

/// How cached keys and values are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CacheTypes {
    pub keys: TensorType,
    pub values: TensorType,
}

impl CacheTypes {
    /// Largest first.
    pub const CHOICES: [TensorType; 3] = [TensorType::F16, TensorType::Q8_0, TensorType::Q4_0];

    pub const fn both(ty: TensorType) -> Self {
        Self { keys: ty, values: ty }
    }

    /// The normalised squared error that the cache may add between two sound runs: values that
    /// differ slightly can round to neighbouring quants.
    pub fn noise(self) -> f32 {
        let of = |ty| match ty {
            TensorType::Q4_0 => 2e-2,
            TensorType::Q8_0 => 5e-4,
            _ => 0.0,
        };
        of(self.keys) + of(self.values)
    }

    /// Refuses a type that the executors lack, or whose blocks don't divide the model's heads.
    pub fn validate(self, spec: &ModelSpec) -> Result<()> {
        let invalid = |fault| Err(EngineError::InvalidRequest(fault));
        for ty in [self.keys, self.values] {
            if !Self::CHOICES.contains(&ty) {
                return invalid(format!("the cache can't be {ty}. Choose F16, Q8_0 or Q4_0"));
            }
            let mut sizes = spec.attentions().map(|attention| attention.head_dim);
            if let Some(size) = sizes.find(|size| !size.is_multiple_of(ty.block_len() as u32)) {
                return invalid(format!(
                    "heads of {size} values don't fill {ty} blocks. Keep the cache in F16"
                ));
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kernels {
    #[default]
    Fast,
    /// No int8 activations, and on a GPU no optional feature. On the CPU this is the reference.
    Safe,
}

impl Settings {
    pub fn with_context(context: u32) -> Self {
        Self {
            context,
            sequences: 1,
            chunk: None,
            all_logits: false,
            gpu_layers: None,
            threads: None,
            kernels: Kernels::Fast,
            cache: CacheTypes::both(TensorType::F16),
        }
    }

    /// The most rows that a step can have.
    pub fn max_rows(&self) -> u32 {
        self.chunk.unwrap_or(512).min(self.context).max(self.sequences)
    }

    /// Whether recurrent state has a copy to go back to. A batch's rows only ever start afresh.
    pub(crate) fn keeps_snapshot(&self) -> bool {
        self.sequences == 1
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let ranges = [
            ("the context", self.context, MAX_CONTEXT),
            ("the number of sequences", self.sequences, MAX_SEQUENCES),
            ("the chunk size", self.chunk.unwrap_or(1), MAX_CHUNK),
            ("the number of threads", self.threads.unwrap_or(1), 1024),
        ];
        match ranges.iter().find(|(_, value, limit)| !(1..=*limit).contains(value)) {
            Some((what, value, limit)) => Err(EngineError::InvalidRequest(format!(
                "{what} must be from 1 to {limit}, not {value}"
            ))),
            None => Ok(()),
        }
    }
}
