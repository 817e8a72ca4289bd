//! Each architecture, as a short description in terms of `frame.rs` and `block.rs`.

use headroom_gguf::{Header, Metadata};

use super::Activation::{Gelu, Silu};
use super::Pairing::{Adjacent, Halves};
use super::block::{Block, Heads};
use super::frame::{MAX_HEAD_DIM, MAX_LAYERS};
use super::reader::{Reader, Tensors, Wanted};
use super::{Attention, Body, Branch, Growth, LayerInputs, ModelSpec, Pairing, Rope, State};
use crate::EngineError::{Inconsistent, UnknownArchitecture, Unsupported};
use crate::Result;

type Describe = fn(&mut Reader) -> Result<ModelSpec>;

const ARCHITECTURES: [(&str, Describe); 10] = [
    ("llama", llama),
    ("qwen2", qwen2),
    ("qwen3", qwen3),
    ("smollm3", smollm3),
    ("mistral3", mistral3),
    ("gemma3", gemma3),
    ("gemma4", gemma4),
    ("lfm2", lfm2),
    ("granitehybrid", granite_hybrid),
    ("qwen35", qwen35),
];

const OUTPUT_NORM: &str = "output_norm";
const LAYER_INPUT: &str = "embedding_length_per_layer_input";
const MAX_LAYER_INPUT: u32 = 1024;

impl ModelSpec {
    pub fn architectures() -> [&'static str; ARCHITECTURES.len()] {
        ARCHITECTURES.map(|(name, _)| name)
    }
}

fn find(name: &str) -> Option<Describe> {
    ARCHITECTURES.iter().find(|(known, _)| *known == name).map(|(_, describe)| *describe)
}

pub(super) fn describe(header: &Header) -> Result<ModelSpec> {
    header.check_is_model()?;
    let name: &str = header.metadata.require("general.architecture")?;
    let known = || ModelSpec::architectures().join(", ");
    let describe =
        find(name).ok_or_else(|| UnknownArchitecture { found: name.to_owned(), known: known() })?;
    header.check_types()?;
    let unused = header.tensors().iter().map(|tensor| &*tensor.name).collect();
    let mut file = Reader::new(&header.metadata, name, Tensors::InFile { header, unused });
    let spec = describe(&mut file)?;
    file.finish()?;
    Ok(spec)
}

/// The tensors of a typical tied model with this metadata, in the order that they are read. An
/// unknown architecture gets llama's.
pub(crate) fn wanted_tensors(metadata: &Metadata, vocabulary: u32) -> Result<Vec<Wanted>> {
    let name: &str = metadata.require("general.architecture")?;
    let mut file = Reader::new(metadata, name, Tensors::Wanted { vocabulary, list: Vec::new() });
    find(name).unwrap_or(llama)(&mut file)?;
    let Tensors::Wanted { list, .. } = file.tensors else { unreachable!("it was made so") };
    Ok(list)
}

/// Attention and SwiGLU in every layer. `adjust` has the last word on each attention.
fn dense(
    file: &mut Reader,
    pairing: Pairing,
    heads: Heads,
    adjust: impl Fn(&Block, &mut Attention),
) -> Result<ModelSpec> {
    file.decoder(pairing, OUTPUT_NORM, |block| {
        let mut attention = block.attention(heads)?;
        adjust(block, &mut attention.body);
        block.with_swiglu(attention.map(Body::Attention))
    })
}

fn normed() -> Heads {
    Heads { are_normed: true, ..Heads::default() }
}

fn llama(file: &mut Reader) -> Result<ModelSpec> {
    dense(file, Adjacent, Heads::default(), |_, _| {})
}

fn qwen2(file: &mut Reader) -> Result<ModelSpec> {
    dense(file, Halves, Heads { are_biased: true, ..Heads::default() }, |_, _| {})
}

fn qwen3(file: &mut Reader) -> Result<ModelSpec> {
    dense(file, Halves, normed(), |_, _| {})
}

fn smollm3(file: &mut Reader) -> Result<ModelSpec> {
    dense(file, Adjacent, Heads::default(), |block, attention| {
        attention.rope = (!block.is_every(4)).then_some(0)
    })
}

fn mistral3(file: &mut Reader) -> Result<ModelSpec> {
    let period = file.original_context()?;
    let growth = file.factor("attention.temperature_scale")?.map(|rate| Growth { rate, period });
    dense(file, Adjacent, Heads::default(), |_, attention| attention.growth = growth)
}

/// What the Gemmas share: a scaled embedding, capped logits, and a second rotation for windows.
fn gemma(file: &mut Reader, mut spec: ModelSpec, local_dims: Option<u32>) -> Result<ModelSpec> {
    let base = file.positive("rope.freq_base_swa", 10_000.0)?;
    let (global, embedding_scale) = (spec.ropes[0], (spec.width() as f32).sqrt());
    let dims = local_dims.unwrap_or(global.dims);
    spec.ropes.push(Rope { dims, base, stretch: 1.0, yarn: None, factors: None, ..global });
    Ok(ModelSpec { embedding_scale, logit_cap: file.factor("final_logit_softcapping")?, ..spec })
}

fn gemma_layer(
    block: &mut Block,
    mut attention: Branch<Attention>,
    is_local: bool,
) -> Result<Vec<Branch>> {
    if let (true, state @ State::Ring { .. }) = (is_local, block.file.window()?) {
        (attention.body.state, attention.body.rope) = (state, Some(1));
    }
    let feed_forward = block.feed_forward("ffn_norm", Gelu)?;
    Ok(vec![
        block.post_normed(attention.map(Body::Attention), "post_attention_norm")?,
        block.post_normed(feed_forward, "post_ffw_norm")?,
    ])
}

