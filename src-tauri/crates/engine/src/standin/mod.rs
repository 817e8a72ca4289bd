//! Models of any shape with seeded random weights, for measuring a device and for tests.

mod keys;

use half::f16;
use headroom_gguf::{Gguf, Header, Metadata, TensorInfo, TensorType, Writer};

use crate::spec::{ModelSpec, Wanted, wanted_tensors};
use crate::{Model, Result};

/// A prime, so that the rows of a matrix tiled from this many blocks all differ.
const DISTINCT_BLOCKS: usize = 8191;

#[derive(Clone, Debug)]
pub struct StandIn {
    pub architecture: &'static str,
    pub layers: u32,
    pub width: u32,
    pub heads: u32,
    pub kv_heads: u32,
    pub head_dim: u32,
    pub hidden: u32,
    pub vocabulary: u32,
    /// Whether the output head is the embedding.
    pub tied: bool,
    /// Of the Gemmas' sliding layers, and mistral3's original context.
    pub window: u32,
    /// How many of a hybrid's or gemma4's layers attend to the whole context.
    pub global_layers: u32,
    /// How many of gemma4's last layers share a cache.
    pub shared_layers: u32,
    /// Multiplies the query norms' weights, and so the attention scores.
    pub sharpness: f32,
    /// The matrices take these in turn: the embedding, then Q, K, V, output, gate, up and down.
    pub types: Vec<TensorType>,
}

impl StandIn {
    /// Small enough for a software GPU, and wide enough for every block type.
    pub fn tiny(architecture: &'static str, types: &[TensorType]) -> Self {
        Self {
            architecture,
            layers: match architecture {
                "gemma3" | "gemma4" => 6,
                "smollm3" | "lfm2" | "granitehybrid" | "qwen35" => 4,
                _ => 2,
            },
            width: 256,
            // Most of gemma4's heads are half as wide.
            heads: if architecture == "gemma4" { 8 } else { 4 },
            kv_heads: 2,
            head_dim: 64,
            hidden: 512,
            vocabulary: 301,
            tied: true,
            window: 24,
            global_layers: 2,
            shared_layers: 2,
            sharpness: 1.0,
            types: types.to_vec(),
        }
    }

    pub fn build(&self) -> Result<Model> {
        Model::new(Gguf::from_bytes(&self.write(Metadata::default())?)?)
    }

    /// From the header alone, so no weights are made.
    pub fn spec(&self) -> Result<ModelSpec> {
        let mut header = Vec::new();
        Writer::new(&mut header, &self.metadata(Metadata::default()), &self.tensors()?)?;
        ModelSpec::read(&Header::parse(&header, u64::MAX)?)
    }

    /// The bytes of a GGUF file that holds `metadata` besides its own.
    pub fn write(&self, metadata: Metadata) -> Result<Vec<u8>> {
        let tensors = self.tensors()?;
        let mut writer = Writer::new(Vec::new(), &self.metadata(metadata), &tensors)?;
        let mut random = fastrand::Rng::with_seed(1);
        for tensor in &tensors {
            let pattern = random_blocks(tensor, self.mean(tensor), &mut random)?;
            for start in (0..tensor.bytes as usize).step_by(pattern.len()) {
                writer.write(&pattern[..pattern.len().min(tensor.bytes as usize - start)])?;
            }
        }
        Ok(writer.finish()?)
    }

    fn tensors(&self) -> Result<Vec<TensorInfo>> {
        let mut wanted = wanted_tensors(&self.metadata(Metadata::default()), self.vocabulary)?;
        if !self.tied {
            wanted.insert(
                1,
                Wanted {
                    name: "output.weight".into(),
                    dims: wanted[0].dims.clone(),
                    is_matrix: true,
                },
            );
        }
        let mut types = self.types.iter().copied().cycle();
        let tensor = |Wanted { name, dims, is_matrix }| {
            let ty = if is_matrix { types.next() } else { None };
            let dims = dims.into_iter().map(u64::from).collect();
            Ok(TensorInfo::new(name, dims, ty.unwrap_or(TensorType::F32))?)
        };
        wanted.into_iter().map(tensor).collect()
    }

