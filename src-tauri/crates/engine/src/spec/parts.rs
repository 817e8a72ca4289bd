//! The parts that architectures are put together from, under llama.cpp's names for their keys and tensors.

use super::reader::{Reader, in_range};
use super::{
    Activation, Attention, Body, Branch, Convolution, Layer, Matrix, ModelSpec, Pairing, PostNorm,
    Rope, Rule, Scan, State, Vector, Yarn,
};
use crate::EngineError::{Inconsistent, Unsupported};
use crate::Result;

pub(super) const MAX_LAYERS: u32 = 1024;
pub(crate) const MAX_HEAD_DIM: u32 = 512;
const MAX_HEADS: u32 = 1024;
const MAX_WIDTH: u32 = 1 << 18;
const MAX_TAPS: u32 = 8;
const MAX_STATE_DIM: u32 = 256;

/// How an attention layer departs from llama's.
#[derive(Clone, Copy, Default)]
pub(super) struct Heads {
    /// In place of the model's.
    pub head_dim: Option<u32>,
    pub are_biased: bool,
    pub are_normed: bool,
    pub are_gated: bool,
    pub share_cache: bool,
}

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

    fn epsilon(&self) -> Result<f32> {
        self.positive("attention.layer_norm_rms_epsilon", 1e-5)
    }

    fn head_dim(&self) -> Result<u32> {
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

/// One layer of the file.
pub(super) struct Block<'r, 'a> {
    pub file: &'r mut Reader<'a>,
    pub index: u32,
    pub width: u32,
}

impl Block<'_, '_> {
    /// Whether this is an `n`th layer, counting from 1.
    pub fn is_every(&self, n: u32) -> bool {
        (self.index + 1).is_multiple_of(n)
    }

    /// A hybrid marks its recurrent layers by giving them no key heads.
    pub fn attends(&self) -> Result<bool> {
        Ok(self.file.of_layer("attention.head_count_kv", self.index, None)? > 0)
    }

    /// Over the whole context, turned by the first rotation.
    pub fn attention(&mut self, kind: Heads) -> Result<Branch<Attention>> {
        let (file, index) = (&*self.file, self.index);
        let heads = file.layer_size("attention.head_count", index, None, MAX_HEADS)?;
        let kv_heads = file.layer_size("attention.head_count_kv", index, Some(heads), MAX_HEADS)?;
        let head_dim = kind.head_dim.map_or_else(|| file.head_dim(), Ok)?;
        if !heads.is_multiple_of(kv_heads) {
            return Err(Inconsistent(format!("{heads} heads can't share {kv_heads} KV heads")));
        }
        if !head_dim.is_multiple_of(16) {
            return Err(Unsupported(format!("heads of {head_dim} values, not a multiple of 16")));
        }
        let (queries, keys) = (heads * head_dim, kv_heads * head_dim);
        let query = self.input("attn_q", if kind.are_gated { 2 * queries } else { queries })?;
        // The file puts each head's gate right after its query.
        let every_other =
            |first| (0..heads).map(move |head| query.part((2 * head + first) * head_dim, head_dim));
        let mut inputs: Vec<_> =
            if kind.are_gated { every_other(0).collect() } else { vec![query] };
        if kind.share_cache {
            ["attn_k", "attn_v"].iter().for_each(|unused| self.file.skip(&self.name(unused)));
        } else {
            inputs.extend([self.input("attn_k", keys)?, self.input("attn_v", keys)?]);
        }
        inputs.extend(every_other(1).filter(|_| kind.are_gated));

        let own = &[("attn_q", queries), ("attn_k", keys), ("attn_v", keys)]
            [..if kind.share_cache { 1 } else { 3 }];
        // With both biases and norms, a kernel would need more buffers than a phone binds.
        let are_biased =
            !kind.are_normed && self.file.has(&self.name("attn_q.bias"), kind.are_biased);
        let biased = own.iter().filter(|_| are_biased);
        let biases = biased
            .map(|(name, len)| self.vector(&format!("{name}.bias"), &[*len]))
            .collect::<Result<_>>()?;
        let normed = own.iter().take(if kind.are_normed { 2 } else { 0 });
        let head_norms = normed
            .map(|(name, _)| self.norm(&format!("{name}_norm"), head_dim))
            .collect::<Result<_>>()?;
        let body = Attention {
            heads,
            kv_heads,
            head_dim,
            biases,
            head_norms,
            norms_values: false,
            scale: (head_dim as f32).sqrt().recip(),
            growth: None,
            rope: Some(0),
            state: State::Full,
            shares_cache: kind.share_cache,
            is_gated: kind.are_gated,
        };
        self.branch(Some("attn_norm"), inputs, body, ("attn_output", queries))
    }

    pub fn feed_forward(&mut self, norm: &str, activation: Activation) -> Result<Branch> {
        let hidden = self.file.layer_size("feed_forward_length", self.index, None, MAX_WIDTH)?;
        let inputs = vec![self.input("ffn_gate", hidden)?, self.input("ffn_up", hidden)?];
        self.branch(Some(norm), inputs, Body::FeedForward(activation), ("ffn_down", hidden))
    }

    /// A layer of `mixer` and llama's feed-forward.
    pub fn with_swiglu(&mut self, mixer: Branch) -> Result<Vec<Branch>> {
        Ok(vec![mixer, self.feed_forward("ffn_norm", Activation::Silu)?])
    }

    pub fn short_convolution(&mut self) -> Result<Branch> {
        let inputs = vec![self.input("shortconv.in_proj", 3 * self.width)?];
        let body = self.convolution("shortconv.conv", "shortconv.l_cache", self.width, false)?;
        self.branch(
            Some("attn_norm"),
            inputs,
            Body::ShortConvolution(body),
            ("shortconv.out_proj", self.width),
        )
    }

    pub fn scan(&mut self, is_mamba: bool) -> Result<Branch> {
        let size = |key: &str, limit| self.file.size(&format!("ssm.{key}"), None, limit);
        let (inner, state_dim) =
            (size("inner_size", MAX_WIDTH)?, size("state_size", MAX_STATE_DIM)?);
        let (heads, groups) = (size("time_step_rank", MAX_HEADS)?, size("group_count", MAX_HEADS)?);
        let is_whole = inner.is_multiple_of(16 * heads) && heads.is_multiple_of(groups);
        if !(is_whole && state_dim >= 16 && state_dim.is_power_of_two()) {
            return Err(Unsupported(format!(
                "{inner} recurrent values in {heads} heads and {groups} groups, with states of {state_dim}"
            )));
        }
        let (head_dim, channels) = (inner / heads, inner + 2 * groups * state_dim);
        let (rule, inputs, decay_rate, norm) = if is_mamba {
            let all = self.input("ssm_in", inner + channels + heads)?;
            (
                Rule::Mamba { skip: self.vector("ssm_d", &[1, heads])? },
                vec![
                    all.part(inner, channels),
                    all.part(0, inner),
                    all.part(inner + channels, heads),
                ],
                self.vector("ssm_a", &[1, heads])?,
                self.vector("ssm_norm.weight", &[inner / groups, groups])?,
            )
        } else {
            let inputs = [
                ("attn_qkv", channels),
                ("attn_gate", inner),
                ("ssm_alpha", heads),
                ("ssm_beta", heads),
            ];
            let inputs = inputs
                .iter()
                .map(|(name, rows)| self.input(name, *rows))
                .collect::<Result<Vec<_>>>()?;
            // Prefill writes each type's outputs in eights.
            if inputs[2].ty != inputs[3].ty && !heads.is_multiple_of(8) {
                return Err(Unsupported(format!(
                    "two types for the gates of {heads} recurrent heads"
                )));
            }
            (Rule::Delta, inputs, self.vector("ssm_a", &[heads])?, self.norm("ssm_norm", head_dim)?)
        };
        let body = Scan {
            rule,
            convolution: self.convolution("ssm_conv1d", "ssm.conv_kernel", channels, is_mamba)?,
            heads,
            head_dim,
            groups,
            state_dim,
            step_bias: self.vector("ssm_dt.bias", &[heads])?,
            decay_rate,
            norm,
            norm_epsilon: self.file.epsilon()?,
        };
        self.branch(Some("attn_norm"), inputs, Body::Scan(body), ("ssm_out", inner))
    }

    pub fn layer_input(&mut self, len: u32) -> Result<Branch> {
        let inputs = vec![self.input("inp_gate", len)?];
        let body = Body::LayerInput { layer: self.index, activation: Activation::Gelu };
        self.branch(None, inputs, body, ("proj", len))
    }

    pub fn post_normed(&mut self, branch: Branch, norm: &str) -> Result<Branch> {
        let post_norm = PostNorm { weights: self.norm(norm, self.width)?, rescale: None };
        Ok(Branch { post_norm: Some(post_norm), ..branch })
    }

    pub fn optional_vector(&mut self, name: &str, len: u32, usual: bool) -> Result<Option<Vector>> {
        self.file.optional_vector(&self.name(name), len, usual)
    }

    fn convolution(
        &mut self,
        name: &str,
        size_key: &str,
        channels: u32,
        is_biased: bool,
    ) -> Result<Convolution> {
        let size = self.file.size(size_key, None, MAX_TAPS)?;
        if size == 1 {
            return Err(Unsupported("a convolution over one position".into()));
        }
        let taps = self.vector(&format!("{name}.weight"), &[size, channels])?;
        let bias = self.optional_vector(&format!("{name}.bias"), channels, is_biased)?;
        Ok(Convolution { channels, size, taps, bias })
    }

    fn branch<B>(
        &mut self,
        norm: Option<&str>,
        inputs: Vec<Matrix>,
        body: B,
        (output, columns): (&str, u32),
    ) -> Result<Branch<B>> {
        let output = self.file.matrix(&self.name(output), self.width, columns)?;
        let norm = norm.map(|name| self.norm(name, self.width)).transpose()?;
        Ok(Branch { norm, inputs, body, output, post_norm: None })
    }

    fn input(&mut self, name: &str, rows: u32) -> Result<Matrix> {
        self.file.matrix(&self.name(name), rows, self.width)
    }

    fn norm(&mut self, name: &str, len: u32) -> Result<Vector> {
        self.file.norm(&self.name(name), len)
    }

    fn vector(&mut self, name: &str, dims: &[u32]) -> Result<Vector> {
        self.file.vector(&self.name(name), dims)
    }

    fn name(&self, tensor: &str) -> String {
        format!("blk.{}.{tensor}", self.index)
    }
}
