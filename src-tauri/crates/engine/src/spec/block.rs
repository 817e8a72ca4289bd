//! The branches that a layer is put together from, under llama.cpp's names for their keys and tensors.

use super::frame::{MAX_HEADS, MAX_WIDTH};
use super::reader::Reader;
use super::{
    Activation, Attention, Body, Branch, Convolution, Matrix, PostNorm, Rule, Scan, State, Vector,
};
use crate::EngineError::{Inconsistent, Unsupported};
use crate::Result;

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
            // Prefill writes each type's outputs in groups of up to eight.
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
