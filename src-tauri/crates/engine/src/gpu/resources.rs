//! A plan made real: its buffers, and the pipelines and bind groups of the programs in use.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::Gpu;
use crate::Result;
use crate::executor::Snapshot;
use crate::plan::{Cost, Dispatch, Grid, Plan, Program, Region, Scratch};

pub(super) struct Resources {
    pub gpu: Gpu,
    pub plan: Plan,
    pub arenas: Vec<wgpu::Buffer>,
    pub scratch: BTreeMap<Scratch, wgpu::Buffer>,
    pub compile_time: Duration,
    pipelines: HashMap<usize, wgpu::ComputePipeline>,
    /// Programs have most of their dispatches in common.
    bind_groups: HashMap<(usize, Vec<Region>), wgpu::BindGroup>,
    programs: BTreeMap<Program, Vec<Ready>>,
}

/// A dispatch that only needs recording.
pub(super) struct Ready {
    pub name: &'static str,
    pub pipeline: wgpu::ComputePipeline,
    pub bind_group: wgpu::BindGroup,
    pub grid: Grid,
    pub cost: Cost,
}

impl Resources {
    pub fn allocate(gpu: &Gpu, plan: Plan) -> Result<Self> {
        let resources = Self {
            gpu: gpu.clone(),
            arenas: plan.arenas.iter().map(|arena| gpu.storage_buffer(arena.bytes)).collect(),
            scratch: plan
                .scratch
                .iter()
                .map(|(&name, &bytes)| (name, gpu.storage_buffer(bytes)))
                .collect(),
            plan,
            compile_time: Duration::ZERO,
            pipelines: HashMap::new(),
            bind_groups: HashMap::new(),
            programs: BTreeMap::new(),
        };
        gpu.check()?;
        Ok(resources)
    }

    /// Compiles whatever these programs still lack, on every core.
    pub fn prepare(&mut self, programs: impl Iterator<Item = Program>) -> Result<()> {
        let missing: Vec<_> =
            programs.filter(|program| !self.programs.contains_key(program)).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let start = Instant::now();
        let kernels = missing
            .iter()
            .flat_map(|program| &self.plan.programs[program])
            .map(|dispatch| dispatch.kernel);
        let kernels: BTreeSet<_> =
            kernels.filter(|kernel| !self.pipelines.contains_key(kernel)).collect();
        let (gpu, plan) = (&self.gpu, &self.plan);
        self.pipelines.par_extend(
            kernels.into_par_iter().map(|kernel| (kernel, gpu.pipeline(&plan.kernels[kernel]))),
        );
        self.gpu.check()?;
        for program in missing {
            let ready = self.plan.programs[&program]
                .clone()
                .into_iter()
                .map(|dispatch| self.ready(dispatch))
                .collect();
            self.programs.insert(program, ready);
        }
        self.compile_time += start.elapsed();
        self.gpu.check()
    }

    pub fn snapshot(&self, action: Snapshot) -> Result<()> {
        let mut encoder = self.gpu.encoder();
        for &pair in &self.plan.snapshots {
            let (from, to) = action.direction(pair.into());
            let [source, target] = [from, to].map(|slice| &self.arenas[slice.arena]);
            encoder.copy_buffer_to_buffer(source, from.offset, target, to.offset, from.bytes);
        }
        self.gpu.wait(self.gpu.submit(encoder.finish())?)
    }

    /// Panics unless the program has been prepared.
    pub fn program(&self, program: Program) -> &[Ready] {
        &self.programs[&program]
    }

    fn ready(&mut self, Dispatch { name, kernel, regions, grid, cost }: Dispatch) -> Ready {
        let pipeline = self.pipelines[&kernel].clone();
        let resource = |region: &Region| {
            let (buffer, offset, bytes) = match *region {
                Region::Scratch(name) => return self.scratch[&name].as_entire_binding(),
                Region::Within { scratch, offset, bytes } => {
                    (&self.scratch[&scratch], offset, bytes)
                }
                Region::Slice(slice) => (&self.arenas[slice.arena], slice.offset, slice.bytes),
            };
            let size = wgpu::BufferSize::new(bytes);
            wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset, size })
        };
        let bind_group =
            (self.bind_groups.entry((kernel, regions))).or_insert_with_key(|(_, regions)| {
                self.gpu.bind_group(&pipeline, regions.iter().map(resource))
            });
        Ready { name, bind_group: bind_group.clone(), pipeline, grid, cost }
    }
}
