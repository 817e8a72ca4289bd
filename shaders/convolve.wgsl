// A causal convolution of each channel along its sequence. A thread takes four channels through a
// block of rows. The state holds the inputs before the step; only a run's first block reads it, so
// that block also writes it, and nothing races.
//
// For a scan the result passes through SiLU. Otherwise this is a whole gated short convolution.

#include "lib/common.wgsl"
#include "lib/projected.wgsl"
#include "lib/runs.wgsl"
#from "lib/team.wgsl" import team_reduce

const QUADS = {{ channels // 4 }}u;
const TAPS = {{ taps }}u;
const BLOCK_ROWS = {{ block_rows }}u;
#set past = range(taps - 1)

{{ bind.taps }} var<storage> taps: array<f32>;
{{ bind.state }} var<storage, read_write> state: array<vec4f>;
#if "emitted" in bind
const EMITTED = 4u * THREADS;
#include "lib/emit.wgsl"
#else
{{ bind.convolved }} var<storage, read_write> convolved: array<vec4f>;
#endif
#if unit_keys
{{ team_reduce("head_sum", "f32", "sum", unit_keys.head_dim // 4, threads, subgroup) }}
#endif

fn input(row: u32, quad: u32) -> vec4f {
    return projected_quad(row, quad){{ " * projected_quad(row, 2u * QUADS + quad)" if "emitted" in bind }};
}

fn four(first: u32, stride: u32) -> vec4f {
    return vec4f(taps[first], taps[first + stride], taps[first + 2u * stride], taps[first + 3u * stride]);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) index: u32, @builtin(workgroup_id) id: vec3u) {
    thread = index;
    let quad = min(id.x * THREADS + thread, QUADS - 1u);
    let is_own = quad == id.x * THREADS + thread;
    let run = run_of(id.y);
    let first = id.y * BLOCK_ROWS;
    let kept = run.sequence * (TAPS - 1u) * QUADS + quad;
    #for tap in range(taps)
    let tap{{ tap }} = four(4u * quad * TAPS + {{ tap }}u, TAPS);
    #endfor
    let bias = {{ "four(4u * (QUADS * TAPS + quad), 1u)" if is_biased else "vec4f()" }};

    var window: array<vec4f, TAPS>;
    if first > run.first {
        #for i in past
        window[{{ i }}] = input(first + {{ i }}u - (TAPS - 1u), quad);
        #endfor
    } else if is_own && !run.is_new {
        #for i in past
        window[{{ i }}] = state[kept + {{ i }}u * QUADS];
        #endfor
    }
    for (var row = first; row < min(first + BLOCK_ROWS, run.end); row++) {
        window[TAPS - 1u] = input(row, quad);
        var sum = bias{% for tap in range(taps) %} + tap{{ tap }} * window[{{ tap }}]{% endfor %};
        #for i in past
        window[{{ i }}] = window[{{ i + 1 }}];
        #endfor
        #if "emitted" in bind
        offer_quad(thread, sum * projected_quad(row, QUADS + quad));
        emit(row * 4u * QUADS + id.x * EMITTED, (row + 1u) * 4u * QUADS);
        workgroupBarrier();
        #else
        sum *= sigmoid(sum);
        #if unit_keys
        let length = sqrt(head_sum(dot(sum, sum)));
        sum /= select(1.0, max(length, {{ unit_keys.epsilon }}), quad < {{ unit_keys.channels // 4 }}u);
        #endif
        if is_own {
            convolved[row * QUADS + quad] = sum;
        }
        #endif
    }

    if first == run.first && is_own {
        #for i in past
        if run.end > first + BLOCK_ROWS {
            window[{{ i }}] = input(run.end + {{ i }}u - (TAPS - 1u), quad);
        }
        state[kept + {{ i }}u * QUADS] = window[{{ i }}];
        #endfor
    }
}
