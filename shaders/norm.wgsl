// Prefill: adds the last branch to each row's residual, and passes it to the next product through any norm.

#include "lib/common.wgsl"
#from "lib/team.wgsl" import team_reduce

const QUADS = {{ width // 4 }}u;
#set turns = range((width // 4 + threads - 1) // threads)

{{ bind.residual }} var<storage, read_write> residual: array<vec4f>;
#if "norm" in bind
{{ bind.norm }} var<storage> norm: array<vec4f>;
#endif
{{ bind.output }} var<storage, read_write> output: array<vec2u>;
#if partials
{{ bind.branch }} var<storage> branch: array<vec4f>;
#endif
#if "post_norm" in bind
{{ bind.post_norm }} var<storage> post_norm: array<vec4f>;
#endif

{{ team_reduce("total", "f32", "sum", threads, threads, subgroup) }}

alias Share = array<vec4f, {{ turns | length }}>;

fn scale_of(share: Share) -> f32 {
    var squares = 0.0;
    #for t in turns
    squares += select(0.0, dot(share[{{ t }}], share[{{ t }}]), {{ t }}u * THREADS + thread < QUADS);
    #endfor
    return inverse_rms(total(squares), QUADS * 4u, {{ epsilon }});
}

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) index: u32, @builtin(workgroup_id) id: vec3u) {
    thread = index;
    var x: Share;
    var added: Share;
    #for t in turns
    let at{{ t }} = min({{ t }}u * THREADS + thread, QUADS - 1u);
    let weight{{ t }} = {{ "norm[at%d]" | format(t) if "norm" in bind else "1.0" }};
    x[{{ t }}] = residual[id.y * QUADS + at{{ t }}];
    #for part in range(partials)
    added[{{ t }}] += branch[(id.y * {{ partials }}u + {{ part }}u) * QUADS + at{{ t }}];
    #endfor
    #endfor

    #if "post_norm" in bind
    let added_scale = scale_of(added);
    #endif
    #for t in turns
    x[{{ t }}] += added[{{ t }}]{{ " * added_scale * post_norm[at" ~ t ~ "]" if "post_norm" in bind }};
    #if rescales
    x[{{ t }}] *= post_norm[QUADS].x;
    #endif
    #endfor

    let scale = {{ "scale_of(x)" if "norm" in bind else "1.0" }};
    #for t in turns
    if {{ t }}u * THREADS + thread < QUADS {
        residual[id.y * QUADS + at{{ t }}] = x[{{ t }}];
        output[id.y * QUADS + at{{ t }}] = pack_halves(x[{{ t }}] * scale * weight{{ t }});
    }
    #endfor
}
