// Mamba-2's or a delta net's recurrence, as `spec::Scan` defines it. A team of lanes holds one
// value's row of the state in registers, and takes it through a whole run of tokens.

#include "lib/common.wgsl"
#include "lib/projected.wgsl"
#include "lib/runs.wgsl"
#from "lib/team.wgsl" import team_reduce

const LANES = {{ lanes }}u;
const HEADS = {{ heads }}u;
const INNER = HEADS * {{ head_dim }}u;
const ROW_QUADS = 4u * LANES;
const CHANNEL_QUADS = {{ columns.gates // 4 }}u;

{{ bind.convolved }} var<storage> convolved: array<vec4f>;
// The steps' biases, the decay rates and any skips.
{{ bind.of_heads }} var<storage> of_heads: array<f32>;
{{ bind.state }} var<storage, read_write> state: array<vec4f>;
{{ bind.scanned }} var<storage, read_write> scanned: array<f32>;

{{ team_reduce("row_sum", "f32", "sum", lanes, threads, subgroup) }}

alias Share = array<vec4f, 4>;

struct Token {
    query: Share,
    key: Share,
    value: f32,
    step: f32,
    strength: f32,
}

fn fetch(row: u32, value: u32, head: u32) -> Token {
    let group = {{ "head %% %du" | format(groups) if is_delta else "head / %du" | format(heads // groups) }};
    let first = row * CHANNEL_QUADS + group * ROW_QUADS + thread % LANES;
    var token: Token;
    #for i in range(4)
    token.query[{{ i }}] = convolved[first + {{ columns.queries // 4 + i * lanes }}u];
    token.key[{{ i }}] = convolved[first + {{ columns.keys // 4 + i * lanes }}u];
    #endfor
    token.value = convolved[row * CHANNEL_QUADS + {{ columns.values // 4 }}u + value / 4u][value % 4u];
    token.step = projected_value(row, {{ columns.steps }}u + head);
    #if is_delta
    token.strength = projected_value(row, {{ columns.strengths }}u + head);
    #endif
    return token;
}

fn product(a: Share, b: Share) -> f32 {
    return row_sum(dot(a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3], vec4f(1.0)));
}

// A GPU's logarithm is too coarse near 1 for the small steps of heads with a long memory.
fn softplus(x: f32) -> f32 {
    let e = exp(-abs(x));
    return max(x, 0.0) + select(log(1.0 + e), e - e * e * (0.5 - e / 3.0), e < 0.03);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) index: u32, @builtin(workgroup_id) id: vec3u) {
    thread = index;
    let value = (id.x * THREADS + thread) / LANES;
    let head = value / {{ head_dim }}u;
    let run = run_of(id.y);
    var next = fetch(run.first, value, head);
    let step_bias = of_heads[head];
    let decay_rate = of_heads[HEADS + head];
    #if not is_delta
    let skip = of_heads[2u * HEADS + head];
    #endif
    let kept = (run.sequence * INNER + value) * ROW_QUADS + thread % LANES;
    var own: Share;
    #for i in range(4)
    own[{{ i }}] = select(state[kept + {{ i }}u * LANES], vec4f(), run.is_new);
    #endfor

    for (var row = run.first; row < run.end; row++) {
        let token = next;
        if row + 1u < run.end {
            next = fetch(row + 1u, value, head);
        }
        let size = softplus(token.step + step_bias);
        let decay = exp(size * decay_rate);
        #if is_delta
        let written = (token.value - decay * product(own, token.key)) * sigmoid(vec4f(token.strength)).x;
        #else
        let written = token.value * size;
        #endif
        #for i in range(4)
        own[{{ i }}] = own[{{ i }}] * decay + written * token.key[{{ i }}];
        #endfor
        let output = product(own, token.query){{ " * inverseSqrt(f32(4u * ROW_QUADS))" if is_delta else " + skip * token.value" }};
        if thread % LANES == 0u {
            scanned[row * INNER + value] = output;
        }
    }
    #for i in range(4)
    state[kept + {{ i }}u * LANES] = own[{{ i }}];
    #endfor
}