    /// What a tensor's values lie around, unless it weighs inputs.
    fn mean(&self, tensor: &TensorInfo) -> Option<f32> {
        let is = |ending| tensor.name.ends_with(ending);
        if is("attn_q_norm.weight") {
            // Gemma 4 leaves it to this norm to scale the scores.
            let unscaled = if self.architecture == "gemma4" { tensor.dims[0] as f32 } else { 1.0 };
            Some(self.sharpness / unscaled.sqrt())
        } else if is("ssm_a") {
            Some(-1.0)
        } else if is("ssm_dt.bias") {
            Some(-3.0)
        } else {
            (tensor.dims.len() == 1 || is("ssm_d") || is("ssm_norm.weight")).then_some(1.0)
        }
    }
}

/// Blocks to tile a tensor with: values near `mean`, or else weights that keep activations near unit variance.
fn random_blocks(
    tensor: &TensorInfo,
    mean: Option<f32>,
    random: &mut fastrand::Rng,
) -> Result<Vec<u8>> {
    let ty = tensor.ty;
    let deviation = (tensor.dims[0] as f32).sqrt().recip();
    let count = DISTINCT_BLOCKS.min(tensor.bytes as usize / ty.block_bytes());
    // Where a block's f16 scale and minimum are, and its weights' deviation when the scale is 1.
    let (scale_at, min, spread) = match ty {
        TensorType::F32 | TensorType::F16 | TensorType::BF16 => {
            let (mean, span) = mean.map_or((0.0, 3.5 * deviation), |mean| (mean, mean));
            let values: Vec<f32> = (0..count).map(|_| mean + span * (random.f32() - 0.5)).collect();
            let mut bytes = Vec::new();
            ty.quantize(&values, &mut bytes)?;
            return Ok(bytes);
        }
        TensorType::Q4_0 => (0, None, 4.6),
        TensorType::Q5_0 => (0, None, 9.2),
        TensorType::Q1_0 => (0, None, 1.0),
        TensorType::Q4_1 => (0, Some(-7.5), 4.6),
        TensorType::Q5_1 => (0, Some(-15.5), 9.2),
        TensorType::Q8_0 => (0, None, 74.0),
        TensorType::Q2_K => (80, Some(1.5), 14.0),
        TensorType::Q3_K => (108, None, 43.0),
        TensorType::Q4_K => (0, Some(7.5), 260.0),
        TensorType::Q5_K => (0, Some(15.5), 530.0),
        TensorType::Q6_K => (208, None, 1370.0),
        TensorType::IQ1_S | TensorType::IQ1_M => (0, None, 7.3),
        TensorType::IQ2_XXS | TensorType::IQ2_XS | TensorType::IQ2_S => (0, None, 55.0),
        TensorType::IQ3_XXS | TensorType::IQ3_S => (0, None, 141.0),
        TensorType::IQ4_NL => (0, None, 68.0),
        TensorType::IQ4_XS => (0, None, 1250.0),
    };
    let mut bytes = vec![0; count * ty.block_bytes()];
    random.fill(&mut bytes);
    for block in bytes.chunks_exact_mut(ty.block_bytes()) {
        let sign = if random.bool() { 1.0 } else { -1.0 };
        let scale = sign * (0.5 + random.f32()) * deviation / spread;
        if ty == TensorType::IQ1_M {
            // Its scale is the top four bits of each of the last four 16-bit words.
            let bits = f16::from_f32(scale).to_bits();
            for (part, byte) in block[49..].iter_mut().step_by(2).enumerate() {
                *byte = *byte & 15 | ((bits >> (4 * part)) as u8) << 4;
            }
            continue;
        }
        let halves = [scale].into_iter().chain(min.map(|mean_quant| mean_quant * scale));
        let stored = halves.flat_map(|half| f16::from_f32(half).to_le_bytes());
        block[scale_at..].iter_mut().zip(stored).for_each(|(byte, new)| *byte = new);
    }
    Ok(bytes)
}
