// Attention for one row, a few heads that share their keys, and one split of the context. Each team
// of lanes keeps a running softmax over its own positions, and they are merged once, at the end.
//
// In decode it also turns the heads and writes the cache. Every workgroup works out the newest key
// and value itself, since reading back what another has just written would be a race.

#include "lib/common.wgsl"
#include "lib/cache.wgsl"
#include "lib/slice.wgsl"
#from "lib/team.wgsl" import team_reduce

#set fused = turn is not none
#set writes = fused and not heads.is_shared
#set octets = range(heads.head_dim // 8 // lanes)
#set quads = range(2 * octets | length)
#set teams = threads // lanes // own_heads

const HEAD_DIM = OCTETS * 8u;
const OWN_HEADS = {{ own_heads }}u;
const EMITTED = OWN_HEADS * HEAD_DIM;
const SPLITS = {{ splits }}u;
// Of each head.
const TEAMS = {{ teams }}u;
const ROUND = TEAMS * {{ positions }}u;
// The threads that add up one value.
const ADDERS = {{ adders }}u;

#if fused
#set turn_rounds = ((own_heads + (2 if writes else 0)) * lanes + threads - 1) // threads
#include "lib/turn.wgsl"
// The queries, and then the newest key and value.
var<workgroup> newest: array<vec4u, (OWN_HEADS + NEW_HEADS) * OCTETS>;
#else
{{ bind.queries }} var<storage> queries: array<vec4u>;
#endif
#if splits > 1
// As `join.wgsl` reads it.
{{ bind.splits }} var<storage, read_write> splits: array<f32>;
#else
#include "lib/emit.wgsl"
#endif

#set Scores = "f32" if positions == 1 else "vec" ~ positions ~ "f"
#macro of(name, p)
{{ name }}{{ "[" ~ p ~ "]" if positions > 1 }}
{%- endmacro %}
{{ team_reduce("team_sum", Scores, "sum", lanes, threads, subgroup) }}
{{ team_reduce("adders_sum", "vec2f", "sum", adders, threads, subgroup) }}

struct Fetched {
    keys: array<PackedSlice, {{ positions }}>,
    values: array<PackedSlice, {{ positions }}>,
}

struct Softmax {
    top: f32,
    total: f32,
    sum: Slice,
}

// Each head's greatest score, in a form that integers order.
var<workgroup> tops: array<atomic<i32>, OWN_HEADS>;
// For each team: its sum of values, and after that its sum of weights.
const RECORD = HEAD_DIM + 4u;
var<workgroup> records: array<f32, OWN_HEADS * TEAMS * RECORD>;

fn ordered(bits: i32) -> i32 {
    return bits ^ ((bits >> 31u) & 0x7fffffff);
}

fn top_of(own_head: u32) -> f32 {
    return bitcast<f32>(ordered(atomicLoad(&tops[own_head])));
}

// A stale value could be anything, and NaN times a weight of zero is still NaN, so positions past
// the row's own repeat it: here, or in `absorb` where the kernel makes the newest itself.
fn fetch(row: Row, kv_head: u32, position: u32) -> Fetched {
    var fetched: Fetched;
    #for p in range(positions)
    let position{{ p }} = position + {{ p }}u * TEAMS;
    let at{{ p }} = cached(row.sequence, kv_head, {{ "position%d" | format(p) if writes else "min(position%d, row.position)" | format(p) }});
    #for o in octets
    fetched.keys[{{ p }}][{{ o }}] = load_keys(at{{ p }} + octet({{ o }}u));
    fetched.values[{{ p }}][{{ o }}] = load_values(at{{ p }} + octet({{ o }}u));
    #endfor
    #endfor
    return fetched;
}