fn gemma3(file: &mut Reader) -> Result<ModelSpec> {
    // The 27B model alone scales its queries by width over heads, and no key says so.
    let is_27b = file.layer_count()? == 62;
    let period = file.optional("attention.sliding_window_pattern")?.unwrap_or(6);
    let spec = file.decoder(Halves, OUTPUT_NORM, |block| {
        let mut attention = block.attention(normed())?;
        if is_27b {
            attention.body.scale =
                (block.width as f32 / attention.body.heads as f32).sqrt().recip();
        }
        gemma_layer(block, attention, !block.is_every(period))
    })?;
    gemma(file, spec, None)
}

fn gemma4(file: &mut Reader) -> Result<ModelSpec> {
    let local_dim = file.size("attention.key_length_swa", None, MAX_HEAD_DIM)?;
    file.expect("attention.value_length_swa", local_dim)?;
    file.expect("rope.dimension_count_swa", local_dim)?;
    file.size("attention.sliding_window", None, u32::MAX)?;
    let (layers, shared) = (file.layer_count()?, file.optional("attention.shared_kv_layers")?);
    let first_shared = layers.saturating_sub(shared.unwrap_or(0));
    let has_inputs = file.optional::<u32>(LAYER_INPUT)?.is_some_and(|len| len > 0);
    let input = has_inputs.then(|| file.size(LAYER_INPUT, None, MAX_LAYER_INPUT)).transpose()?;

    let mut spec = file.decoder(Halves, OUTPUT_NORM, |block| {
        let is_local =
            block.file.of_layer("attention.sliding_window_pattern", block.index, None)? > 0;
        let (head_dim, share_cache) = (is_local.then_some(local_dim), block.index >= first_shared);
        let mut attention = block.attention(Heads { head_dim, share_cache, ..normed() })?;
        (attention.body.scale, attention.body.norms_values) = (1.0, true);
        let mut branches = gemma_layer(block, attention, is_local)?;
        if let Some(len) = input {
            let branch = block.layer_input(len)?;
            branches.push(block.post_normed(branch, "post_norm")?);
        }
        let rescale = block.optional_vector("layer_output_scale.weight", 1, true)?;
        let last = branches.last_mut().and_then(|last| last.post_norm.as_mut());
        last.expect("every branch has a post-norm").rescale = rescale;
        Ok(branches)
    })?;
    let attentions: Vec<_> = spec.attentions().collect();
    let (owners, readers) = attentions.split_at(first_shared as usize);
    if !readers.iter().all(|reader| owners.iter().any(|owner| owner.serves(reader))) {
        return Err(Inconsistent("a layer shares a cache that no layer fills".into()));
    }
    if let Some(len) = input {
        spec.layer_inputs = Some(LayerInputs {
            table: file.matrix("per_layer_token_embd", spec.vocabulary(), len * layers)?,
            projection: file.matrix("per_layer_model_proj", len * layers, spec.width())?,
            norm: file.norm("per_layer_proj_norm", len)?,
        });
    }
    gemma(file, spec, Some(local_dim))
}

fn lfm2(file: &mut Reader) -> Result<ModelSpec> {
    file.decoder(Halves, "token_embd_norm", |block| {
        let mixer = if block.attends()? {
            let mut attention = block.attention(normed())?;
            attention.body.state = block.file.window()?;
            attention.map(Body::Attention)
        } else {
            block.short_convolution()?
        };
        block.with_swiglu(mixer)
    })
}

fn granite_hybrid(file: &mut Reader) -> Result<ModelSpec> {
    let rope = file.optional("rope.scaling.finetuned")?.unwrap_or(true).then_some(0);
    let scale = file.factor("attention.scale")?;
    let spec = file.decoder(Adjacent, OUTPUT_NORM, |block| {
        let mixer = if block.attends()? {
            let mut attention = block.attention(Heads::default())?;
            (attention.body.rope, attention.body.scale) =
                (rope, scale.unwrap_or(attention.body.scale));
            attention.map(Body::Attention)
        } else {
            block.scan(true)?
        };
        block.with_swiglu(mixer)
    })?;
    // Every branch is multiplied by this before it is added. Keeping the residual divided by it
    // comes to the same, since only norms read the residual.
    let residual = file.factor("residual_scale")?.unwrap_or(1.0);
    Ok(ModelSpec {
        embedding_scale: file.factor("embedding_scale")?.unwrap_or(1.0) / residual,
        norm_epsilon: spec.norm_epsilon / (residual * residual),
        logit_scale: file.factor("logit_scale")?.unwrap_or(1.0).recip(),
        ..spec
    })
}

fn qwen35(file: &mut Reader) -> Result<ModelSpec> {
    let period = file.size("full_attention_interval", Some(4), MAX_LAYERS)?;
    let spec = file.decoder(Halves, OUTPUT_NORM, |block| {
        let mixer = if block.is_every(period) {
            block.attention(Heads { are_gated: true, ..normed() })?.map(Body::Attention)
        } else {
            block.scan(false)?
        };
        Ok(vec![mixer, block.feed_forward("post_attention_norm", Silu)?])
    })?;
    // Pairs take time, height and width in turn. Text has one position for all three, so that is
    // plain RoPE, as long as no pair is left over.
    let section = |axis| file.of_layer("rope.dimension_sections", axis, None);
    for pair in 0..spec.ropes[0].dims / 2 {
        if pair / 3 >= section(pair % 3)? {
            return Err(Unsupported("RoPE sections that leave some pairs unturned".into()));
        }
    }
    Ok(spec)
}
