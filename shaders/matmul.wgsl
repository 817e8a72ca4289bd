#if fragment
enable f16;
enable wgpu_cooperative_matrix;
#endif
// Prefill's matrix product. Tiles of rows and of decoded weights meet in workgroup memory, as
// halves, while the next tiles are on their way into registers. Sums are f32.

#include "lib/common.wgsl"
#include "lib/weights.wgsl"
#from "lib/segments.wgsl" import by_segment
#from "lib/tiles.wgsl" import float_tile, half_tile

const UNITS = {{ units }}u;
const TILE_ROWS = {{ tile.rows }}u;
const TILE_COLUMNS = {{ tile.columns }}u;
const DEPTH_UNITS = {{ tile.depth // 32 }}u;
const DEPTH_OCTETS = DEPTH_UNITS * 4u;
// An odd stride keeps the rows of a tile on different banks.
const STRIDE = DEPTH_OCTETS + 1u;
const TILE_OCTETS = (TILE_ROWS + TILE_COLUMNS) * STRIDE;
// A product with too few tiles to fill the GPU is cut along its depth; its reader adds the parts.
const PARTIALS = {{ partials }}u;
const ROUNDS = UNITS / DEPTH_UNITS / PARTIALS;
const OUTPUT_QUADS = {{ output_stride // 4 }}u;
#set quads = 2 if epilogue == "Pairs" else 1
// The sums that make a quad of the output.
const EMITTED = {{ 4 * quads }}u;

#set row_loads = range((tile.rows * tile.depth // 8 + threads - 1) // threads)
#set weight_loads = range((tile.columns * tile.depth // 32 + threads - 1) // threads)

{{ bind.input }} var<storage> input: array<vec4u>;
{{ bind.output }} var<storage, read_write> output: array<{{ "vec4f" if epilogue == "Store" else "vec2u" }}>;
#if "gate" in bind
{{ bind.gate }} var<storage> gate: array<vec4f>;
#endif

struct Place {
    row: u32,
    // In the output.
    column: u32,
    end_column: u32,
    partial: u32,
}
var<private> place: Place;

fn row_count() -> u32 {
    return step.{{ "output_count" if is_head else "row_count" }};
}

// Takes the sums for one element of the output, at a row and column of the tile. Neighbouring
// threads should take neighbouring elements: stores that leave gaps cost several times as much.
fn emit(at: vec2u, sums: array<vec4f, {{ quads }}>) {
    let row = place.row + at.x;
    let column = place.column + at.y;
    if row >= row_count() || column >= place.end_column {
        return;
    }
    let index = (row * PARTIALS + place.partial) * OUTPUT_QUADS + column / EMITTED;
    #if epilogue == "Store"
    output[index] = sums[0];
    #elif epilogue == "Pairs"
    output[index] = gated(vec4f(sums[0].xz, sums[1].xz), vec4f(sums[0].yw, sums[1].yw));
    #elif epilogue == "Gated"
    output[index] = gated(sums[0], gate[index]);
    #else
    output[index] = gated(gate[index], sums[0]);
    #endif
}

#if activation is defined
fn gated(gates: vec4f, ups: vec4f) -> vec2u {
    return pack_halves(vec4f(activate(gates.x), activate(gates.y), activate(gates.z), activate(gates.w)) * ups);
}
#endif

#include ("lib/matmul_fragments.wgsl" if fragment else "lib/matmul_scalar.wgsl")

alias RowLoads = array<vec4u, {{ row_loads | length }}>;

fn fetch_rows(first_unit: u32) -> RowLoads {
    var loads: RowLoads;
    #for i in row_loads
    let row{{ i }} = min(place.row + ({{ i }}u * THREADS + thread) / DEPTH_OCTETS, row_count() - 1u){{ " + step.first_output" if is_head }};
    loads[{{ i }}] = input[(row{{ i }} * UNITS + first_unit) * 4u + thread % DEPTH_OCTETS];
    #endfor
    return loads;
}

fn stage_rows(loads: RowLoads) {
    #for i in row_loads
    if {{ i }}u * THREADS + thread % THREADS < TILE_ROWS * DEPTH_OCTETS {
        put_octet(({{ i }}u * THREADS + thread) / DEPTH_OCTETS * STRIDE + thread % DEPTH_OCTETS, loads[{{ i }}]);
    }
    #endfor
}

#for segment in segments
#set s = loop.index0
#set format = segment.format
alias WeightLoads{{ s }} = array<Raw{{ s }}, {{ weight_loads | length }}>;

fn fetch_weights{{ s }}(first_column: u32, first_unit: u32) -> WeightLoads{{ s }} {
    var loads: WeightLoads{{ s }};
    #for i in weight_loads
    let column{{ i }} = first_column + min(({{ i }}u * THREADS + thread) / DEPTH_UNITS, TILE_COLUMNS - 1u);
    loads[{{ i }}] = load{{ s }}(min(column{{ i }}, {{ segment.rows - 1 }}u) * UNITS + first_unit + thread % DEPTH_UNITS);
    #endfor
    return loads;
}

fn stage_unit{{ s }}(at: u32, raw: Raw{{ s }}) {
    #if format.wide_bits == 16 and not format.brain_float
    #for o in range(4)
    put_octet(at + {{ o }}u, raw.wide[{{ o }}]);
    #endfor
    #elif format.scales and fragment
    let unit = decode{{ s }}(raw);
    #for o in range(4)
    #set h = o // 2
    {
        let biased = vec4u(biased{{ s }}(unit.quants[{{ h }}][{{ o % 2 * 2 }}]), biased{{ s }}(unit.quants[{{ h }}][{{ o % 2 * 2 + 1 }}]));
        let scale = vec2h(f16(unit.scale[{{ h }}]));
        let offset = vec2h(f16(-unit.minimum[{{ h }}]));
        put_octet(at + {{ o }}u, vec4u(
            #for word in range(4)
            bitcast<u32>(fma(bitcast<vec2h>(biased[{{ word }}]) - f16(BIASED_ZERO{{ s }}), scale, offset)),
            #endfor
        ));
    }
    #endfor
    #else
    let values = values{{ s }}(raw);
    #for o in range(4)
    put_octet(at + {{ o }}u, vec4u(pack_small(values[{{ 2 * o }}]), pack_small(values[{{ 2 * o + 1 }}])));
    #endfor
    #endif
}

fn stage_weights{{ s }}(loads: WeightLoads{{ s }}) {
    #for i in weight_loads
    let column{{ i }} = ({{ i }}u * THREADS + thread % THREADS) / DEPTH_UNITS;
    if column{{ i }} < TILE_COLUMNS {
        stage_unit{{ s }}((TILE_ROWS + staged_column(column{{ i }})) * STRIDE + thread % DEPTH_UNITS * 4u, loads[{{ i }}]);
    }
    #endfor
}

fn run{{ s }}(tile: u32) {
    let column = tile * TILE_COLUMNS;
    place.column = {{ segment.first_row }}u + column;
    place.end_column = {{ segment.first_row + segment.rows }}u;
    let first_unit = place.partial * ROUNDS * DEPTH_UNITS;
    var rows = fetch_rows(first_unit);
    var weights = fetch_weights{{ s }}(column, first_unit);
    for (var round = 0u; round < ROUNDS; round++) {
        let next_unit = first_unit + min(round + 1u, ROUNDS - 1u) * DEPTH_UNITS;
        stage_rows(rows);
        rows = fetch_rows(next_unit);
        stage_weights{{ s }}(weights);
        weights = fetch_weights{{ s }}(column, next_unit);
        workgroupBarrier();
        multiply();
        workgroupBarrier();
    }
}
#endfor

@compute @workgroup_size(THREADS)
fn main(
    @builtin(local_invocation_index) index: u32,
    @builtin(workgroup_id) id: vec3u,
    #if fragment
    @builtin(subgroup_id) subgroup: u32,
    #endif
) {
    thread = index;
    #if fragment
    share = subgroup % SHARES;
    #endif
    place.row = id.y * TILE_ROWS;
    place.partial = id.z;
    {{ by_segment(segments, "run", "id.x") }}
    emit_all();
}
