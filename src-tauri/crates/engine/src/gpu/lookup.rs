//! Sends each row's embedding and its row of the layers' input table, which is too large for a GPU.

use half::f16;
use half::slice::HalfFloatSliceExt;
use rayon::prelude::*;

use super::resources::Resources;
use crate::executor::Row;
use crate::plan::Scratch;
use crate::{Model, Result};

const TARGETS: [Scratch; 2] = [Scratch::Embedded, Scratch::LookedUp];

pub(super) struct Lookup {
    model: Model,
    /// Reused: `Queue::write_buffer` would allocate megabytes for each step.
    staging: [wgpu::Buffer; 2],
    in_use: Option<wgpu::SubmissionIndex>,
}

impl Lookup {
    /// `None` for a model whose layers have no inputs of their own.
    pub fn new(model: &Model, Resources { gpu, scratch, .. }: &Resources) -> Option<Self> {
        model.spec().layer_inputs.as_ref()?;
        let staging = TARGETS.map(|target| gpu.upload_buffer(scratch[&target].size()));
        Some(Self { model: model.clone(), staging, in_use: None })
    }

    pub fn send(&mut self, resources: &Resources, rows: &[Row]) -> Result<()> {
        let gpu = &resources.gpu;
        if let Some(submission) = self.in_use.take() {
            gpu.wait(submission)?;
        }
        let row_bytes = self.fill(resources, rows)?;
        let mut encoder = gpu.encoder();
        for ((staging, target), bytes) in self.staging.iter().zip(TARGETS).zip(row_bytes) {
            staging.unmap();
            encoder.copy_buffer_to_buffer(
                staging,
                0,
                &resources.scratch[&target],
                0,
                (rows.len() * bytes) as u64,
            );
        }
        self.in_use = Some(gpu.submit(encoder.finish())?);
        self.staging.iter().for_each(|staging| staging.map_async(wgpu::MapMode::Write, .., drop));
        Ok(())
    }

    /// Returns what a row takes in each buffer.
    fn fill(&self, Resources { gpu, .. }: &Resources, rows: &[Row]) -> Result<[usize; 2]> {
        let (model, spec) = (&self.model, self.model.spec());
        let inputs = spec.layer_inputs.as_ref().expect("`new` saw them");
        let (width, len) = (spec.width() as usize, inputs.table.columns as usize);
        let [first, second] =
            self.staging.each_ref().map(|staging| gpu.mapped(staging.get_mapped_range_mut(..)));
        let (mut first, mut second) = (first?, second?);
        let mut free = [(first.slice(..), 4 * width), (second.slice(..), 2 * len)];
        let mut share = || {
            free.each_mut().map(|(free, bytes)| free.split_off(..*bytes).expect("room for a step"))
        };
        let shares: Vec<_> = rows.iter().map(|row| (row.token, share())).collect();
        let scratch = || (vec![0.0; width], vec![0.0; len], vec![f16::ZERO; len]);
        shares.into_par_iter().for_each_init(
            scratch,
            |(embedding, values, halves), (token, [mut first, mut second])| {
                model.look_up(&spec.embedding, token, spec.embedding_scale, embedding);
                first.copy_from_slice(bytemuck::cast_slice(embedding));
                model.look_up(&inputs.table, token, (inputs.norm.len as f32).sqrt(), values);
                halves.convert_from_f32_slice(values);
                second.copy_from_slice(bytemuck::cast_slice(halves));
            },
        );
        Ok([4 * width, 2 * len])
    }
}
