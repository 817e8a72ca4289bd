//! Finds a place for the weights, cutting by rows whatever is larger than a binding.

use std::ops::Range;

use super::format::{Format, Plane, UNIT};
use super::memory::{Arenas, Role, Slice};
use crate::Result;
use crate::spec::{Matrix, Rope, Vector};

/// Parts are cut at multiples of this many rows, so that each has whole sixteens of outputs.
const ROW_GRANULE: u32 = 32;

#[derive(Clone, Debug, PartialEq)]
pub struct Upload {
    pub slice: Slice,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// Some rows of matrices of one type that are stacked as one, from `offset` in the slice.
    Rows { stack: Vec<Source>, rows: Range<u32>, offset: u64, planes: Vec<Plane> },
    /// As f32, one after another.
    Vectors(Vec<(Vector, RowOrder)>),
    /// Each rotation's frequencies, one after another.
    Frequencies(Vec<Rope>),
}

/// Rows of the file, in the order that the GPU wants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    One(Matrix, RowOrder),
    /// Rows of two matrices in turn, so that one thread has both a gate and its value.
    Alternating(Matrix, Matrix),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowOrder {
    AsStored,
    /// Brings the two halves of each head's first `dims` together pair by pair. Doing so to both
    /// queries and keys leaves their products alone, and leaves the kernels only one kind of rotation.
    PairHalves {
        head_dim: u32,
        dims: u32,
    },
}

impl RowOrder {
    pub fn stored(self, row: u32) -> u32 {
        match self {
            Self::PairHalves { head_dim, dims } if row % head_dim < dims => {
                let within = row % head_dim;
                row - within + within / 2 + within % 2 * (dims / 2)
            }
            _ => row,
        }
    }
}

impl Source {
    pub fn whole(matrix: Matrix) -> Self {
        Self::One(matrix, RowOrder::AsStored)
    }

    pub fn rows(&self) -> u32 {
        match self {
            Self::One(matrix, _) => matrix.rows,
            Self::Alternating(first, second) => first.rows + second.rows,
        }
    }

    /// The matrix that holds a row, and its number there.
    pub fn locate(&self, row: u32) -> (&Matrix, u32) {
        match self {
            Self::One(matrix, order) => (matrix, order.stored(row)),
            Self::Alternating(first, second) => ([first, second][row as usize % 2], row / 2),
        }
    }

    /// One of its matrices, for the type and the columns.
    pub fn sample(&self) -> &Matrix {
        self.locate(0).0
    }
}

/// Matrices that take the same input, with their outputs end to end.
#[derive(Clone, Debug)]
pub(super) struct Projection {
    pub columns: u32,
    pub rows: u32,
    pub parts: Vec<Part>,
}

/// What one binding holds, and so one dispatch computes.
#[derive(Clone, Debug)]
pub(super) struct Part {
    pub slice: Slice,
    pub runs: Vec<Run>,
}

/// Rows of one type.
#[derive(Clone, Debug)]
pub(super) struct Run {
    pub format: Format,
    pub planes: Vec<Plane>,
    /// In the projection's output.
    pub first_row: u32,
    pub rows: u32,
}

impl Part {
    pub fn rows(&self) -> u32 {
        self.runs.iter().map(|run| run.rows).sum()
    }

    pub fn registers(&self) -> u32 {
        self.runs.iter().map(|run| run.format.registers()).max().unwrap_or(1)
    }
}

pub(super) struct Placer {
    pub arenas: Arenas,
    pub uploads: Vec<Upload>,
    pub snapshots: Vec<[Slice; 2]>,
}

impl Placer {
    pub fn vectors(&mut self, vectors: &[Vector]) -> Result<Slice> {
        self.ordered(vectors.iter().map(|&vector| (vector, RowOrder::AsStored)).collect())
    }

    pub fn ordered(&mut self, vectors: Vec<(Vector, RowOrder)>) -> Result<Slice> {
        self.words(vectors.iter().map(|(vector, _)| vector.len).sum(), Content::Vectors(vectors))
    }

    pub fn vector(&mut self, vector: Vector) -> Result<Slice> {
        self.vectors(&[vector])
    }

    /// In whole fours, as kernels may read them.
    pub fn words(&mut self, len: u32, content: Content) -> Result<Slice> {
        let slice = self.arenas.allocate(
            Role::Weights,
            u64::from(len.next_multiple_of(4)) * 4,
            "a norm",
        )?;
        self.uploads.push(Upload { slice, content });
        Ok(slice)
    }

    pub fn projection(&mut self, sources: &[Source]) -> Result<Projection> {
        let columns = sources[0].sample().columns;
        let capacity = self.arenas.limits.binding_bytes;
        let mut projection = Projection { columns, rows: 0, parts: Vec::new() };
        let mut pending: Vec<(Run, Content)> = Vec::new();
        for stack in sources.chunk_by(|a, b| a.sample().ty == b.sample().ty) {
            let format = Format::of(stack[0].sample().ty);
            let total: u32 = stack.iter().map(Source::rows).sum();
            let mut done = 0;
            while done < total {
                let offset = bytes_of(&pending);
                let units = |rows: u32| u64::from(rows) * u64::from(columns / UNIT);
                let fitting =
                    most_rows(total - done, |rows| offset + format.bytes(units(rows)) <= capacity);
                if fitting > 0 || pending.is_empty() {
                    // If not even a granule fits, allocating one says so with the figures.
                    let rows = fitting.max(ROW_GRANULE.min(total - done));
                    let planes: Vec<_> = format.planes(units(rows)).collect();
                    let run =
                        Run { format, planes: planes.clone(), first_row: projection.rows, rows };
                    pending.push((
                        run,
                        Content::Rows {
                            stack: stack.to_vec(),
                            rows: done..done + rows,
                            offset,
                            planes,
                        },
                    ));
                    done += rows;
                    projection.rows += rows;
                }
                if done < total {
                    projection.parts.push(self.part(std::mem::take(&mut pending))?);
                }
            }
        }
        projection.parts.push(self.part(pending)?);
        Ok(projection)
    }

    fn part(&mut self, pending: Vec<(Run, Content)>) -> Result<Part> {
        let bytes = bytes_of(&pending);
        let slice = self.arenas.allocate(Role::Weights, bytes, "the smallest piece of a matrix")?;
        let (runs, contents): (Vec<_>, Vec<_>) = pending.into_iter().unzip();
        self.uploads.extend(contents.into_iter().map(|content| Upload { slice, content }));
        Ok(Part { slice, runs })
    }
}

fn bytes_of(pending: &[(Run, Content)]) -> u64 {
    pending.iter().flat_map(|(run, _)| &run.planes).map(|plane| plane.bytes).sum()
}

/// All of `rows` if they fit, or else the most whole granules that do.
fn most_rows(rows: u32, fits: impl Fn(u32) -> bool) -> u32 {
    if fits(rows) {
        return rows;
    }
    let bits = (0..=rows.ilog2()).rev().map(|bit| 1 << bit).take_while(|&step| step >= ROW_GRANULE);
    bits.fold(
        0,
        |most, step| if most + step < rows && fits(most + step) { most + step } else { most },
    )
}
