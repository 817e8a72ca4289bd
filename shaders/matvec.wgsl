// Decode's matrix-vector product. A thread holds one unit of the input and takes it through a few
// rows; then the workgroup adds up each row and finishes its outputs. A thread with more to do goes
// on in rounds, to further rows or else to further units.
//
// The kernel runs for microseconds, and every instruction on its path is fetched cold, so short
// code counts for more than anything but starting the loads at once.

#include "lib/common.wgsl"

const UNITS = {{ units }}u;
const LANES = {{ lanes }}u;
const TEAMS = {{ teams }}u;
const ROUND_ROWS = TEAMS * {{ team_rows }}u;
const ROWS = ROUND_ROWS * {{ row_rounds }}u;
#set per_output = 2 if epilogue == "Pairs" else 1
const ROWS_PER_OUTPUT = {{ per_output }}u;
const EMITTED = ROWS / ROWS_PER_OUTPUT;
// The threads that add up one output.
const ADDERS = {{ adders }}u;

#include "lib/weights.wgsl"
#include "lib/product.wgsl"
#from "lib/segments.wgsl" import by_segment
#from "lib/team.wgsl" import team_reduce

#if "emitted" in bind
#include "lib/emit.wgsl"
#endif
#if "output" in bind
{{ bind.output }} var<storage, read_write> output: array<f32>;
#endif
#if "gate" in bind
{{ bind.gate }} var<storage> gate: array<f32>;
#endif

// Padded so that the adders of neighbouring outputs read different banks.
const STRIDE = {{ stride }}u;
var<workgroup> partials: array<f32, ROWS * STRIDE>;
#if epsilon
var<workgroup> squares: array<f32, LANES>;
#endif

// An output's rows and then, if the input was normed, its sum of squares.
#set sum_count = per_output + (1 if epsilon else 0)
alias Sums = array<f32, {{ sum_count }}>;
{{ team_reduce("adders_sum", "f32", "sum", adders, threads, subgroup) }}

fn keep(row: u32, partial: f32) {
    if {{ "true" if lanes * teams == threads else "thread < TEAMS * LANES" }} {
        partials[(row % ROWS_PER_OUTPUT * EMITTED + row / ROWS_PER_OUTPUT) * STRIDE + thread % LANES] = partial;
    }
}

fn add_up(own: u32) -> Sums {
    var sums: Sums;
    #for first in range(0, lanes, adders)
    #set lane = first ~ "u + thread % ADDERS"
    if {{ lane }} < LANES {
        #for r in range(per_output)
        sums[{{ r }}] += partials[({{ r }}u * EMITTED + own) * STRIDE + {{ lane }}];
        #endfor
        #if epsilon
        sums[{{ per_output }}] += squares[{{ lane }}];
        #endif
    }
    #endfor
    #for i in range(sum_count)
    sums[{{ i }}] = adders_sum(sums[{{ i }}]);
    #endfor
    #for r in range(per_output if epsilon else 0)
    sums[{{ r }}] *= inverse_rms(sums[{{ per_output }}], UNITS * 32u, {{ epsilon }});
    #endfor
    return sums;
}

#for segment in segments
#set s = loop.index0
alias Raws{{ s }} = array<Raw{{ s }}, {{ team_rows }}>;

// Rows past the last repeat it, and what they give is dropped.
fn fetch{{ s }}(first_row: u32, unit: u32) -> Raws{{ s }} {
    var raws: Raws{{ s }};
    #for r in range(team_rows)
    var row{{ r }} = first_row + {{ r }}u * TEAMS;
    #if grid_width or segment.rows % (teams * team_rows * row_rounds)
    row{{ r }} = min(row{{ r }}, {{ segment.rows - 1 }}u);
    #endif
    raws[{{ r }}] = load{{ s }}(row{{ r }} * UNITS + unit);
    #endfor
    return raws;
}

fn multiply{{ s }}(group: u32) {
    let lane = thread % LANES;
    let team = {{ "thread / LANES" if lanes * teams == threads else "min(thread / LANES, TEAMS - 1u)" }};
    var own_squares = 0.0;
    var next = fetch{{ s }}(group * ROWS + team, lane);
    #if row_rounds > 1
    let x = load_input(lane);
    own_squares = x.squares;
    for (var done = 0u; done < ROWS; done += ROUND_ROWS) {
        let raws = next;
        if done + ROUND_ROWS < ROWS {
            next = fetch{{ s }}(group * ROWS + done + ROUND_ROWS + team, lane);
        }
        #for r in range(team_rows)
        keep(done + {{ r }}u * TEAMS + team, product{{ s }}(raws[{{ r }}], x));
        #endfor
    }
    #else
    var sums: array<f32, {{ team_rows }}>;
    #if lanes < units
    for (var unit = lane; unit < UNITS; unit += LANES) {
        let raws = next;
        if unit + LANES < UNITS {
            next = fetch{{ s }}(group * ROWS + team, unit + LANES);
        }
    #else
    {
        let unit = lane;
        let raws = next;
    #endif
        let x = load_input(unit);
        own_squares += x.squares;
        #for r in range(team_rows)
        sums[{{ r }}] += product{{ s }}(raws[{{ r }}], x);
        #endfor
    }
    #for r in range(team_rows)
    keep({{ r }}u * TEAMS + team, sums[{{ r }}]);
    #endfor
    #endif
    #if epsilon
    if thread < LANES {
        squares[thread] = own_squares;
    }
    #endif
}
#endfor

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) index: u32, @builtin(workgroup_id) id: vec3u) {
    thread = index;
    let group = id.x{{ " + id.y * " ~ grid_width ~ "u" if grid_width }};
    var first = 0u;
    var end = 0u;
    #for segment in segments
    if group >= {{ segment.first_group }}u {
        first = {{ segment.first_row // per_output }}u + (group - {{ segment.first_group }}u) * EMITTED;
        end = {{ (segment.first_row + segment.rows) // per_output }}u;
    }
    #endfor
    let own = min(thread / ADDERS, EMITTED - 1u);
    let at = min(first + own, end - 1u);
    #if epilogue in ["Add", "Gate", "Gated"]
    let operand = {{ "output" if epilogue == "Add" else "gate" }}[at];
    #endif
    #if "emitted" in bind
    let weight = norm_weight(at);
    #endif

    {{ by_segment(segments, "multiply", "group") }}
    workgroupBarrier();

    var sums: Sums;
    // Without subgroups the sum has barriers in it, so every thread must take part.
    if {{ "thread < EMITTED * ADDERS" if adders <= subgroup else "true" }} {
        sums = add_up(own);
    }
    if thread == own * ADDERS && first + own < end {
        #if epilogue == "Pairs"
        let value = activate(sums[0]) * sums[1];
        #elif epilogue == "Gate"
        let value = activate(operand) * sums[0];
        #elif epilogue == "Gated"
        let value = activate(sums[0]) * operand;
        #else
        let value = sums[0]{{ " + operand" if epilogue == "Add" }};
        #endif
        #if "output" in bind
        output[at] = value;
        #endif
        #if "emitted" in bind
        offer(own, value, weight);
        #endif
    }
    #if "emitted" in bind
    emit(first, end);
    #endif
}
