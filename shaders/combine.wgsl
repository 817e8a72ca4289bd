// Makes one layer's own input for one row, as `spec::LayerInputs` defines it.

#include "lib/common.wgsl"
#include "lib/projected.wgsl"
#from "lib/team.wgsl" import team_reduce

const QUADS = {{ len // 4 }}u;

{{ bind.looked_up }} var<storage> looked_up: array<vec2u>;
{{ bind.norm }} var<storage> norm: array<vec4f>;
// A layer's rows lie together, so that its product binds only those.
{{ bind.output }} var<storage, read_write> output: array<vec4f>;

{{ team_reduce("total", "f32", "sum", threads, threads, subgroup, reused=false) }}

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) index: u32, @builtin(workgroup_id) id: vec3u) {
    thread = index;
    let at = id.x * QUADS + min(thread, QUADS - 1u);
    let own = select(vec4f(), projected_quad(id.y, at), thread < QUADS);
    let scale = inverse_rms(total(dot(own, own)), 4u * QUADS, {{ epsilon }});
    if thread < QUADS {
        let sum = own * scale * norm[thread] + unpack_halves(looked_up[id.y * {{ layers }}u * QUADS + at]);
        output[id.x * {{ layer_stride // 4 }}u + id.y * QUADS + thread] = sum * sqrt(0.5);
    }
}
