enable f16;
enable wgpu_cooperative_matrix;
// Flash attention on cooperative matrices, for consecutive rows of one sequence. A workgroup takes
// a tile of the queries that share a KV head, and each share of it one fragment's worth.
//
// A fragment's elements can't be reached in place, so rescaling the sums is dear. Each query keeps
// an anchor in place of its running maximum, which moves only when a weight would overflow a half.

#include "lib/common.wgsl"
#include "lib/cache.wgsl"
#include "lib/fragments.wgsl"
#from "lib/team.wgsl" import team_reduce
#from "lib/tiles.wgsl" import float_tile, half_tile

#set size = fragment.size
#set queries = threads // fragment.subgroup * size
#set lanes = threads // queries
#set dims = range(heads.head_dim // size)
#set key_fragments = range(block // size)
#set own_dims = range(heads.head_dim // slices // size)
#set tiles = [["keys", "key_tile", heads.head_dim // 8], ["values", "value_tile", heads.head_dim // 8 // slices]]
#set own_quads = range(block // 4 // lanes)

const QUERIES = {{ queries }}u;
// The threads that share a query's softmax.
const LANES = {{ lanes }}u;
// The widest heads overflow the registers, so a workgroup sums only a slice of their values, and
// reads its queries anew in each round.
const OWN_OCTETS = OCTETS / {{ slices }}u;
// The positions taken in each round.
const BLOCK = {{ block }}u;
// How far a score may pass its anchor: 2^14 is still a half.
const SLACK = 14.0;
// The anchor of a query that has seen nothing. Masked scores are twice this, so they weigh nothing.
const HIDDEN = -1e30;

// In octets or quads, padded to keep the rows of a tile on different banks.
const HEAD_STRIDE = OCTETS + 1u;
const VALUE_STRIDE = OWN_OCTETS + 1u;
const SCORE_STRIDE = BLOCK / 4u + 2u;
const WEIGHT_STRIDE = BLOCK / 8u + 1u;

{{ bind.queries }} var<storage{{ ", read_write" if slices > 1 }}> queries: array<Halves>;
{{ bind.emitted }} var<storage, read_write> output: array<vec4u>;

{{ half_tile("key_tile", "BLOCK * HEAD_STRIDE", fragment) }}
{{ half_tile("value_tile", "BLOCK * VALUE_STRIDE", fragment) }}
{{ float_tile("scores", "QUERIES * SCORE_STRIDE") }}
{{ half_tile("weights", "QUERIES * WEIGHT_STRIDE", fragment) }}
// A spare place in `scores`, set when any anchor moves.
const ANCHOR_MOVED = BLOCK;

{{ team_reduce("query_max", "f32", "max", lanes, threads, subgroup) }}
{{ team_reduce("query_sum", "f32", "sum", lanes, threads, subgroup) }}

