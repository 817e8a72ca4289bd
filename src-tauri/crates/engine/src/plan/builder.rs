//! Collects the programs that the sibling modules write.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::format::UNIT;
use super::geometry::Geometry;
use super::kernel::{Kernel, Segment, Shader};
use super::placed::{Placed, row_pairs};
use super::placement::Part;
use super::{
    Cost, Dispatch, Grid, LOGIT_ROWS, Limits, Plan, Program, Region, STEP_HEADER_BYTES,
    STEP_ROW_BYTES, Scratch, Tuning, depth_classes, row_classes,
};
use crate::spec::ModelSpec;
use crate::{Result, Settings};

pub(super) type Bindings = Vec<(&'static str, Region)>;

pub(super) struct Builder<'a> {
    pub spec: &'a ModelSpec,
    pub settings: &'a Settings,
    pub geometry: Geometry<'a>,
    pub placed: Rc<Placed<'a>>,
    pub plan: Plan,
    kernel_ids: HashMap<Kernel, usize>,
    program: Vec<Dispatch>,
}

impl<'a> Builder<'a> {
    pub fn new(
        spec: &'a ModelSpec,
        first_layer: usize,
        limits: &'a Limits,
        tuning: &'a Tuning,
        settings: &'a Settings,
        max_rows: u32,
    ) -> Result<Self> {
        let (placed, placer) = Placed::new(spec, first_layer, limits, settings)?;
        let logit_stride = spec.vocabulary().next_multiple_of(8);
        let wanted = settings.sequences.max(if settings.all_logits { LOGIT_ROWS } else { 1 });
        let fitting = limits.binding_bytes / (u64::from(logit_stride) * 4);
        let plan = Plan {
            arenas: placer.arenas.list,
            scratch: BTreeMap::new(),
            uploads: placer.uploads,
            snapshots: placer.snapshots,
            kernels: Vec::new(),
            programs: BTreeMap::new(),
            max_rows,
            head_rows: fitting.clamp(1, wanted.min(max_rows).into()) as u32,
            logit_stride,
        };
        let geometry = Geometry { limits, tuning };
        Ok(Self {
            spec,
            settings,
            geometry,
            placed: Rc::new(placed),
            plan,
            kernel_ids: HashMap::new(),
            program: Vec::new(),
        })
    }

    pub fn finish(mut self) -> Plan {
        for depth in depth_classes(self.settings.context) {
            self.decode_layers(depth);
            self.end(Program::Decode { depth });
        }
        self.head_of_row(false);
        self.end(Program::HeadAfterDecode);
        for rows in row_classes(self.plan.max_rows).filter(|&rows| rows > 1) {
            for one_sequence in [true, false] {
                if one_sequence || self.settings.sequences > 1 {
                    self.prefill_layers(rows, one_sequence);
                    self.end(Program::Prefill { rows, one_sequence });
                }
            }
        }
        self.head_of_row(true);
        self.end(Program::HeadOfOneRow);
        if self.plan.head_rows > 1 {
            self.head_of_rows();
            self.end(Program::HeadOfRows);
        }
        self.samplers();
        self.plan
    }

    pub fn end(&mut self, program: Program) {
        self.plan.programs.insert(program, std::mem::take(&mut self.program));
    }

    pub fn push(
        &mut self,
        name: &'static str,
        shader: Shader,
        threads: u32,
        bindings: Bindings,
        grid: Grid,
        cost: Cost,
    ) {
        let (bindings, regions) = bindings.into_iter().unzip();
        let kernel = Kernel { shader, threads, subgroup: self.geometry.tuning.subgroup, bindings };
        let kernels = &mut self.plan.kernels;
        let kernel = *self.kernel_ids.entry(kernel).or_insert_with_key(|kernel| {
            kernels.push(kernel.clone());
            kernels.len() - 1
        });
        self.program.push(Dispatch { name, kernel, regions, grid, cost });
    }

    /// Makes a scratch buffer at least `rows` times `row_bytes` large.
    pub fn reserve(&mut self, scratch: Scratch, rows: u32, row_bytes: u32) -> Region {
        let size = self.plan.scratch.entry(scratch).or_default();
        *size = (u64::from(rows) * u64::from(row_bytes)).next_multiple_of(16).max(*size);
        Region::Scratch(scratch)
    }

    /// Follows the output head, for a model that scales or caps its logits.
    pub fn squash(&mut self) {
        const THREADS: u32 = 128;
        let (&ModelSpec { logit_scale, logit_cap, .. }, stride) =
            (self.spec, self.plan.logit_stride);
        if logit_scale != 1.0 || logit_cap.is_some() {
            let shader = Shader::Squash {
                stride,
                scale: logit_scale.into(),
                cap: logit_cap.map(Into::into),
            };
            let (bindings, grid) = (
                vec![("logits", Region::Scratch(Scratch::Logits))],
                Grid::per_row(stride.div_ceil(4 * THREADS)),
            );
            self.push("squash logits", shader, THREADS, bindings, grid, Cost::default());
        }
    }

    /// Starts a step of up to `rows` rows.
    pub fn embed(&mut self, rows: u32) {
        let (spec, context) = (self.spec, self.settings.context);
        let (placed, pairs) = (self.placed.clone(), row_pairs(spec));
        let step_bytes = STEP_HEADER_BYTES + STEP_ROW_BYTES * u64::from(rows);
        let common = [
            ("step", self.reserve(Scratch::Step, 1, step_bytes as u32)),
            ("picked", Region::Scratch(Scratch::Picked)),
        ];
        let residual = self.reserve(Scratch::Residual, rows, spec.width() * 4);
        // Only the first dispatch does the work that is not a lookup.
        let mut once = vec![
            ("frequencies", placed.frequencies.into()),
            ("angles", self.reserve(Scratch::Angles, rows, pairs * 8)),
            ("history", self.reserve(Scratch::History, self.settings.sequences, context * 4)),
        ];
        let parts = placed.output.parts.iter().filter(|_| placed.embeds).map(Some);
        for part in parts.chain((!placed.embeds).then_some(None)) {
            let mut bindings = [&common[..], &std::mem::take(&mut once)].concat();
            bindings.extend(
                part.iter()
                    .flat_map(|part| [("weights", part.slice.into()), ("residual", residual)]),
            );
            let segments = part.map_or(Vec::new(), |part| segments(part, u32::MAX).0);
            let (units, scale) = (spec.width() / UNIT, spec.embedding_scale.into());
            let shader = Shader::Embed { segments, units, scale, pairs, context };
            self.push("embed", shader, 64, bindings, Grid::per_row(1), Cost::default());
        }
    }
}

/// A part's segments and its number of workgroups, when each takes `group_rows` rows.
pub(super) fn segments(part: &Part, group_rows: u32) -> (Vec<Segment>, u32) {
    let mut groups = 0;
    let segments = part.runs.iter().map(|run| {
        let first_group = groups;
        groups += run.rows.div_ceil(group_rows);
        Segment {
            format: run.format,
            planes: run.planes.clone(),
            first_row: run.first_row,
            rows: run.rows,
            first_group,
        }
    });
    (segments.collect(), groups)
}

pub(super) fn product_cost(part: &Part, columns: u32) -> Cost {
    Cost {
        bytes: part.slice.bytes,
        flops_per_row: 2 * u64::from(part.rows()) * u64::from(columns),
        positions: None,
    }
}
