//! Cuts each kernel's work to suit a device, within its limits.

use super::format::UNIT;
use super::kernel::{HeadTeams, Heads, Strip, Teams};
use super::{Fragment, Limits, Tile, Tuning};

/// The most parts that a matrix product's depth is cut into.
const MOST_PARTIALS: u32 = 8;
/// Each part is at least this deep, or its start and end would cost more than it saves.
const LEAST_PARTIAL_DEPTH: u32 = 256;
const MOST_SPLITS: u32 = 32;
/// The most heads that share a workgroup.
const MOST_HEADS: u32 = 4;
/// Fewer lanes than this would read a row in pieces too short for the memory system.
const LEAST_LANES: u32 = 16;
/// The sums of more of a head's values than this would not fit a subgroup's registers.
const MOST_FLASH_VALUES: u32 = 256;
const MOST_ADDERS: u32 = 8;
/// The most rows that a thread takes one unit of the input through.
const MOST_KEPT_ROWS: u32 = 16;
/// In workgroup memory, with its share of the padding.
const PARTIAL_SUM_BYTES: u32 = 6;

#[derive(Clone, Copy)]
pub(super) struct Geometry<'a> {
    pub limits: &'a Limits,
    pub tuning: &'a Tuning,
}

/// One dispatch of a matrix-vector product.
#[derive(Clone, Copy, Debug)]
pub(super) struct Product {
    pub rows: u32,
    pub units: u32,
    /// The most that a unit of its weights takes.
    pub registers: u32,
    /// For each workgroup.
    pub least_rows: u32,
    pub rows_per_output: u32,
}

pub(super) struct MatmulShape {
    pub tile: Tile,
    pub strip: Option<Strip>,
    pub threads: u32,
    pub partials: u32,
}

pub(super) struct FlashShape {
    pub fragment: Fragment,
    pub threads: u32,
    pub queries: u32,
    pub block: u32,
    /// How many workgroups share a head's values.
    pub slices: u32,
}

