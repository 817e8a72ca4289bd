//! The dispatches that turn the heads, write the cache and attend.

use std::f32::consts::LOG2_E;

use super::builder::{Bindings, Builder};
use super::decode::{Input, STAGED_GROUP};
use super::kernel::{HeadTeams, Heads, Projected, Runs, Shader, Staged, Turn};
use super::placed::{PlacedAttention, pairs_before, row_pairs};
use super::recurrence::Pass;
use super::state::CachePart;
use super::{Cost, Grid, Region, Scratch};

const LIGHT_THREADS: u32 = 64;

impl Builder<'_> {
    /// Decode: one dispatch does it all, unless the context is long enough to split.
    pub(super) fn attend_row(
        &mut self,
        layer: &PlacedAttention,
        projected: Projected,
        depth: u32,
        output: Input,
    ) {
        let Heads { heads: count, head_dim, .. } = layer.cache[0].heads;
        let shape @ (_, HeadTeams { splits, .. }) =
            self.geometry.attend(&layer.cache[0].heads, Some(depth));
        let split = (splits > 1).then(|| {
            vec![("splits", self.reserve(Scratch::Splits, count * splits, (head_dim + 2) * 4))]
        });
        for part in &layer.cache {
            let outputs = split.clone().unwrap_or_else(|| output.bindings());
            let bindings = [cache_bindings(part), turn_bindings(layer), outputs].concat();
            self.attend(
                part.heads,
                shape,
                Some(projected),
                Some((self.turn(layer), output.staged)),
                0,
                bindings,
            );
        }
        if let Some(split) = split {
            let (shader, grid) = (
                Shader::Join { head_dim, staged: output.staged },
                Grid::per_row(count * head_dim / STAGED_GROUP),
            );
            self.push(
                "join splits",
                shader,
                STAGED_GROUP * splits,
                [split, output.bindings()].concat(),
                grid,
                Cost::default(),
            );
        }
    }

    /// Prefill: rows read each other's keys, so the cache is written in a dispatch of its own.
    pub(super) fn attend_rows(
        &mut self,
        layer: &PlacedAttention,
        Pass { rows, runs, projected, .. }: Pass,
    ) {
        let Heads { heads: count, kv_heads, head_dim, .. } = layer.cache[0].heads;
        let group = count / kv_heads;
        let flash = self.geometry.flash(head_dim).filter(|_| runs == Runs::One);
        // A tile of queries is read whole, even past the last row.
        let padded_rows = flash
            .as_ref()
            .map_or(rows, |flash| (rows * group).next_multiple_of(flash.queries).div_ceil(group));
        let queries =
            ("queries", self.reserve(Scratch::Queries, padded_rows, count * head_dim * 2));
        let output = ("emitted", self.reserve(Scratch::Attended, rows, count * head_dim * 2));
        for part in &layer.cache {
            let (heads, lanes) = (part.heads, self.geometry.head_lanes(head_dim));
            let shader =
                Shader::Turn { heads, projected, turn: self.turn(layer), lanes, padded_rows };
            let bindings = [cache_bindings(part), turn_bindings(layer), vec![queries]].concat();
            let tasks = group + if heads.is_shared { 0 } else { 2 };
            let grid = Grid::per_row((heads.part_kv_heads * tasks * lanes).div_ceil(LIGHT_THREADS));
            self.push("turn and cache", shader, LIGHT_THREADS, bindings, grid, Cost::default());

            let mut bindings = [cache_bindings(part), vec![queries, output]].concat();
            let gates = heads.is_gated.then_some(projected);
            bindings.extend(gates.map(|_| ("projected", Region::Scratch(Scratch::Projected))));
            let Some(flash) = &flash else {
                self.attend(
                    heads,
                    self.geometry.attend(&heads, None),
                    gates,
                    None,
                    padded_rows,
                    bindings,
                );
                continue;
            };
            let shader = Shader::Flash {
                heads,
                projected: gates,
                fragment: flash.fragment,
                block: flash.block,
                slices: flash.slices,
                padded_rows,
            };
            let grid = Grid {
                x: heads.part_kv_heads,
                y: group,
                rows_per_y: flash.queries,
                z: flash.slices,
            };
            self.push("attention", shader, flash.threads, bindings, grid, cost(&heads));
        }
    }

    fn attend(
        &mut self,
        heads: Heads,
        (threads, teams): (u32, HeadTeams),
        projected: Option<Projected>,
        decode: Option<(Turn, Staged)>,
        padded_rows: u32,
        bindings: Bindings,
    ) {
        let grid = Grid { z: teams.splits, ..Grid::per_row(query_heads(&heads) / teams.own_heads) };
        let (turn, staged) = decode.unzip();
        self.push(
            "attention",
            Shader::Attend { heads, projected, turn, teams, padded_rows, staged },
            threads,
            bindings,
            grid,
            cost(&heads),
        );
    }

    fn turn(&self, layer: &PlacedAttention) -> Turn {
        let (spec, attention) = (self.spec, layer.spec);
        let rope = attention.rope.map(|rope| spec.ropes[rope]);
        // A rotation's magnitude is in both the query and the key.
        let magnitudes = rope.map_or(1.0, |rope| rope.magnitude.powi(2));
        Turn {
            query_scale: (attention.scale * magnitudes * LOG2_E).into(),
            growth: attention.growth.map(|growth| (growth.rate.into(), growth.period)),
            epsilon: spec.norm_epsilon.into(),
            norms_values: attention.norms_values,
            row_pairs: row_pairs(spec),
            first_pair: pairs_before(spec, attention.rope.unwrap_or(0)),
            dims: rope.map_or(0, |rope| rope.dims),
        }
    }
}

fn cache_bindings(part: &CachePart) -> Bindings {
    vec![
        ("step", Region::Scratch(Scratch::Step)),
        ("keys", part.keys.into()),
        ("values", part.values.into()),
    ]
}

fn turn_bindings(layer: &PlacedAttention) -> Bindings {
    let regions = [
        ("projected", Some(Region::Scratch(Scratch::Projected))),
        ("angles", layer.spec.rope.map(|_| Region::Scratch(Scratch::Angles))),
        ("biases", layer.biases.map(Region::from)),
        ("head_norms", layer.head_norms.map(Region::from)),
    ];
    regions.into_iter().filter_map(|(name, region)| Some((name, region?))).collect()
}

/// The query heads that one part of the cache serves.
fn query_heads(heads: &Heads) -> u32 {
    heads.heads / heads.kv_heads * heads.part_kv_heads
}

fn cost(heads: &Heads) -> Cost {
    Cost {
        bytes: (heads.part_kv_heads * heads.head_dim * (heads.key_bits + heads.value_bits) / 8)
            .into(),
        flops_per_row: (4 * query_heads(heads) * heads.head_dim).into(),
        positions: Some(heads.window.unwrap_or(u32::MAX)),
    }
}