struct Fetched {
    #for name, _, octets in tiles
    {{ name }}: array<vec4u, {{ (block * octets + threads - 1) // threads }}>,
    #endfor
}

// Positions past the last repeat it, so that masked values are never stale.
fn fetch(sequence: u32, kv_head: u32, slice: u32, start: u32, last: u32) -> Fetched {
    var fetched: Fetched;
    #for name, _, octets in tiles
    #for first in range(0, block * octets, threads)
    {
        let task = {{ first }}u + thread;
        let at = cached(sequence, kv_head, min(start + task / {{ octets }}u, last)) + task % {{ octets }}u;
        fetched.{{ name }}[{{ loop.index0 }}] = load_{{ name }}(at{{ " + slice" if name == "values" }});
    }
    #endfor
    #endfor
    return fetched;
}

fn stage(fetched: Fetched) {
    #for name, tile, octets in tiles
    #for first in range(0, block * octets, threads)
    #set load = loop.index0
    if {{ first }}u + thread % THREADS < BLOCK * {{ octets }}u {
        let task = {{ first }}u + thread % THREADS;
        let at = task / {{ octets }}u * {{ octets + 1 }}u + task % {{ octets }}u;
        #for quad in ["0u", "1u"]
        put_{{ tile }}(2u * at + {{ quad }}, halves_of_{{ name }}(fetched.{{ name }}[{{ load }}], {{ quad }}));
        #endfor
    }
    #endfor
    #endfor
}

fn shared_scores(fragment: u32) -> u32 {
    return share * FRAGMENT * SCORE_STRIDE + fragment * FRAGMENT / 4u;
}

// Which quad of a query's scores is a thread's `own`-th.
fn quad(own: u32) -> u32 {
    return own * LANES + thread % LANES;
}

fn own_scores() -> u32 {
    return thread / LANES * SCORE_STRIDE;
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(local_invocation_index) index: u32,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(workgroup_id) id: vec3u,
    @builtin(num_workgroups) grid: vec3u,
) {
    thread = index;
    share = subgroup % SHARES;
    let kv_head = FIRST_KV_HEAD + id.x;
    // The latest rows have the most to do, so they start first.
    let first_query = (grid.y - 1u - id.y) * QUERIES;
    let first_row = step.rows[0];
    let last_row = step.row_count - 1u;
    let query = first_query + thread / LANES;
    let position = first_row.position + min(query / GROUP, last_row);
    let last = first_row.position + min((first_query + QUERIES - 1u) / GROUP, last_row);
    var start = first_visible(first_row.position + first_query / GROUP);
    let slice = {{ "id.z * OWN_OCTETS" if slices > 1 else "0u" }};
    var next = fetch(first_row.sequence, kv_head, slice, start, last);

    let own_queries = query_at(0u, kv_head * GROUP) + (first_query + share * FRAGMENT) * OCTETS;
    #set load_query = "let query%d = coopLoadT<Left>(&queries[OCTET * (own_queries + %du * FRAGMENT_OCTETS)], OCTET * OCTETS);"
    #for d in own_dims
    {{ load_query | format(d, d) if slices == 1 }}
    var sums{{ d }} = Sums();
    #endfor
    var anchor = HIDDEN;
    var total = 0.0;
    scores[ANCHOR_MOVED] = 0.0;

    for (; start <= last; start += BLOCK) {
        stage(next);
        next = fetch(first_row.sequence, kv_head, slice, start + BLOCK, last);
        workgroupBarrier();

        #for k in key_fragments
        var products{{ k }} = Sums();
        #endfor
        #for d in dims
        {{ load_query | format(d, d) if slices > 1 }}
        #for k in key_fragments
        products{{ k }} = coopMultiplyAdd(
            query{{ d }},
            coopLoad<Right>(&key_tile[OCTET * ({{ k }}u * FRAGMENT * HEAD_STRIDE + {{ d }}u * FRAGMENT_OCTETS)], OCTET * HEAD_STRIDE),
            products{{ k }},
        );
        #endfor
        #endfor
        #for k in key_fragments
        coopStoreT(products{{ k }}, &scores[4u * shared_scores({{ k }}u)], 4u * SCORE_STRIDE);
        #endfor
        workgroupBarrier();

        var own: array<vec4f, {{ own_quads | length }}>;
        #for i in own_quads
        own[{{ i }}] = get_scores(own_scores() + quad({{ i }}u));
        #endfor
        if start + BLOCK > position + 1u || start < first_visible(position) {
            #for i in own_quads
            let at{{ i }} = start + 4u * quad({{ i }}u) + vec4u(0, 1, 2, 3);
            own[{{ i }}] = select(own[{{ i }}], vec4f(2.0 * HIDDEN), (at{{ i }} > vec4u(position)) | (at{{ i }} < vec4u(first_visible(position))));
            #endfor
        }
        var tops = vec4f(HIDDEN);
        #for i in own_quads
        tops = max(tops, own[{{ i }}]);
        #endfor
        let top = query_max(max(max(tops.x, tops.y), max(tops.z, tops.w)));
        var kept = 1.0;
        if top > anchor + SLACK {
            if anchor > HIDDEN {
                kept = exp2(anchor - top);
                scores[ANCHOR_MOVED] = 1.0;
            }
            anchor = top;
        }
        var added = vec4f();
        #for i in own_quads
        let weight{{ i }} = exp2(own[{{ i }}] - anchor);
        added += weight{{ i }};
        put_weights(thread / LANES * 2u * WEIGHT_STRIDE + quad({{ i }}u), pack_small(weight{{ i }}));
        #endfor
        total = total * kept + dot(added, vec4f(1.0));

        if workgroupUniformLoad(&scores[ANCHOR_MOVED]) != 0.0 {
            scores[ANCHOR_MOVED] = 0.0;
            #for d in own_dims
            coopStoreT(sums{{ d }}, &scores[4u * shared_scores(0u)], 4u * SCORE_STRIDE);
            workgroupBarrier();
            for (var column = thread % LANES; column < FRAGMENT; column += LANES) {
                scores[4u * own_scores() + column] *= kept;
            }
            workgroupBarrier();
            sums{{ d }} = coopLoadT<Sums>(&scores[4u * shared_scores(0u)], 4u * SCORE_STRIDE);
            workgroupBarrier();
            #endfor
        }

        #for k in key_fragments
        let weights{{ k }} = coopLoadT<Left>(&weights[OCTET * (share * FRAGMENT * WEIGHT_STRIDE + {{ k }}u * FRAGMENT_OCTETS)], OCTET * WEIGHT_STRIDE);
        #for d in own_dims
        sums{{ d }} = coopMultiplyAdd(
            weights{{ k }},
            coopLoadT<Right>(&value_tile[OCTET * ({{ k }}u * FRAGMENT * VALUE_STRIDE + {{ d }}u * FRAGMENT_OCTETS)], OCTET * VALUE_STRIDE),
            sums{{ d }},
        );
        #endfor
        #endfor
        workgroupBarrier();
    }

    let scale = 1.0 / query_sum(total);
    let first_octet = (query / GROUP * HEADS + kv_head * GROUP + query % GROUP) * OCTETS + slice;
    #for batch in own_dims | batch(key_fragments | length)
    #for d in batch
    coopStoreT(sums{{ d }}, &scores[4u * shared_scores({{ loop.index0 }}u)], 4u * SCORE_STRIDE);
    #endfor
    workgroupBarrier();
    for (var octet = thread % LANES; octet < {{ batch | length }}u * FRAGMENT_OCTETS && query / GROUP <= last_row; octet += LANES) {
        let at = own_scores() + 2u * octet;
        let to = first_octet + {{ batch[0] }}u * FRAGMENT_OCTETS + octet;
        let gate = 2u * (to % (HEADS * OCTETS));
        output[to] = vec4u(
            pack_halves(get_scores(at) * scale * output_gates(query / GROUP, gate)),
            pack_halves(get_scores(at + 1u) * scale * output_gates(query / GROUP, gate + 1u)),
        );
    }
    workgroupBarrier();
    #endfor
}
