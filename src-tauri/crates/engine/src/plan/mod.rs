//! Every buffer and dispatch that a model needs on a GPU, as plain data.
//!
//! A plan is a pure function of the spec, the device's limits, its tuning and the settings.
//! Loading allocates exactly what it lists, and it needs no weights and no GPU.

mod attention;
mod builder;
mod decode;
pub mod format;
mod geometry;
pub mod kernel;
mod layer_inputs;
mod memory;
mod outline;
mod placed;
mod placement;
mod prefill;
mod recurrence;
mod sampler;
mod state;
mod tuning;

use std::collections::BTreeMap;

use builder::Builder;
use kernel::Kernel;
pub use memory::{Arena, Region, Role, Scratch, Slice};
pub use placement::{Content, RowOrder, Source, Upload};
pub use tuning::{AttendTuning, Fragment, Limits, MatvecTuning, Tile, Tuning};

use crate::spec::ModelSpec;
use crate::{EngineError, Memory, Result, Settings};

/// The `Step` structure of `common.wgsl`, up to its rows, and one row.
pub const STEP_HEADER_BYTES: u64 = 36;
pub const STEP_ROW_BYTES: u64 = 12;

/// Prefill kernels are shaped for steps of up to this many rows, and for the most there can be.
const ROW_CLASSES: [u32; 2] = [32, 128];
/// Decode kernels are shaped for this depth and each doubling of it.
const LEAST_DEPTH_CLASS: u32 = 128;
/// How many rows' logits are computed at once when all are wanted.
const LOGIT_ROWS: u32 = 32;

#[derive(Clone, Debug)]
pub struct Plan {
    pub arenas: Vec<Arena>,
    pub scratch: BTreeMap<Scratch, u64>,
    pub uploads: Vec<Upload>,
    /// Each recurrent state, and where its snapshot is kept.
    pub snapshots: Vec<[Slice; 2]>,
    pub kernels: Vec<Kernel>,
    pub programs: BTreeMap<Program, Vec<Dispatch>>,
    pub max_rows: u32,
    /// The most rows that the output head takes at once.
    pub head_rows: u32,
    /// From one row of logits to the next, in values.
    pub logit_stride: u32,
}

/// A step runs one program for the layers, and then perhaps a head and a sampler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Program {
    /// The layers for one row, at a position from `depth` to twice that.
    Decode {
        depth: u32,
    },
    /// The layers for up to `rows` rows, which are all of one sequence or else each of its own.
    Prefill {
        rows: u32,
        one_sequence: bool,
    },
    HeadAfterDecode,
    HeadOfOneRow,
    HeadOfRows,
    Penalize,
    PickBest,
    Draw,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Dispatch {
    pub name: &'static str,
    /// An index into [`Plan::kernels`].
    pub kernel: usize,
    /// In the order of the kernel's bindings.
    pub regions: Vec<Region>,
    pub grid: Grid,
    pub cost: Cost,
}

/// The workgroups of a dispatch. Only `y` depends on the step: it is `rows * y / rows_per_y`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub x: u32,
    pub y: u32,
    pub rows_per_y: u32,
    pub z: u32,
}

impl Grid {
    /// `x` workgroups for each row.
    pub const fn per_row(x: u32) -> Self {
        Self { x, y: 1, rows_per_y: 1, z: 1 }
    }

    pub fn size(&self, rows: u32) -> [u32; 3] {
        [self.x, (rows * self.y).div_ceil(self.rows_per_y), self.z]
    }
}

/// The least that a dispatch must read and compute.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    pub bytes: u64,
    pub flops_per_row: u64,
    /// For attention, both figures are for each visible position, of which there are at most this many.
    pub positions: Option<u32>,
}

impl Cost {
    /// Bytes and floating-point operations, for rows that attend to `depth` positions.
    pub fn at(&self, rows: u32, depth: u32) -> (u64, u64) {
        let times = self.positions.map_or(1, |most| most.min(depth).into());
        (self.bytes * times, self.flops_per_row * u64::from(rows) * times)
    }
}

impl Plan {
    /// Plans the layers from `first_layer` on, and the output head.
    pub fn new(
        spec: &ModelSpec,
        first_layer: usize,
        limits: &Limits,
        tuning: &Tuning,
        settings: &Settings,
    ) -> Result<Self> {
        settings.cache.validate(spec)?;
        let mut max_rows = settings.max_rows();
        loop {
            let builder = Builder::new(spec, first_layer, limits, tuning, settings, max_rows)?;
            let plan = builder.finish();
            let (largest, &needed) =
                plan.scratch.iter().max_by_key(|(_, bytes)| **bytes).expect("scratch");
            if needed <= limits.binding_bytes {
                return Ok(plan);
            }
            if settings.chunk.is_some() || max_rows == 1 {
                let what = format!("the {largest:?} buffer for a step of {max_rows} rows");
                return Err(EngineError::OverDeviceLimit {
                    what,
                    needed,
                    limit: limits.binding_bytes,
                });
            }
            max_rows /= 2;
        }
    }

    pub fn memory(&self) -> Memory {
        let arenas = |role| -> u64 {
            self.arenas.iter().filter(|arena| arena.role == role).map(|arena| arena.bytes).sum()
        };
        let scratch = |output| {
            let of_kind = self.scratch.iter().filter(|(scratch, _)| scratch.is_output() == output);
            of_kind.map(|(_, bytes)| bytes).sum()
        };
        Memory {
            model: arenas(Role::Weights),
            cache: arenas(Role::Cache) + arenas(Role::Snapshot),
            compute: scratch(false),
            output: scratch(true),
        }
    }

    /// The program for the layers of a step whose last row is at `position`.
    pub fn layers_program(&self, rows: u32, position: u32, one_sequence: bool) -> Program {
        if rows == 1 {
            return Program::Decode { depth: 1 << position.max(LEAST_DEPTH_CLASS).ilog2() };
        }
        let class = row_classes(self.max_rows).find(|&class| rows <= class);
        Program::Prefill { rows: class.expect("a step within max_rows"), one_sequence }
    }
}

pub(crate) fn row_classes(max_rows: u32) -> impl Iterator<Item = u32> {
    ROW_CLASSES.into_iter().filter(move |&rows| rows < max_rows).chain([max_rows])
}

fn depth_classes(context: u32) -> impl Iterator<Item = u32> {
    let doublings = std::iter::successors(Some(LEAST_DEPTH_CLASS), |depth| Some(depth * 2));
    doublings.take_while(move |&depth| depth < context || depth == LEAST_DEPTH_CLASS)
}
