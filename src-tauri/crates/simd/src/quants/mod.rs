//! The two kernels on quantised rows, each written once over a [`Format`].

mod coded;
mod fields;
mod formats;
mod staged;

use fearless_simd::{Level, dispatch, f32x4, f32x16, i32x16, prelude::*, u8x16, u32x16};
use headroom_gguf::TensorType;

use crate::lanes::LANES;
use crate::native::{IntegerDot, prefetch_past};
use fields::unsigned;
use formats::*;
pub(crate) use staged::Staged;

/// The weights in one vector of bytes.
const RUN: usize = 64;
const BLOCK: usize = 4 * RUN;
/// The bytes of the largest unit of two blocks.
const PAIR_BYTES: usize = TensorType::Q8_0.bytes_for(RUN);

type Multiply = fn(Level, Option<IntegerDot>, &[u8], &[Staged], &mut [f32]);

/// One type's kernels.
pub(crate) struct Kernels {
    pub expand: fn(Level, &[u8], &mut [f32]),
    pub multiply: Multiply,
}

impl Kernels {
    pub fn of(ty: TensorType) -> Self {
        match ty {
            TensorType::Q8_0 => Self::new::<Q8_0>(),
            TensorType::Q1_0 => Self::new::<Q1_0>(),
            TensorType::Q4_0 => Self::new::<Q4_0>(),
            TensorType::Q4_1 => Self::new::<Q4_1>(),
            TensorType::Q5_0 => Self::new::<Q5_0>(),
            TensorType::Q5_1 => Self::new::<Q5_1>(),
            TensorType::Q2_K => Self::new::<Q2K>(),
            TensorType::Q3_K => Self::new::<Q3K>(),
            TensorType::Q4_K => Self::new::<Q4K>(),
            TensorType::Q5_K => Self::new::<Q5K>(),
            TensorType::Q6_K => Self::new::<Q6K>(),
            TensorType::IQ4_NL => Self::new::<IQ4Nl>(),
            TensorType::IQ4_XS => Self::new::<IQ4Xs>(),
            TensorType::IQ1_S => Self::coded::<{ TensorType::IQ1_S as u32 }>(),
            TensorType::IQ1_M => Self::coded::<{ TensorType::IQ1_M as u32 }>(),
            TensorType::IQ2_XXS => Self::coded::<{ TensorType::IQ2_XXS as u32 }>(),
            TensorType::IQ2_XS => Self::coded::<{ TensorType::IQ2_XS as u32 }>(),
            TensorType::IQ2_S => Self::coded::<{ TensorType::IQ2_S as u32 }>(),
            TensorType::IQ3_XXS => Self::coded::<{ TensorType::IQ3_XXS as u32 }>(),
            TensorType::IQ3_S => Self::coded::<{ TensorType::IQ3_S as u32 }>(),
            TensorType::F32 | TensorType::F16 | TensorType::BF16 => {
                unreachable!("{ty} has no quants")
            }
        }
    }

    fn new<F: Format>() -> Self {
        Self { expand: expand::<F>, multiply: multiply::<F> }
    }

    fn coded<const ID: u32>() -> Self {
        Self { expand: coded::expand::<ID>, multiply: coded::multiply::<ID> }
    }
}

/// Repeats `$body` for each run of a unit, so that `$run` is a constant in it.
macro_rules! each_run {
    ($run:ident in $count:expr => $body:block) => {
        each_run!($run in $count => $body, 0 1 2 3)
    };
    ($run:ident in $count:expr => $body:block, $($index:literal)*) => {
        $(if $index < $count {
            let $run: usize = $index;
            $body
        })*
    };
}

/// Expands whole blocks to f32.
fn expand<F: Format>(level: Level, bytes: &[u8], out: &mut [f32]) {
    let whole = out.len() / (F::RUNS * RUN);
    let (out, last_out) = out.split_at_mut(whole * F::RUNS * RUN);
    let (bytes, last) = bytes.split_at(whole * F::BYTES);
    if !last.is_empty() {
        F::TYPE.dequantize(last, last_out);
    }
    dispatch!(level, simd => {
        for (unit, out) in bytes.chunks_exact(F::BYTES).zip(out.chunks_exact_mut(F::RUNS * RUN)) {
            let (steps, floors) = F::scales(simd, unit);
            let offsets = -steps.mul_add(F::ZERO_POINT, floors.unwrap_or(f32x16::splat(simd, 0.0)));
            each_run!(run in F::RUNS => {
                let quants: [[u8; LANES]; 4] = bytemuck::cast(F::quants(simd, unit, run).to_array());
                for (part, quants) in quants.into_iter().enumerate() {
                    let lane = (4 * run + part) * 4 / F::RUNS;
                    let values = unsigned(u8x16::load_array(simd, quants)).mul_add(steps[lane], offsets[lane]);
                    values.store_slice(&mut out[run * RUN + part * LANES..][..LANES]);
                }
            });
        }
    });
}