impl Geometry<'_> {
    pub fn threads(&self, wanted: u32) -> u32 {
        wanted.min(1 << self.limits.workgroup_threads.ilog2())
    }

    pub fn matvec(&self, product: Product) -> (u32, Teams) {
        let Product { rows, units, registers, least_rows, rows_per_output } = product;
        let (tuning, sums) = (&self.tuning.matvec, self.limits.workgroup_bytes / PARTIAL_SUM_BYTES);
        let (threads, most_threads) =
            (self.threads(tuning.threads), self.threads(tuning.most_threads));
        let each = (u64::from(rows) * u64::from(units)).div_ceil(tuning.busy_threads.into()) as u32;
        // Rounding up lets all the threads run at once.
        let share = match each.next_power_of_two() {
            few @ ..=MOST_KEPT_ROWS => few,
            _ => floor_power_of_two(each),
        };
        let wanted = share.max((least_rows * units).div_ceil(most_threads).next_power_of_two());

        // A thread loads its rows side by side. If those can't be all its share, it goes on in
        // rounds, and needs room for two rounds at once.
        let room = (tuning.registers / registers).min(sums / most_threads);
        let each_round = floor_power_of_two(room / 2);
        // Rounds of further rows read the input only once, but each leaves more partial sums.
        let keeps_input = units <= threads
            && (each_round.max(2) + 1..=MOST_KEPT_ROWS).contains(&wanted)
            && (threads * wanted).max(least_rows * units) <= sums;
        let team_rows = if wanted <= room && !keeps_input { wanted } else { each_round };
        let own_rows = if keeps_input { wanted } else { team_rows };
        let teams = floor_power_of_two(threads / units.max(own_rows)).max(least_rows / own_rows);
        let rounds =
            units.div_ceil(most_threads / teams).max((each / own_rows).min(units / LEAST_LANES));
        let (lanes, row_rounds) = (units.div_ceil(rounds), own_rows / team_rows);

        let outputs = teams * own_rows / rows_per_output;
        let threads = (teams * lanes).max(outputs).next_multiple_of(32);
        let adders = self.adders((threads / outputs).min(MOST_ADDERS), lanes);
        let stride = (lanes - adders).next_multiple_of(2 * adders) + adders;
        (threads, Teams { teams, lanes, team_rows, row_rounds, adders, stride })
    }

    /// How many of the threads to spare add up each sum of `terms` terms.
    fn adders(&self, spare: u32, terms: u32) -> u32 {
        floor_power_of_two(spare.min(terms / 2).min(self.tuning.subgroup.clamp(4, 32)))
    }

    /// The largest tile that fits the limits and fills the device, or else the smallest.
    pub fn matmul(&self, rows: u32, columns: u32, depth: u32, may_cut: bool) -> MatmulShape {
        let fragment = self.tuning.fragment;
        let shares = |tile: &Tile| tile.shares_down * tile.shares_across;
        let threads =
            |tile: &Tile| shares(tile) * fragment.map_or(32, |fragment| fragment.subgroup);
        let fits = |tile: &Tile| {
            let spilled = fragment.map_or(0, |fragment| {
                shares(tile) * fragment.size * strip(tile, fragment).stride * 4
            });
            let bytes = (tile.rows + tile.columns) * (tile.depth + 8) * 2 + spilled;
            depth.is_multiple_of(tile.depth)
                && bytes <= self.limits.workgroup_bytes
                && threads(tile) <= self.limits.workgroup_threads
        };
        let tiles = self
            .tuning
            .tiles
            .iter()
            .filter_map(|&tile| [tile, Tile { depth: UNIT, ..tile }].into_iter().find(fits));
        // Without cooperative matrices a workgroup keeps less of a core busy.
        let wanted = self.tuning.workgroups * if fragment.is_some() { 1 } else { 2 };
        let mut smallest = None;
        for tile in tiles {
            let count = rows.div_ceil(tile.rows) * columns.div_ceil(tile.columns);
            let most =
                if may_cut { (depth / LEAST_PARTIAL_DEPTH).clamp(1, MOST_PARTIALS) } else { 1 };
            let partials = largest_divisor(depth / tile.depth, (wanted / count).clamp(1, most));
            let strip = fragment.map(|fragment| strip(&tile, fragment));
            smallest = Some(MatmulShape { tile, strip, threads: threads(&tile), partials });
            if tile.rows <= rows.next_power_of_two() && 2 * count * partials > wanted {
                break;
            }
        }
        smallest.expect("a tile within WebGPU's limits")
    }

    /// The lanes that share a head. Summing over more than a subgroup would need barriers.
    pub fn head_lanes(&self, head_dim: u32) -> u32 {
        let octets = head_dim / 8;
        let wanted = if self.tuning.subgroup > 1 { self.tuning.subgroup } else { 4 };
        wanted.max((octets / 2).next_power_of_two()).min(1 << octets.trailing_zeros())
    }

    /// For decode at a depth, which alone may be split along the context, or else for prefill.
    pub fn attend(&self, heads: &Heads, decode_depth: Option<u32>) -> (u32, HeadTeams) {
        let (tuning, lanes) = (&self.tuning.attend, self.head_lanes(heads.head_dim));
        let visible = decode_depth.unwrap_or(u32::MAX).min(heads.window.unwrap_or(u32::MAX));
        let head_bytes = u64::from(visible) * u64::from(heads.head_dim) * 4;
        let split_bytes = u64::from(tuning.split_bytes);
        let team_bytes = heads.head_dim * 4
            + 16
            + if lanes > self.tuning.subgroup { 32 * lanes } else { 8 * lanes };
        // Very wide heads would leave no room for teams.
        let most_heads = MOST_HEADS.min(self.limits.workgroup_bytes / (16 * heads.head_dim));
        let room =
            (self.limits.workgroup_bytes - (6 * most_heads + 4) * heads.head_dim - 64) / team_bytes;
        let all_teams = floor_power_of_two(room).min(self.threads(tuning.threads) / lanes);

        // Heads in one workgroup share its reads, which matters only when there is much to read.
        let shares_reads = head_bytes * u64::from(heads.heads)
            > u64::from(self.tuning.workgroups) * split_bytes / 2;
        let shares_reads = shares_reads || decode_depth.is_none();
        let most_heads = if shares_reads { most_heads.min(all_teams / 2).max(1) } else { 1 };
        let own_heads = largest_divisor(heads.heads / heads.kv_heads, most_heads);
        let teams = floor_power_of_two(all_teams / own_heads);
        let threads = own_heads * teams * lanes;

        let to_fill = self.tuning.workgroups * own_heads / heads.heads;
        let most_splits = (visible / teams).min(self.threads(16 * MOST_SPLITS) / 16);
        let splits = if head_bytes >= split_bytes && decode_depth.is_some() {
            floor_power_of_two(to_fill.min(most_splits))
        } else {
            1
        };
        let positions = floor_power_of_two((visible / (2 * teams * splits)).min(tuning.positions));
        let adders = self.adders(threads / (own_heads * heads.head_dim), teams);
        (threads, HeadTeams { lanes, own_heads, positions, splits, adders })
    }

    /// `None` where cooperative matrices are missing, or no tile fits workgroup memory.
    pub fn flash(&self, head_dim: u32) -> Option<FlashShape> {
        let fragment =
            self.tuning.fragment.filter(|fragment| fragment.subgroup >= fragment.size)?;
        let shares = self.tuning.attend.flash_shares;
        let (threads, queries) = (shares * fragment.subgroup, shares * fragment.size);
        let least = fragment.size.max(4 * threads / queries);
        let is_wide = head_dim > MOST_FLASH_VALUES && head_dim.is_multiple_of(32);
        let slices = if is_wide { 2 } else { 1 };
        let bytes = |block: u32| {
            2 * block * (head_dim + head_dim / slices + 16)
                + queries * (6 * block + 48)
                + 8 * threads
                + 16
        };
        let blocks =
            std::iter::successors(Some(self.tuning.attend.flash_block), |block| Some(block / 2));
        let mut fitting = blocks.take_while(|&block| block >= least);
        let block = fitting.find(|&block| bytes(block) <= self.limits.workgroup_bytes)?;
        (threads <= self.limits.workgroup_threads).then_some(FlashShape {
            fragment,
            threads,
            queries,
            block,
            slices,
        })
    }
}

