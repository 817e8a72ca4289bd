//! Where each part of a model lies on the GPU.

use super::kernel::Epilogue;
use super::memory::Arenas;
use super::placement::{Content, Placer, Projection, RowOrder, Source};
use super::state::{CachePart, place_cache, place_state};
use super::{Limits, Region, Scratch, Slice};
use crate::spec::{Attention, Body, Branch, Convolution, Layer, ModelSpec, Pairing, Scan};
use crate::{Result, Settings};

/// A model's place on the GPU.
pub(super) struct Placed<'a> {
    /// Whether tokens are looked up here, in the output head, or else on the host.
    pub embeds: bool,
    pub frequencies: Slice,
    /// The projection and the norm of [`crate::spec::LayerInputs`].
    pub layer_inputs: Option<(Projection, Slice)>,
    pub branches: Vec<PlacedBranch<'a>>,
    pub output_norm: Slice,
    pub output: Projection,
}

pub(super) struct PlacedBranch<'a> {
    pub norm: Option<Slice>,
    /// The products that read the normed residual.
    pub inputs: Vec<Product>,
    pub mixer: Option<Mixer<'a>>,
    /// What the output product is called, and what it reads.
    pub output_name: &'static str,
    pub inner: Scratch,
    pub output: Projection,
    pub post_norm: Option<PlacedPostNorm>,
}

#[derive(Clone, Copy)]
pub(super) struct PlacedPostNorm {
    pub slice: Slice,
    /// Whether the residual's factor follows the weights.
    pub rescales: bool,
}

pub(super) struct Product {
    pub name: &'static str,
    pub weights: Projection,
    pub epilogue: Epilogue,
    pub output: Scratch,
}

/// A body that takes dispatches of its own. The others are epilogues of their products.
pub(super) enum Mixer<'a> {
    Attention(PlacedAttention<'a>),
    ShortConvolution(PlacedConvolution),
    Scan(PlacedScan<'a>),
}

pub(super) struct PlacedAttention<'a> {
    pub spec: &'a Attention,
    pub biases: Option<Slice>,
    pub head_norms: Option<Slice>,
    pub cache: Vec<CachePart>,
}

pub(super) struct PlacedConvolution {
    pub spec: Convolution,
    /// And then any biases.
    pub taps: Slice,
    pub state: Slice,
}

pub(super) struct PlacedScan<'a> {
    pub spec: &'a Scan,
    pub convolution: PlacedConvolution,
    pub of_heads: Slice,
    pub norm: Slice,
    pub state: Slice,
}

impl<'a> Placed<'a> {
    /// Also returns the placer, which holds the arenas and the uploads.
    pub fn new(
        spec: &'a ModelSpec,
        first_layer: usize,
        limits: &Limits,
        settings: &Settings,
    ) -> Result<(Self, Placer)> {
        let arenas = Arenas { list: Vec::new(), limits: *limits };
        let mut placer = Placer { arenas, uploads: Vec::new(), snapshots: Vec::new() };
        let layer_inputs = spec.layer_inputs.as_ref().map(|inputs| {
            Result::Ok((
                placer.projection(&[Source::whole(inputs.projection)])?,
                placer.vector(inputs.norm)?,
            ))
        });
        let mut placed = Placed {
            layer_inputs: layer_inputs.transpose()?,
            output: placer.projection(&[Source::whole(spec.output)])?,
            embeds: first_layer == 0 && spec.is_tied(),
            frequencies: placer.words(row_pairs(spec), Content::Frequencies(spec.ropes.clone()))?,
            branches: Vec::new(),
            output_norm: placer.vector(spec.output_norm)?,
        };
        for branch in Layer::branches_of(&spec.layers[first_layer..]) {
            let branch = placed.place(&mut placer, spec, settings, branch)?;
            placed.branches.push(branch);
        }
        Ok((placed, placer))
    }

    fn place(
        &self,
        placer: &mut Placer,
        spec: &ModelSpec,
        settings: &Settings,
        branch: &'a Branch,
    ) -> Result<PlacedBranch<'a>> {
        let mut sources: Vec<_> = branch.inputs.iter().copied().map(Source::whole).collect();
        let mut convolution = |&spec: &Convolution| {
            let state = place_state(placer, spec.state_values(), settings)?;
            let taps = placer.vectors(&spec.vectors())?;
            Result::Ok(PlacedConvolution { spec, taps, state })
        };
        let (mixer, [input_name, output_name]) = match &branch.body {
            Body::Attention(attention) => {
                let placed =
                    self.place_attention(placer, spec, settings, attention, &mut sources)?;
                (Some(Mixer::Attention(placed)), ["q, k, v", "attention output"])
            }
            Body::ShortConvolution(short) => (
                Some(Mixer::ShortConvolution(convolution(short)?)),
                ["mixer input", "mixer output"],
            ),
            Body::Scan(scan) => {
                let placed = PlacedScan {
                    spec: scan,
                    convolution: convolution(&scan.convolution)?,
                    of_heads: placer.vectors(&scan.of_heads())?,
                    norm: placer.vector(scan.norm)?,
                    state: place_state(placer, scan.state_values(), settings)?,
                };
                (Some(Mixer::Scan(placed)), ["mixer input", "mixer output"])
            }
            Body::FeedForward(_) => (None, ["gate, up", "down"]),
            Body::LayerInput { .. } => (None, ["layer input gate", "layer input output"]),
        };