fn absorb(state: Softmax, query: Slice, cached: Fetched, position: u32, last: u32) -> Softmax {
    var fetched = cached;
    var scores = {{ Scores }}();
    #for p in range(positions)
    #if writes
    if position + {{ p }}u * TEAMS >= last {
        #for o in octets
        fetched.keys[{{ p }}][{{ o }}] = newest[OWN_HEADS * OCTETS + octet({{ o }}u)];
        fetched.values[{{ p }}][{{ o }}] = newest[(OWN_HEADS + 1u) * OCTETS + octet({{ o }}u)];
        #endfor
    }
    #endif
    #for i in quads
    {{ of("scores", p) }} += dot(query[{{ i }}], quad_of_keys(fetched.keys[{{ p }}][{{ i // 2 }}], {{ i % 2 }}u));
    #endfor
    #endfor
    scores = team_sum(scores);

    var next = state;
    #for p in range(positions)
    {{ of("scores", p) }} = select({{ of("scores", p) }}, LOWEST, position + {{ p }}u * TEAMS > last);
    next.top = max(next.top, {{ of("scores", p) }});
    #endfor
    let kept = exp2(state.top - next.top);
    let weights = exp2(scores - next.top);
    next.total *= kept;
    #for i in quads
    next.sum[{{ i }}] *= kept;
    #endfor
    #for p in range(positions)
    next.total += {{ of("weights", p) }};
    #for i in quads
    next.sum[{{ i }}] += {{ of("weights", p) }} * quad_of_values(fetched.values[{{ p }}][{{ i // 2 }}], {{ i % 2 }}u);
    #endfor
    #endfor
    return next;
}

fn record(own_head: u32, state: Softmax) {
    if thread % LANES == 0u {
        atomicMax(&tops[own_head], ordered(bitcast<i32>(state.top)));
    }
    workgroupBarrier();
    let kept = exp2(state.top - top_of(own_head));
    let first = thread / LANES * RECORD;
    #for i in quads
    #for c in range(4)
    records[first + 4u * quad({{ i }}u) + {{ c }}u] = state.sum[{{ i }}][{{ c }}] * kept;
    #endfor
    #endfor
    if thread % LANES == 0u {
        records[first + HEAD_DIM] = state.total * kept;
    }
    workgroupBarrier();
}

fn merge(row: u32, first_head: u32, split: u32) {
    for (var first = 0u; first < EMITTED * ADDERS; first += THREADS) {
        let own = min((first + thread) / ADDERS, EMITTED - 1u);
        let records_at = (own / HEAD_DIM * TEAMS + thread % ADDERS) * RECORD;
        var sums = vec2f();
        #for team in range(0, teams, adders)
        sums += vec2f(records[records_at + {{ team }}u * RECORD + own % HEAD_DIM], records[records_at + {{ team }}u * RECORD + HEAD_DIM]);
        #endfor
        sums = adders_sum(sums);
        if first + thread == own * ADDERS {
            #if heads.is_gated
            sums.x *= output_gates(row, (first_head * HEAD_DIM + own) / 4u)[own % 4u];
            #endif
            #if splits > 1
            let record = (first_head + own / HEAD_DIM) * (HEAD_DIM + 2u) * SPLITS + split;
            splits[record + own % HEAD_DIM * SPLITS] = sums.x;
            if own % HEAD_DIM == 0u {
                splits[record + HEAD_DIM * SPLITS] = top_of(own / HEAD_DIM);
                splits[record + (HEAD_DIM + 1u) * SPLITS] = sums.y;
            }
            #else
            offer(own, sums.x / sums.y, 1.0);
            #endif
        }
    }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) index: u32, @builtin(workgroup_id) id: vec3u) {
    thread = index;
    let row_index = {{ "0u" if fused else "id.y" }};
    let row = step.rows[row_index];
    let first_head = FIRST_KV_HEAD * GROUP + id.x * OWN_HEADS;
    let own_head = thread / LANES / TEAMS;
    let team = thread / LANES % TEAMS;
    // Splits take rounds in turn, so they stay even at any length.
    var start = first_visible(row.position) + {{ "id.z * ROUND" if splits > 1 else "0u" }};
    var next = fetch(row, first_head / GROUP, start + team);
    if thread < OWN_HEADS {
        atomicStore(&tops[thread], ordered(bitcast<i32>(LOWEST)));
    }

    const TASKS = OWN_HEADS + NEW_HEADS;
    #for round in range(turn_rounds if fused else 0)
    #set task = "%du + thread / LANES" | format(round * threads // lanes)
    // Without subgroups a head's norm has barriers in it, so every thread must take part.
    if {{ task ~ " < TASKS" if lanes <= subgroup else "true" }} {
        let task = {{ task }};
        let head = head_for(min(task, TASKS - 1u), first_head, OWN_HEADS);
        let packed = turned_head(0u, head);
        if task < TASKS {
            #for o in octets
            newest[task * OCTETS + octet({{ o }}u)] = packed[{{ o }}];
            #endfor
            if head >= HEADS && id.z == 0u && first_head % GROUP == 0u {
                write_cache(row, head, packed);
            }
        }
    }
    #endfor
    workgroupBarrier();
    var query: Slice;
    #for o in octets
    let halves{{ o }} = {{ "newest[own_head * OCTETS" if fused else "queries[query_at(row_index, first_head + own_head)" }} + octet({{ o }}u)];
    query[{{ 2 * o }}] = unpack_halves(halves{{ o }}.xy);
    query[{{ 2 * o + 1 }}] = unpack_halves(halves{{ o }}.zw);
    #endfor

    // Well above a masked score, so that one weighs nothing even in a team that sees no other.
    var state = Softmax(LOWEST / 2.0, 0.0, Slice());
    for (; start <= row.position; start += SPLITS * ROUND) {
        let fetched = next;
        if start + SPLITS * ROUND <= row.position {
            next = fetch(row, first_head / GROUP, start + SPLITS * ROUND + team);
        }
        state = absorb(state, query, fetched, start + team, row.position);
    }
    record(own_head, state);
    merge(row_index, first_head, id.z);
    #if splits == 1
    let first = (row_index * HEADS + first_head) * HEAD_DIM;
    emit(first, first + EMITTED);
    #endif
}