/// Two fragments wide where there are two, so that even gated pairs fill 32 bytes of a row.
fn strip(tile: &Tile, fragment: Fragment) -> Strip {
    let width =
        fragment.size * largest_divisor(tile.columns / tile.shares_across / fragment.size, 2);
    Strip { width, stride: width + 8 }
}

fn largest_divisor(of: u32, at_most: u32) -> u32 {
    (1..=at_most).rev().find(|divisor| of.is_multiple_of(*divisor)).unwrap_or(1)
}

/// At least 1.
fn floor_power_of_two(value: u32) -> u32 {
    1 << value.max(1).ilog2()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_product_is_shared_out_within_the_limits() {
        let (mut random, mut in_row_rounds) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..20_000 {
            let tuning = [Tuning::small, Tuning::apple, Tuning::large][random.usize(..3)](32, None);
            let limits = Limits {
                workgroup_bytes: random.u32(1..4) << 14,
                workgroup_threads: 256 << random.u32(0..3),
                ..Limits::WEBGPU
            };
            let mut of_any_size = |most: u32| (random.u32(..most) >> random.u32(..12)) + 1;
            let (rows, units, rows_per_output) =
                (of_any_size(1 << 18), of_any_size(1 << 13), random.u32(1..3));
            let least_rows = rows_per_output << (4 * random.u32(..2));
            let product =
                Product { rows, units, registers: random.u32(2..33), least_rows, rows_per_output };

            let (threads, teams) = Geometry { limits: &limits, tuning: &tuning }.matvec(product);
            let sums = teams.rows() * teams.stride + teams.lanes + teams.rows();
            let is_sound = threads <= limits.workgroup_threads
                && 4 * sums <= limits.workgroup_bytes
                && teams.rows().is_multiple_of(least_rows)
                && teams.rows() / rows_per_output * teams.adders <= threads
                && (teams.row_rounds == 1 || teams.lanes == units);
            assert!(is_sound, "{teams:?} in {threads} threads, for {product:?} under {limits:?}");
            in_row_rounds += u32::from(teams.row_rounds > 1);
        }
        assert!(in_row_rounds > 1_000);
    }
}