        let mut product = |name, sources: &[Source], epilogue, output| {
            Result::Ok(Product { name, weights: placer.projection(sources)?, epilogue, output })
        };
        let inputs = match (&branch.body, &branch.inputs[..]) {
            (&Body::FeedForward(activation), &[gate, up]) if gate.ty == up.ty => {
                let pair = [Source::Alternating(gate, up)];
                vec![product(input_name, &pair, Epilogue::Pairs { activation }, Scratch::Hidden)?]
            }
            (&Body::FeedForward(activation), _) => vec![
                product("gate", &sources[..1], Epilogue::Store, Scratch::Gate)?,
                product("up", &sources[1..], Epilogue::Gate { activation }, Scratch::Hidden)?,
            ],
            (&Body::LayerInput { layer, activation }, _) => {
                vec![product(
                    input_name,
                    &sources,
                    Epilogue::Gated { activation, layer },
                    Scratch::Hidden,
                )?]
            }
            _ => vec![product(input_name, &sources, Epilogue::Store, Scratch::Projected)?],
        };
        let post_norm = branch.post_norm.map(|norm| {
            let slice = placer.vectors(&norm.vectors())?;
            Result::Ok(PlacedPostNorm { slice, rescales: norm.rescale.is_some() })
        });
        Ok(PlacedBranch {
            post_norm: post_norm.transpose()?,
            norm: branch.norm.map(|norm| placer.vector(norm)).transpose()?,
            inputs,
            output_name,
            inner: if mixer.is_some() { Scratch::Attended } else { Scratch::Hidden },
            mixer,
            output: placer.projection(&[Source::whole(branch.output)])?,
        })
    }

    /// Also orders the rows of the query and key `sources` for the rotation.
    fn place_attention(
        &self,
        placer: &mut Placer,
        spec: &ModelSpec,
        settings: &Settings,
        attention: &'a Attention,
        sources: &mut [Source],
    ) -> Result<PlacedAttention<'a>> {
        let head_dim = attention.head_dim;
        let order = match attention.rope.map(|rope| spec.ropes[rope]) {
            Some(rope) if rope.pairing == Pairing::Halves => {
                RowOrder::PairHalves { head_dim, dims: rope.dims }
            }
            _ => RowOrder::AsStored,
        };
        let mut turned = (attention.heads + attention.new_heads()) * head_dim;
        for source in sources {
            if turned > 0 {
                *source = Source::One(*source.sample(), order);
                turned -= source.rows();
            }
        }
        // The third is of the values, which are not turned.
        let mut vectors = |vectors: &[_]| {
            let ordered = vectors.iter().copied().zip([order, order, RowOrder::AsStored]);
            (!vectors.is_empty()).then(|| placer.ordered(ordered.collect())).transpose()
        };
        let (biases, head_norms) = (vectors(&attention.biases)?, vectors(&attention.head_norms)?);
        let cache = if attention.shares_cache {
            let owned = self.branches.iter().rev().find_map(|branch| match &branch.mixer {
                Some(Mixer::Attention(owner)) if owner.spec.serves(attention) => Some(&owner.cache),
                _ => None,
            });
            let parts = owned.expect("layers that share a cache stay together").iter();
            parts.map(|part| part.read_by(attention)).collect()
        } else {
            place_cache(&mut placer.arenas, attention, settings)?
        };
        Ok(PlacedAttention { spec: attention, biases, head_norms, cache })
    }
}

impl PlacedPostNorm {
    pub fn binding(&self) -> (&'static str, Region) {
        ("post_norm", self.slice.into())
    }
}

/// Where a rotation's pairs start in a row of angles.
pub(super) fn pairs_before(spec: &ModelSpec, rope: usize) -> u32 {
    spec.ropes[..rope].iter().map(|rope| rope.dims / 2).sum()
}

/// The length of a row of angles, which are read two at a time.
pub(super) fn row_pairs(spec: &ModelSpec) -> u32 {
    pairs_before(spec, spec.ropes.len()).next_multiple_of(2)
}
