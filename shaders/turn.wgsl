// Prefill: norms and turns every head of every row, and writes the queries and the cache.

#include "lib/common.wgsl"
#include "lib/cache.wgsl"
#include "lib/slice.wgsl"
#include "lib/turn.wgsl"

{{ bind.queries }} var<storage, read_write> queries: array<vec4u>;

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) index: u32, @builtin(workgroup_id) id: vec3u) {
    thread = index;
    const TASKS = {{ heads.part_kv_heads }}u * (GROUP + NEW_HEADS);
    let team = (id.x * THREADS + thread) / LANES;
    let task = min(team, TASKS - 1u);
    let head = head_for(task % (GROUP + NEW_HEADS), (FIRST_KV_HEAD + task / (GROUP + NEW_HEADS)) * GROUP, GROUP);
    let packed = turned_head(id.y, head);
    if team >= TASKS {
        return;
    }
    if head < HEADS {
        #for o in range(heads.head_dim // 8 // lanes)
        queries[query_at(id.y, head) + octet({{ o }}u)] = packed[{{ o }}];
        #endfor
    } else {
        write_cache(step.rows[id.y], head, packed);
    }
}
