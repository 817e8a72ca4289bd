// Mamba-2's or a delta net's recurrence, as `spec::Scan` defines it. A workgroup takes sixteen
// values of one head through a whole run of tokens, and a team of lanes holds each one's row of
// the state in registers. Tokens pass through workgroup memory a block at a time, while the next
// block is on its way, since each token must wait for the one before and so can't wait for memory.

#include "lib/common.wgsl"
#include "lib/projected.wgsl"
#include "lib/runs.wgsl"
#from "lib/team.wgsl" import team_reduce

const LANES = {{ lanes }}u;
const VALUES = THREADS / LANES;
const BLOCK = {{ block_rows }}u;
const HEADS = {{ heads }}u;
const INNER = HEADS * {{ head_dim }}u;
const ROW_QUADS = 4u * LANES;
// A token's query, its key and its values.
#set token_quads = 8 * lanes + threads // lanes // 4
const TOKEN_QUADS = {{ token_quads }}u;
#set loads = range((block_rows * token_quads + threads - 1) // threads)

// Writable so that compilers leave a prefetch where it is.
{{ bind.convolved }} var<storage, read_write> convolved: array<vec4f>;
// The steps' biases, the decay rates and any skips.
{{ bind.of_heads }} var<storage> of_heads: array<f32>;
{{ bind.state }} var<storage, read_write> state: array<vec4f>;
{{ bind.scanned }} var<storage, read_write> scanned: array<f32>;

var<workgroup> tokens: array<vec4f, BLOCK * TOKEN_QUADS>;
// Each token's decay, and what its write is multiplied by.
var<workgroup> factors: array<vec2f, BLOCK>;

{{ team_reduce("row_sum", "f32", "sum", lanes, threads, subgroup) }}

alias Share = array<vec4f, 4>;

struct Fetched {
    quads: array<vec4f, {{ loads | length }}>,
    steps: vec4f,
    strengths: vec4f,
}

// Rows past the last repeat it.
fn fetch(first: u32, last: u32, first_value: u32, head: u32) -> Fetched {
    let group = {{ "head %% %du" | format(groups) if is_delta else "head / %du" | format(heads // groups) }};
    let starts = vec3u({{ columns.queries }}u, {{ columns.keys }}u, {{ columns.values }}u + first_value) / 4u + vec3u(vec2u(group * ROW_QUADS), 0u);
    var fetched: Fetched;
    #for i in loads
    {
        let task = {{ i }}u * THREADS + thread;
        let quad = task % TOKEN_QUADS;
        let start = select(select(starts.z, starts.y, quad < 2u * ROW_QUADS), starts.x, quad < ROW_QUADS);
        fetched.quads[{{ i }}] = convolved[min(first + task / TOKEN_QUADS, last) * {{ columns.gates // 4 }}u + start + quad % ROW_QUADS];
    }
    #endfor
    let row = min(first + thread % BLOCK, last);
    fetched.steps = projected_quad(row, ({{ columns.steps }}u + head) / 4u);
    #if is_delta
    fetched.strengths = projected_quad(row, ({{ columns.strengths }}u + head) / 4u);
    #endif
    return fetched;
}

// A GPU's logarithm is too coarse near 1 for the small steps of heads with a long memory.
fn softplus(x: f32) -> f32 {
    let e = exp(-abs(x));
    return max(x, 0.0) + select(log(1.0 + e), e - e * e * (0.5 - e / 3.0), e < 0.03);
}

// Tokens from the `count`th on leave the state as it is.
fn stage(fetched: Fetched, count: u32, head: u32, step_bias: f32, decay_rate: f32) {
    #for i in loads
    if {{ i }}u * THREADS + thread < BLOCK * TOKEN_QUADS {
        tokens[{{ i }}u * THREADS + thread] = fetched.quads[{{ i }}];
    }
    #endfor
    if thread < BLOCK {
        let size = softplus(fetched.steps[({{ columns.steps }}u + head) % 4u] + step_bias);
        let strength = {{ "sigmoid(fetched.strengths)[(%du + head) %% 4u]" | format(columns.strengths) if is_delta else "size" }};
        factors[thread] = select(vec2f(1.0, 0.0), vec2f(exp(size * decay_rate), strength), thread < count);
    }
}

fn share_at(first: u32) -> Share {
    let at = first + thread % LANES;
    return Share(tokens[at], tokens[at + LANES], tokens[at + 2u * LANES], tokens[at + 3u * LANES]);
}

fn product(a: Share, b: Share) -> f32 {
    let sums = a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3];
    return row_sum((sums.x + sums.y) + (sums.z + sums.w));
}

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) index: u32, @builtin(workgroup_id) id: vec3u) {
    thread = index;
    let team = thread / LANES;
    let first_value = id.x * VALUES;
    let head = first_value / {{ head_dim }}u;
    let run = run_of(id.y);
    var next = fetch(run.first, run.end - 1u, first_value, head);
    let step_bias = of_heads[head];
    let decay_rate = of_heads[HEADS + head];
    #if not is_delta
    let skip = of_heads[2u * HEADS + head];
    #endif
    let kept = (run.sequence * INNER + first_value + team) * ROW_QUADS + thread % LANES;
    var own: Share;
    #for i in range(4)
    own[{{ i }}] = select(state[kept + {{ i }}u * LANES], vec4f(), run.is_new);
    #endfor

    for (var first = run.first; first < run.end; first += BLOCK) {
        stage(next, run.end - first, head, step_bias, decay_rate);
        if first + BLOCK < run.end {
            next = fetch(first + BLOCK, run.end - 1u, first_value, head);
        }
        workgroupBarrier();
        #for t in range(block_rows)
        let key{{ t }} = share_at({{ t }}u * TOKEN_QUADS + ROW_QUADS);
        let value{{ t }} = tokens[{{ t }}u * TOKEN_QUADS + 2u * ROW_QUADS + team / 4u][team % 4u];
        let factors{{ t }} = factors[{{ t }}];
        let written{{ t }} = (value{{ t }}{{ " - factors%d.x * product(own, key%d)" | format(t, t) if is_delta }}) * factors{{ t }}.y;
        #for i in range(4)
        own[{{ i }}] = own[{{ i }}] * factors{{ t }}.x + written{{ t }} * key{{ t }}[{{ i }}];
        #endfor
        let output{{ t }} = product(own, share_at({{ t }}u * TOKEN_QUADS)){{ " * inverseSqrt(f32(4u * ROW_QUADS))" if is_delta else " + skip * value" ~ t }};
        #endfor
        if thread % LANES == 0u {
            #for t in range(block_rows)
            if first + {{ t }}u < run.end {
                scanned[(first + {{ t }}u) * INNER + first_value + team] = output{{ t }};
            }
            #endfor
        }
        workgroupBarrier();
    }
    #for i in range(4)
    state[kept + {{ i }}u * LANES] = own[{{ i }}];
    #endfor
}
