//! The dispatches of recurrent bodies. The same kernels serve decode, prefill and batches.

use super::builder::{Bindings, Builder};
use super::kernel::{Projected, Runs, Shader, Staged, UnitKeys};
use super::placed::{PlacedConvolution, PlacedScan};
use super::{Cost, Grid, Region, Scratch};
use crate::spec::Rule;

const CONVOLUTION_THREADS: u32 = 64;
/// The rows that a thread takes at once. No convolution is longer.
const BLOCK_ROWS: u32 = 8;
/// The numbers of a state's row that one thread holds.
const LANE_STATE: u32 = 16;
/// The values that a scan's workgroup takes, which every head has a multiple of.
const SCAN_VALUES: u32 = 16;

/// A step's rows, and the form in which a mixer leaves its output.
#[derive(Clone, Copy)]
pub(super) struct Pass {
    pub rows: u32,
    pub runs: Runs,
    pub projected: Projected,
    /// `None` in prefill.
    pub staged: Option<Staged>,
}

impl Pass {
    fn block_rows(&self) -> u32 {
        if self.rows > 1 && self.runs == Runs::One { BLOCK_ROWS } else { 1 }
    }

    /// `x` workgroups for each `rows` consecutive rows of a sequence.
    fn grid(&self, x: u32, rows: u32) -> Grid {
        Grid { rows_per_y: if self.runs == Runs::One { rows } else { 1 }, ..Grid::per_row(x) }
    }
}

impl Builder<'_> {
    pub(super) fn short_convolution(&mut self, placed: &PlacedConvolution, pass: Pass) {
        let output = self.mixer_output(pass, placed.spec.channels);
        self.convolve(placed, pass, None, output);
    }

    pub(super) fn scan(&mut self, placed: &PlacedScan, pass: Pass) {
        let (scan, Pass { rows, runs, projected, staged }) = (placed.spec, pass);
        let (columns, inner, is_delta) = (scan.columns(), scan.inner(), scan.rule == Rule::Delta);
        let channels = scan.convolution.channels;
        let convolved = ("convolved", self.reserve(Scratch::Convolved, rows, channels * 4));
        let unit_keys = is_delta.then_some(UnitKeys {
            channels: columns.values,
            head_dim: scan.state_dim,
            epsilon: scan.norm_epsilon.into(),
        });
        self.convolve(&placed.convolution, pass, unit_keys, convolved);

        let lanes = scan.state_dim / LANE_STATE;
        let threads = SCAN_VALUES * lanes;
        let token_bytes = 8 * scan.state_dim + 4 * SCAN_VALUES;
        let room = self.geometry.limits.workgroup_bytes * 3 / 4 / token_bytes;
        let scanned = ("scanned", self.reserve(Scratch::Scanned, rows, inner * 4));
        let shader = Shader::Scan {
            runs,
            projected,
            columns,
            is_delta,
            heads: scan.heads,
            head_dim: scan.head_dim,
            groups: scan.groups,
            lanes,
            block_rows: pass.block_rows().min(1 << room.ilog2()),
        };
        let own = [
            convolved,
            scanned,
            ("of_heads", placed.of_heads.into()),
            ("state", placed.state.into()),
        ];
        let cost = Cost {
            bytes: 8 * scan.state_values(),
            flops_per_row: 6 * scan.state_values(),
            positions: None,
        };
        let grid = pass.grid(inner / SCAN_VALUES, rows);
        self.push("scan", shader, threads, with_rows(&own), grid, cost);

        let span = scan.norm_span();
        let most_threads = 1 << (self.geometry.limits.workgroup_bytes / 32).ilog2();
        let threads = self.geometry.threads((span / 4).next_power_of_two().clamp(32, most_threads));
        let shader = Shader::Finish {
            projected,
            gates: columns.gates,
            inner,
            span,
            norm_len: scan.norm.len,
            gates_first: !is_delta,
            epsilon: scan.norm_epsilon.into(),
            staged,
        };
        let bindings = vec![
            ("projected", Region::Scratch(Scratch::Projected)),
            scanned,
            ("weights", placed.norm.into()),
            self.mixer_output(pass, inner),
        ];
        self.push(
            "gate and norm",
            shader,
            threads,
            bindings,
            Grid::per_row(inner / span),
            Cost::default(),
        );
    }

    /// Decode has already reserved the staged form.
    fn mixer_output(&mut self, pass: Pass, len: u32) -> (&'static str, Region) {
        (
            "emitted",
            self.reserve(
                Scratch::Attended,
                pass.rows,
                if pass.staged.is_some() { 0 } else { len * 2 },
            ),
        )
    }

    fn convolve(
        &mut self,
        placed: &PlacedConvolution,
        pass: Pass,
        unit_keys: Option<UnitKeys>,
        output: (&'static str, Region),
    ) {
        let (spec, Pass { runs, projected, staged, .. }) = (placed.spec, pass);
        let block_rows = pass.block_rows();
        let shader = Shader::Convolve {
            runs,
            projected,
            channels: spec.channels,
            taps: spec.size,
            is_biased: spec.bias.is_some(),
            block_rows,
            unit_keys,
            staged: staged.filter(|_| output.0 == "emitted"),
        };
        let bindings =
            with_rows(&[("taps", placed.taps.into()), ("state", placed.state.into()), output]);
        let grid = pass.grid(spec.channels.div_ceil(4 * CONVOLUTION_THREADS), block_rows);
        self.push("convolution", shader, CONVOLUTION_THREADS, bindings, grid, Cost::default());
    }
}

fn with_rows(own: &[(&'static str, Region)]) -> Bindings {
    let rows = [
        ("step", Region::Scratch(Scratch::Step)),
        ("projected", Region::Scratch(Scratch::Projected)),
    ];
    [&rows[..], own].concat()
}
