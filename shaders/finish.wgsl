// Gates and norms a scan's outputs, in either order. A workgroup takes those that are normed together.

#include "lib/common.wgsl"
#include "lib/projected.wgsl"
#from "lib/team.wgsl" import team_reduce

const INNER_QUADS = {{ inner // 4 }}u;
const QUADS = {{ span // 4 }}u;
const EMITTED = 4u * THREADS;
#set turns = range((span // 4 + threads - 1) // threads)
#include "lib/emit.wgsl"

{{ bind.scanned }} var<storage> scanned: array<vec4f>;
{{ bind.weights }} var<storage> weights: array<vec4f>;

{{ team_reduce("total", "f32", "sum", threads, threads, subgroup, reused=false) }}

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) index: u32, @builtin(workgroup_id) id: vec3u) {
    thread = index;
    var squares = 0.0;
    #for t in turns
    let at{{ t }} = id.x * QUADS + min({{ t }}u * THREADS + thread, QUADS - 1u);
    let gate{{ t }} = projected_quad(id.y, {{ gates // 4 }}u + at{{ t }});
    let plain{{ t }} = scanned[id.y * INNER_QUADS + at{{ t }}];
    let gated{{ t }} = plain{{ t }} * gate{{ t }} * sigmoid(gate{{ t }});
    let weighted{{ t }} = gated{{ t }} * weights[at{{ t }} % {{ norm_len // 4 }}u];
    #set normed = ("gated" if gates_first else "plain") ~ t
    squares += select(0.0, dot({{ normed }}, {{ normed }}), {{ t }}u * THREADS + thread < QUADS);
    #endfor
    let scale = inverse_rms(total(squares), 4u * QUADS, {{ epsilon }});
    let first = 4u * (id.y * INNER_QUADS + id.x * QUADS);
    #for t in turns
    #if t
    workgroupBarrier();
    #endif
    offer_quad(thread, weighted{{ t }} * scale);
    emit(first + {{ t }}u * EMITTED, first + 4u * QUADS);
    #endfor
}
