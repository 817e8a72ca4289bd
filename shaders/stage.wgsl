// Stages a row of the residual where no product's epilogue can: at the start of the layers, after
// prefill, and after a post-norm, which needs its branch's whole output.

#include "lib/common.wgsl"
#from "lib/team.wgsl" import team_reduce

const WIDTH = {{ staged.units * 32 }}u;
const EMITTED = THREADS;
#include "lib/emit.wgsl"

{{ bind.residual }} var<storage, read_write> residual: array<f32>;
#if "branch" in bind
{{ bind.branch }} var<storage> branch: array<vec4f>;
{{ bind.post_norm }} var<storage> post_norm: array<f32>;
{{ team_reduce("total", "f32", "sum", threads, threads, subgroup, reused=false) }}
#endif

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) index: u32, @builtin(workgroup_id) id: vec3u) {
    thread = index;
    let at = min(id.x * THREADS + thread, WIDTH - 1u);
    let weight = norm_weight(at);
    var value = residual[{{ "step.first_output * WIDTH + " if "step" in bind }}at];
    #if "branch" in bind
    let added = branch[at / 4u][at % 4u] * post_norm[at];
    var squares = 0.0;
    for (var quad = thread; quad < WIDTH / 4u; quad += THREADS) {
        squares += dot(branch[quad], branch[quad]);
    }
    value += added * inverse_rms(total(squares), WIDTH, {{ epsilon }});
    #if rescales
    value *= post_norm[WIDTH];
    #endif
    if at == id.x * THREADS + thread {
        residual[at] = value;
    }
    #endif
    offer(thread, value, weight);
    emit(id.x * THREADS, WIDTH);
}
