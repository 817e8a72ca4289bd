// Scales the logits, and caps them softly where the model does.

#include "lib/common.wgsl"

const QUADS = {{ stride // 4 }}u;

{{ bind.logits }} var<storage, read_write> logits: array<vec4f>;

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= QUADS {
        return;
    }
    var values = logits[id.y * QUADS + id.x] * {{ scale }};
    #if cap
    // `tanh` overflows on some drivers, and `clamp` would hide a NaN.
    let x = values / {{ cap }};
    values = {{ cap }} * select(tanh(x), sign(x), abs(x) > vec4f(10.0));
    #endif
    logits[id.y * QUADS + id.x] = values;
}