/// Multiplies `out.len()` rows by a token's activations, which are int8 if `dot` is given.
fn multiply<F: Format>(
    level: Level,
    dot: Option<IntegerDot>,
    rows: &[u8],
    token: &[Staged],
    out: &mut [f32],
) {
    match dot {
        Some(dot) => {
            dispatch!(level, simd => multiply_rows::<_, F>(simd, Some(dot), rows, token, out));
        }
        None => dispatch!(level, simd => multiply_rows::<_, F>(simd, None, rows, token, out)),
    }
}

#[inline(always)]
fn multiply_rows<S: Simd, F: Format>(
    simd: S,
    dot: Option<IntegerDot>,
    rows: &[u8],
    token: &[Staged],
    out: &mut [f32],
) {
    for (row, out) in rows.chunks_exact(rows.len() / out.len()).zip(out) {
        let mut sum = Sum::<S>::new(simd, dot);
        let blocks = row.chunks_exact(4 / F::RUNS * F::BYTES);
        let (whole, rest) = (blocks.len(), blocks.remainder());
        for (block, staged) in blocks.zip(token) {
            if F::STREAMED {
                prefetch_past(block);
            }
            each_run!(unit in 4 / F::RUNS => {
                sum.add::<F>(&block[unit * F::BYTES..][..F::BYTES], staged, unit);
            });
        }
        if F::TYPE.block_len() < BLOCK {
            let mut padded = [0; PAIR_BYTES];
            for (index, mut unit) in rest.chunks(F::BYTES).enumerate() {
                prefetch_past(unit);
                if unit.len() < F::BYTES {
                    padded[..unit.len()].copy_from_slice(unit);
                    unit = &padded;
                }
                sum.add::<F>(&unit[..F::BYTES], &token[whole], index % (4 / F::RUNS));
            }
        }
        *out = sum.total::<F>();
    }
}

/// A row's product so far. The zero point and the floors meet sums of activations, not each one.
struct Sum<S: Simd> {
    simd: S,
    dot: Option<IntegerDot>,
    /// Two take turns, so that a multiply-add need not wait for the one before.
    products: [f32x16<S>; 2],
    offsets: f32x16<S>,
}

impl<S: Simd> Sum<S> {
    #[inline(always)]
    fn new(simd: S, dot: Option<IntegerDot>) -> Self {
        let zero = f32x16::splat(simd, 0.0);
        Self { simd, dot, products: [zero; 2], offsets: zero }
    }

    /// Adds a unit that starts at run `first` of `staged`.
    #[inline(always)]
    fn add<F: Format>(&mut self, unit: &[u8], staged: &Staged, first: usize) {
        let simd = self.simd;
        let (mut steps, floors) = F::scales(simd, unit);
        let sums = if self.dot.is_some() { &staged.rounded_sums } else { &staged.sums };
        let sums = if F::RUNS == 1 { &sums.of_runs[first] } else { &sums.of_block };
        // Quants that fill a byte are made int8 for the integer product, and so lose their zero point.
        let signed = self.dot.is_some() && F::ZERO_POINT == 128.0;
        if !signed {
            self.offsets = floors.unwrap_or(steps).mul_add(sums.load(simd), self.offsets);
        }
        if self.dot.is_some() {
            let own = &staged.rounded_steps;
            steps *= if F::RUNS == 1 { &own.of_runs[first] } else { &own.of_block }.load(simd);
        }
        each_run!(run in F::RUNS => {
            let quants = F::quants(simd, unit, run);
            let fours = match self.dot {
                Some(dot) => {
                    let quants = if signed { quants ^ 0x8080_8080 } else { quants };
                    dot.fours(quants, signed, staged.rounded[first + run].load(simd).bitcast())
                }
                None => {
                    let [a, b, c, d] = &staged.planes[first + run];
                    let low = float(quants & 0xff) * a.load(simd);
                    let low = float(quants & 0xff00).mul_add(b.load(simd), low);
                    let low = float(quants & 0xff_0000).mul_add(c.load(simd), low);
                    float(quants >> 24).mul_add(d.load(simd), low)
                }
            };
            let steps = if F::RUNS == 1 { steps } else { spread(simd, steps, run) };
            self.products = [self.products[1], fours.mul_add(steps, self.products[0])];
        });
    }

    #[inline(always)]
    fn total<F: Format>(&self) -> f32 {
        // A type has floors or a zero point, never both.
        let offset = if F::ZERO_POINT == 0.0 { -1.0 } else { -F::ZERO_POINT };
        self.offsets.mul_add(offset, self.products[0] + self.products[1]).reduce_sum()
    }
}

#[inline(always)]
fn float<S: Simd>(small: u32x16<S>) -> f32x16<S> {
    f32x16::float_from(small.bitcast::<i32x16<S>>())
}

/// From a value for each sixteenth of a block to one for each sixteenth of one of its runs.
#[inline(always)]
fn spread<S: Simd>(simd: S, values: f32x16<S>, run: usize) -> f32x16<S> {
    let (a, b) = (f32x4::splat(simd, values[4 * run]), f32x4::splat(simd, values[4 * run + 1]));
    let (c, d) = (f32x4::splat(simd, values[4 * run + 2]), f32x4::splat(simd, values[4 * run + 3]));
    a.combine(b).combine(c.combine(d))
}
