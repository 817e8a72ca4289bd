//! What a decoder has around its layers, under llama.cpp's names for the keys and tensors.

use super::block::Block;
use super::reader::{Reader, in_range};
use super::{Branch, Layer, ModelSpec, Pairing, Rope, State, Yarn};
use crate::EngineError::Unsupported;
use crate::Result;

pub(super) const MAX_LAYERS: u32 = 1024;
pub(crate) const MAX_HEAD_DIM: u32 = 512;
pub(super) const MAX_HEADS: u32 = 1024;
pub(super) const MAX_WIDTH: u32 = 1 << 18;

impl<'a> Reader<'a> {
    /// A model with one rotation, around the layers that `layer` reads.
    pub fn decoder(
        &mut self,
        pairing: Pairing,
        output_norm: &str,
        mut layer: impl FnMut(&mut Block<'_, 'a>) -> Result<Vec<Branch>>,
    ) -> Result<ModelSpec> {
        self.expect("expert_count", 0u32)?;
        let (width, vocabulary) = (self.width()?, self.vocabulary()?);
        let embedding = self.matrix("token_embd", vocabulary, width)?;
        let is_tied = !self.has("output.weight", false);
        let count = self.layer_count()?;
        // Layers that draft further tokens take no part in the next one.
        (count..self.size("block_count", None, MAX_LAYERS)?)
            .for_each(|index| self.skip(&format!("blk.{index}.")));
        Ok(ModelSpec {
            architecture: self.architecture.to_owned(),
            trained_context: self.size("context_length", None, u32::MAX)?,
            norm_epsilon: self.epsilon()?,
            embedding,
            embedding_scale: 1.0,
            layer_inputs: None,
            output_norm: self.norm(output_norm, width)?,
            output: if is_tied { embedding } else { self.matrix("output", vocabulary, width)? },
            ropes: vec![self.rope(pairing)?],
            layers: (0..count)
                .map(|index| {
                    Ok(Layer { branches: layer(&mut Block { file: self, index, width })? })
                })
                .collect::<Result<_>>()?,
            logit_scale: 1.0,
            logit_cap: None,
        })
    }

    pub fn layer_count(&self) -> Result<u32> {
        let drafts = self.optional("nextn_predict_layers")?.unwrap_or(0);
        let all = self.size("block_count", None, MAX_LAYERS)?;
        in_range("the number of layers", all.saturating_sub(drafts).into(), MAX_LAYERS)
    }

    /// The context that the model had before its RoPE was stretched.
    pub fn original_context(&self) -> Result<u32> {
        let trained = self.size("context_length", None, u32::MAX)?;
        self.size("rope.scaling.original_context_length", Some(trained), u32::MAX)
    }

    pub fn window(&self) -> Result<State> {
        let window = self.optional("attention.sliding_window")?.unwrap_or(0);
        Ok(if window > 0 { State::Ring { window } } else { State::Full })
    }

    fn width(&self) -> Result<u32> {
        self.size("embedding_length", None, MAX_WIDTH)
    }

    pub fn epsilon(&self) -> Result<f32> {
        self.positive("attention.layer_norm_rms_epsilon", 1e-5)
    }

    pub fn head_dim(&self) -> Result<u32> {
        let heads = self.layer_size("attention.head_count", 0, None, MAX_HEADS)?;
        let head_dim =
            self.size("attention.key_length", Some(self.width()? / heads), MAX_HEAD_DIM)?;
        self.expect("attention.value_length", head_dim)?;
        Ok(head_dim)
    }

    fn rope(&mut self, pairing: Pairing) -> Result<Rope> {
        let head_dim = self.head_dim()?;
        let dims = self.size("rope.dimension_count", Some(head_dim), head_dim)?;
        let factor = self.factor("rope.scaling.factor")?.or(self.factor("rope.scale_linear")?);
        let mut rope = Rope {
            pairing,
            dims,
            base: self.positive("rope.freq_base", 10_000.0)?,
            stretch: factor.unwrap_or(1.0),
            yarn: None,
            magnitude: self.factor("rope.scaling.attn_factor")?.unwrap_or(1.0),
            factors: self.optional_vector("rope_freqs.weight", dims / 2, false)?,
        };
        match self.optional("rope.scaling.type")?.unwrap_or("linear") {
            "none" => rope.stretch = 1.0,
            "linear" => {}
            "yarn" => {
                let fast = self.positive("rope.scaling.yarn_beta_fast", 32.0)?;
                let slow = self.positive("rope.scaling.yarn_beta_slow", 1.0)?;
                rope.yarn = Some(Yarn { context: self.original_context()?, fast, slow });
                let undone = self.factor("rope.scaling.yarn_log_multiplier")?.unwrap_or(0.0);
                let gain = 0.1 * rope.stretch.ln().max(0.0);
                rope.magnitude *= (1.0 + gain) / (1.0 + undone * gain);
            }
            other => return Err(Unsupported(format!("RoPE scaling of type {other:?}"))),
        }
        if !dims.is_multiple_of(8) || (dims < head_dim && rope.magnitude != 1.0) {
            return Err(Unsupported(format!(
                "this RoPE over {dims} of a head's {head_dim} values"
            )));
        }
        Ok(rope)
    }
}
