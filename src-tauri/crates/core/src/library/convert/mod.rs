//! From a safetensors checkpoint to a GGUF that llama.cpp loads too.

mod config;
mod description;
mod gemma;
mod layout;
mod pieces;
mod tokenizer;
mod tokenizer_file;
mod weights;

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use headroom_gguf::{GgufError, Header, Metadata, TensorType, Writer};

use super::error::{At, Result, storage_error};
use super::{HubModel, LibraryError};
use config::Config;
pub(super) use description::{check_size, decode, lacks, read_config};
use layout::{Planned, Source};
use weights::Weights;

pub(super) const CONFIG: &str = "config.json";
/// The files of a checkpoint other than its weights.
pub(super) const DESCRIPTIONS: [&str; 5] = [
    CONFIG,
    "generation_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "chat_template.jinja",
];
pub(super) const WHOLE_WEIGHTS: &str = "model.safetensors";
/// A reason can quote the checkpoint.
const MAX_REASON_CHARS: usize = 400;

/// Whether `name` is the weights or a shard of them. Such a name is safe to give to a file.
pub(super) fn is_weights(name: &str) -> bool {
    let is_shard = name.starts_with("model")
        && name.contains("-of-")
        && name.ends_with(".safetensors")
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    is_shard || name == WHOLE_WEIGHTS
}

/// A type that a checkpoint converts to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Target {
    pub name: &'static str,
    matrices: TensorType,
    /// The output matrix loses most from 4 bits, so it keeps more, as in llama.cpp.
    output: TensorType,
    /// The value of `general.file_type`.
    file_type: u32,
}

impl Target {
    pub const ALL: [Self; 3] = [
        Self { name: "F16", matrices: TensorType::F16, output: TensorType::F16, file_type: 1 },
        Self { name: "Q8_0", matrices: TensorType::Q8_0, output: TensorType::Q8_0, file_type: 7 },
        Self { name: "Q4_0", matrices: TensorType::Q4_0, output: TensorType::Q8_0, file_type: 2 },
    ];

    pub fn for_model(model: &HubModel) -> Option<Self> {
        let wanted = if model.file().is_some() { Vec::new() } else { model.wanted_quants() };
        Self::ALL.into_iter().find(|target| wanted.iter().any(|quant| quant == target.name))
    }
}

/// The header of the file to write, and where each tensor comes from. It needs no weights.
pub(super) struct Recipe {
    pub target: Target,
    metadata: Metadata,
    tensors: Vec<Planned>,
}

impl Recipe {
    pub fn read(checkpoint: &Path, name: &str, target: Target) -> Result<Self> {
        let config = Config::parse(&read_config(checkpoint)?)?;
        let mut metadata = Metadata::default();
        metadata.insert("general.name", name);
        metadata.insert("general.file_type", target.file_type);
        metadata.insert("general.quantization_version", 2u32);
        config.describe(&mut metadata);
        tokenizer::describe(checkpoint, &config, &mut metadata)?;
        Ok(Self { target, metadata, tensors: layout::plan(&config, target)? })
    }

    /// The size of the tensors, which is all of the file but its header.
    pub fn output_bytes(&self) -> u64 {
        self.tensors.iter().map(|tensor| tensor.info.bytes).sum()
    }

    /// Writes the file a few rows at a time. An error from `progress` stops it.
    pub fn convert(
        &self,
        checkpoint: &Path,
        path: &Path,
        progress: impl Fn(u64) -> Result<()>,
    ) -> Result<()> {
        let weights = Weights::open(checkpoint)?;
        weights.check(&self.tensors)?;
        let failed = |error| match error {
            GgufError::Io(cause) => storage_error(path, cause),
            other => inconvertible(other),
        };
        let infos: Vec<_> = self.tensors.iter().map(|tensor| tensor.info.clone()).collect();
        let out = BufWriter::new(File::create(path).at(path)?);
        let mut writer = Writer::new(out, &self.metadata, &infos).map_err(failed)?;
        let (mut encoded, mut written) = (Vec::new(), 0);
        for Planned { info, source } in &self.tensors {
            let mut emit = |values: &[f32]| {
                if !fits(values, info.ty) {
                    return Err(inconvertible(format!(
                        "{} has a value that {} can't hold",
                        info.name, info.ty
                    )));
                }
                encoded.clear();
                info.ty
                    .quantize(values, &mut encoded)
                    .and_then(|()| writer.write(&encoded))
                    .map_err(failed)?;
                written += encoded.len() as u64;
                progress(written)
            };
            match source {
                Source::Stored { name, change } => weights.stream(name, *change, emit)?,
                Source::Computed(values) => emit(values)?,
            }
        }
        writer.finish().map_err(failed)?.get_ref().sync_all().at(path)
    }
}

/// The header that a conversion will write, less its tokenizer, and the size of such a file.
pub(super) fn forecast(config: &str, target: Target) -> Result<(Header, u64)> {
    let config = Config::parse(config)?;
    let mut metadata = Metadata::default();
    config.describe(&mut metadata);
    let infos: Vec<_> =
        layout::plan(&config, target)?.into_iter().map(|tensor| tensor.info).collect();
    let mut start = Vec::new();
    Writer::new(&mut start, &metadata, &infos).map_err(inconvertible)?;
    let header = Header::parse(&start, u64::MAX).map_err(inconvertible)?;
    let bytes = header.tensors().last().map_or(0, |last| last.offset + last.bytes);
    Ok((header, bytes))
}

/// Whether every value is a number within the reach of the type, whose scales are 16-bit floats.
fn fits(values: &[f32], ty: TensorType) -> bool {
    const F16_MAX: f32 = 65504.0;
    let limit = match ty {
        TensorType::F16 => F16_MAX,
        TensorType::Q8_0 => F16_MAX * 127.0,
        TensorType::Q4_0 => F16_MAX * 8.0,
        _ => f32::MAX,
    };
    values.iter().fold(true, |all, value| all & (value.abs() <= limit))
}

fn inconvertible(reason: impl ToString) -> LibraryError {
    let reason = reason.to_string();
    let shown = |letter: char| if letter.is_control() { '\u{FFFD}' } else { letter };
    LibraryError::Inconvertible(reason.chars().take(MAX_REASON_CHARS).map(shown).collect())
}
