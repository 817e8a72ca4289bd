//! What a device allows, and what suits it. Nothing here knows a model.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub binding_bytes: u64,
    pub buffer_bytes: u64,
    pub workgroup_bytes: u32,
    pub workgroup_threads: u32,
}

impl Limits {
    /// What every WebGPU device offers.
    pub const WEBGPU: Self = Self {
        binding_bytes: 128 << 20,
        buffer_bytes: 256 << 20,
        workgroup_bytes: 16 << 10,
        workgroup_threads: 256,
    };
}

/// Which kernel variants a device gets, and how their work is cut up.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tuning {
    /// The least size that a subgroup can have, or 1 to use none.
    pub subgroup: u32,
    /// Whether decode rounds its activations to int8 where the weights are quantised.
    pub int8: bool,
    /// The cooperative matrices for prefill, if any.
    pub fragment: Option<Fragment>,
    /// How many workgroups keep the device busy.
    pub workgroups: u32,
    pub matvec: MatvecTuning,
    pub attend: AttendTuning,
    /// Prefill's tiles, largest first.
    pub tiles: Vec<Tile>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fragment {
    /// Rows, columns and depth.
    pub size: u32,
    /// The greatest size that a subgroup can have.
    pub subgroup: u32,
    /// Whether one can be loaded through a pointer to vectors, as in SPIR-V but not in Metal.
    pub through_vectors: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MatvecTuning {
    pub threads: u32,
    /// For the products that need sixteen whole outputs in a workgroup.
    pub most_threads: u32,
    /// How many threads keep the device busy. Beyond that, each takes more weights.
    pub busy_threads: u32,
    /// The registers that a thread may fill with weights on their way.
    pub registers: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct AttendTuning {
    pub threads: u32,
    /// The most positions that a team takes at once: 1, 2 or 4.
    pub positions: u32,
    /// How much of one head's cache is worth a second dispatch, to split it.
    pub split_bytes: u32,
    pub flash_shares: u32,
    pub flash_block: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tile {
    pub rows: u32,
    pub columns: u32,
    pub depth: u32,
    /// How many subgroups, or groups of 32 threads, share the rows and the columns.
    pub shares_down: u32,
    pub shares_across: u32,
}

impl Tuning {
    /// No optional feature and no int8: what any device runs.
    pub fn safe() -> Self {
        Self {
            subgroup: 1,
            int8: false,
            fragment: None,
            workgroups: 16,
            matvec: MatvecTuning {
                threads: 128,
                most_threads: 128,
                busy_threads: 4096,
                registers: 32,
            },
            attend: AttendTuning {
                threads: 128,
                positions: 4,
                split_bytes: 256 << 10,
                flash_shares: 4,
                flash_block: 64,
            },
            tiles: vec![Tile::new(64, 64, 32, (2, 2)), Tile::new(32, 64, 32, (1, 4))],
        }
    }

    /// For a GPU of a few cores, as in a phone or a laptop's processor.
    pub fn small(subgroup: u32, fragment: Option<Fragment>) -> Self {
        Self { subgroup, int8: true, fragment, ..Self::safe() }.with_threads(64, 128)
    }

    /// For Apple silicon, whose cores each hold more threads than other small GPUs' do.
    pub fn apple(subgroup: u32, fragment: Option<Fragment>) -> Self {
        Self::small(subgroup, fragment).with_threads(128, 256)
    }

    /// `block` is for the kernels that need a whole block of outputs, or a whole head, in one workgroup.
    fn with_threads(mut self, workgroup: u32, block: u32) -> Self {
        (self.matvec.threads, self.matvec.most_threads) = (workgroup, block);
        self.attend.threads = block;
        self
    }

    /// For a GPU of a hundred cores or so.
    pub fn large(subgroup: u32, fragment: Option<Fragment>) -> Self {
        let small = Self::small(subgroup, fragment);
        let tiles = match fragment {
            Some(_) => vec![
                Tile::new(128, 128, 64, (2, 2)),
                Tile::new(64, 64, 64, (2, 2)),
                Tile::new(32, 64, 64, (1, 4)),
            ],
            None => [&[Tile::new(128, 64, 32, (2, 2))], &small.tiles[..]].concat(),
        };
        Self {
            workgroups: 256,
            matvec: MatvecTuning {
                threads: 256,
                most_threads: 1024,
                busy_threads: 1 << 17,
                registers: 36,
            },
            attend: AttendTuning { threads: 512, positions: 2, ..small.attend },
            tiles,
            ..small
        }
    }

    pub fn without_fragments(&self) -> Self {
        let tiles =
            if self.fragment.is_some() { Self::large(1, None).tiles } else { self.tiles.clone() };
        Self { fragment: None, tiles, ..self.clone() }
    }

    /// The variants in use, in words.
    pub fn describe(&self) -> Vec<String> {
        let activations = if self.int8 { "int8" } else { "f32" };
        let sums = if self.subgroup > 1 { "subgroups" } else { "workgroup memory" };
        let prefill = match self.fragment {
            Some(Fragment { size, .. }) => format!("{size}x{size} cooperative matrices"),
            None => "multiply-adds".to_owned(),
        };
        vec![
            format!("decode: {activations} activations, sums in {sums}"),
            format!("prefill: {prefill}"),
        ]
    }
}

impl Tile {
    pub const fn new(
        rows: u32,
        columns: u32,
        depth: u32,
        (shares_down, shares_across): (u32, u32),
    ) -> Self {
        Self { rows, columns, depth, shares_down, shares_across }
    }
}
