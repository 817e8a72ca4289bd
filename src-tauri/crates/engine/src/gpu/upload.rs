//! Copies the weights to the GPU through a few small staging buffers, repacking on every core.

use std::f64::consts::TAU;
use std::ops::Range;

use rayon::prelude::*;

use super::Gpu;
use super::repack::{repack_row, table};
use crate::plan::format::{BLOCK_UNITS, Plane, UNIT};
use crate::plan::{Content, Source, Upload};
use crate::{Cancel, Model, Result};

/// A failed staging allocation loses the device, so they are few and small.
const STAGING_BYTES: u64 = crate::footprint::STAGING_BYTES / 2;
/// What one thread repacks at a time: it stays in that core's cache.
const PIECE_BYTES: u64 = 256 << 10;
/// Pieces start on multiples of this many rows, which keeps every plane's copy aligned.
const PIECE_GRANULE: u32 = 16;

/// Some rows of an upload, and where each plane's share of them goes in the arena.
struct Piece<'a> {
    upload: &'a Upload,
    rows: Range<u32>,
    targets: Vec<Range<u64>>,
}

impl Piece<'_> {
    fn bytes(&self) -> u64 {
        self.targets.iter().map(|target| target.end - target.start).sum()
    }
}

pub(super) fn upload(
    gpu: &Gpu,
    model: &Model,
    uploads: &[Upload],
    arenas: &[wgpu::Buffer],
    cancel: &Cancel,
    progress: &mut dyn FnMut(f32),
) -> Result<()> {
    let pieces: Vec<Piece> = uploads.iter().flat_map(pieces).collect();
    let total: u64 = pieces.iter().map(Piece::bytes).sum();
    let size = pieces.iter().map(Piece::bytes).fold(STAGING_BYTES.min(total), u64::max);
    let mut staging = [(); 2].map(|()| (gpu.upload_buffer(size), None));
    let (mut rest, mut done) = (&pieces[..], 0);
    while !rest.is_empty() {
        cancel.check()?;
        let mut filled = 0;
        let fitting = rest.iter().take_while(|piece| {
            filled += piece.bytes();
            filled <= size
        });
        let batch;
        (batch, rest) = rest.split_at(fitting.count());

        staging.swap(0, 1);
        let (buffer, in_use) = &mut staging[0];
        if let Some(submission) = in_use.take() {
            gpu.wait(submission)?;
        }
        fill(gpu, buffer, batch, model)?;
        model.file().release_pages();
        let mut encoder = gpu.encoder();
        let mut offset = 0;
        for piece in batch {
            for target in &piece.targets {
                let (arena, bytes) = (&arenas[piece.upload.slice.arena], target.end - target.start);
                encoder.copy_buffer_to_buffer(buffer, offset, arena, target.start, bytes);
                offset += bytes;
            }
        }
        *in_use = Some(gpu.submit(encoder.finish())?);
        buffer.map_async(wgpu::MapMode::Write, .., drop);
        done += offset;
        progress(done as f32 / total as f32);
    }
    staging
        .into_iter()
        .filter_map(|(_, in_use)| in_use)
        .try_for_each(|submission| gpu.wait(submission))
}

fn fill(gpu: &Gpu, buffer: &wgpu::Buffer, batch: &[Piece], model: &Model) -> Result<()> {
    let mut view = gpu.mapped(buffer.get_mapped_range_mut(..))?;
    let mut free = view.slice(..);
    let shares: Vec<_> = batch
        .iter()
        .map(|piece| (piece, free.split_off(..piece.bytes() as usize).expect("a batch that fits")))
        .collect();
    shares.into_par_iter().for_each(|(piece, mut share)| {
        for (mut plane, target) in planes(piece, model).into_iter().zip(&piece.targets) {
            plane.resize((target.end - target.start) as usize, 0);
            share.split_off(..plane.len()).expect("a share that fits").copy_from_slice(&plane);
        }
    });
    drop(view);
    buffer.unmap();
    Ok(())
}

fn pieces(upload: &Upload) -> Vec<Piece<'_>> {
    let start = upload.slice.offset;
    let Content::Rows { stack, rows, offset, planes } = &upload.content else {
        return vec![Piece {
            upload,
            rows: 0..0,
            targets: vec![Range { start, end: start + upload.slice.bytes }],
        }];
    };
    let matrix = stack[0].sample();
    let step =
        ((PIECE_BYTES / matrix.row_bytes() as u64) as u32 + 1).next_multiple_of(PIECE_GRANULE);
    let piece = |first: u32| {
        let end = rows.end.min(first + step);
        let blocks = |row: u32| {
            (u64::from(row - rows.start) * u64::from(matrix.columns / UNIT)).div_ceil(BLOCK_UNITS)
        };
        let mut plane_end = start + offset;
        let target = |plane: &Plane| {
            plane_end += plane.bytes;
            let at = |row| {
                plane_end - plane.bytes + (blocks(row) * plane.block_bytes).next_multiple_of(4)
            };
            // The padding is written too, or wgpu would clear it in the first step.
            at(first)..if end == rows.end { plane_end } else { at(end) }
        };
        let targets = planes.iter().map(target).collect();
        Piece { upload, rows: first..end, targets }
    };
    rows.clone().step_by(step as usize).map(piece).collect()
}

fn planes(piece: &Piece, model: &Model) -> Vec<Vec<u8>> {
    match &piece.upload.content {
        Content::Rows { stack, rows, planes: layout, .. } => {
            let empty =
                |target: &Range<u64>| Vec::with_capacity((target.end - target.start) as usize);
            let mut planes: Vec<_> = piece.targets.iter().map(empty).collect();
            for row in piece.rows.clone() {
                let (matrix, row) = locate(stack, row);
                let bytes =
                    &model.rows(matrix)[row as usize * matrix.row_bytes()..][..matrix.row_bytes()];
                repack_row(matrix.ty, bytes, &mut planes);
            }
            if piece.rows.end == rows.end && layout.iter().any(|plane| plane.block_bytes == 0) {
                planes[layout.len() - 1] = table(stack[0].sample().ty);
            }
            planes
        }
        Content::Vectors(vectors) => {
            let reordered = vectors.iter().flat_map(|(vector, order)| {
                let values = model.values(vector);
                (0..vector.len).map(move |index| values[order.stored(index) as usize])
            });
            vec![reordered.flat_map(f32::to_le_bytes).collect()]
        }
        Content::Frequencies(ropes) => {
            let fixed_point =
                |radians: f64| ((radians / TAU).fract() * 2f64.powi(32)).round() as u32;
            let turns = ropes.iter().flat_map(|rope| model.frequencies(rope)).map(fixed_point);
            vec![turns.flat_map(u32::to_le_bytes).collect()]
        }
    }
}

fn locate(stack: &[Source], row: u32) -> (&crate::spec::Matrix, u32) {
    match row.checked_sub(stack[0].rows()) {
        Some(row) => locate(&stack[1..], row),
        None => stack[0].locate(row),
    }
}
