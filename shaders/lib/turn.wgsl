// Norms and turns a projected head. A team's task is a query head, a key head or a value head; one
// path serves all three, which keeps the code short.

#from "lib/team.wgsl" import team_reduce

#if "angles" in bind
{{ bind.angles }} var<storage> angles: array<vec4f>;
#endif
#if "biases" in bind
{{ bind.biases }} var<storage> biases: array<vec4f>;
#endif
#if "head_norms" in bind
{{ bind.head_norms }} var<storage> head_norms: array<vec4f>;
{{ team_reduce("head_squares", "f32", "sum", lanes, threads, subgroup, reused=turn_rounds is defined and turn_rounds > 1) }}
#endif

const QUADS = OCTETS * 2u;
#set quads = range(heads.head_dim // 4 // lanes)

#set is_quantized = heads.key_bits < 16 or heads.value_bits < 16
#if is_quantized
{{ team_reduce("block_max", "vec2f", "max", 4, threads, subgroup) }}

// Four neighbouring lanes hold a block.
fn block_extreme(low: vec4f, high: vec4f) -> f32 {
    let above = max(low, high);
    let below = -min(low, high);
    let pairs = max(vec4f(above.xy, below.xy), vec4f(above.zw, below.zw));
    let ends = block_max(max(pairs.xz, pairs.yw));
    return select(-ends.y, ends.x, ends.x >= ends.y);
}
#endif

// Of `queries` heads from `first_head` and then their key and their value, the one for a task.
fn head_for(task: u32, first_head: u32, queries: u32) -> u32 {
    return select(HEADS + (task - queries) * KV_HEADS + first_head / GROUP, first_head + task, task < queries);
}

// A query as halves, or else as it is cached. Loading has put each pair that turns together side by side.
fn turned_head(row: u32, head: u32) -> PackedSlice {
    var slice: Slice;
    #for i in quads
    slice[{{ i }}] = projected_quad(row, head * QUADS + quad({{ i }}u)){{ " + biases[head * QUADS + quad(%du)]" | format(i) if "biases" in bind }};
    #endfor
    #if turn.growth
    let growth = 1.0 + {{ turn.growth[0] }} * log(f32(step.rows[row].position / {{ turn.growth[1] }}u + 1u));
    #endif
    var scale = select(1.0, {{ turn.query_scale }}{{ " * growth" if turn.growth }}, head < HEADS);
    var turned: Slice;
    var squares = 0.0;
    #for i in quads
    squares += dot(slice[{{ i }}], slice[{{ i }}]);
    turned[{{ i }}] = slice[{{ i }}]{{ " * head_norms[select(QUADS, 0u, head < HEADS) + quad(%du)]" | format(i) if "head_norms" in bind }};
    #if turn.dims
    if {{ "quad(%du) < %du" | format(i, turn.dims // 4) if turn.dims < heads.head_dim else "true" }} {
        let angle = angles[row * {{ turn.row_pairs // 2 }}u + {{ turn.first_pair // 2 }}u + quad({{ i }}u)];
        turned[{{ i }}] = turned[{{ i }}] * angle.xxzz + turned[{{ i }}].yxwz * angle.yyww * vec4f(-1, 1, -1, 1);
    }
    #endif
    #endfor
    #if "head_norms" in bind
    scale *= inverse_rms(head_squares(squares), QUADS * 4u, {{ turn.epsilon }});
    #endif
    #for i in quads
    slice[{{ i }}] = select(turned[{{ i }}] * scale, slice[{{ i }}]{{ " * scale" if turn.norms_values }}, head >= HEADS + KV_HEADS);
    #endfor
    var packed: PackedSlice;
    #for o in range(quads | length // 2)
    {
        let low = slice[{{ 2 * o }}];
        let high = slice[{{ 2 * o + 1 }}];
        let extreme = {{ "block_extreme(low, high)" if is_quantized else "0.0" }};
        packed[{{ o }}] = vec4u(pack_halves(low), pack_halves(high));
        if head >= HEADS {
            packed[{{ o }}] = select(round_keys(low, high, extreme), round_values(low, high, extreme), head >= HEADS + KV_HEADS);
        }
    }
    #endfor
    return packed;
}

// For a key head or a value head.
fn write_cache(row: Row, head: u32, packed: PackedSlice) {
    let at = cached(row.sequence, (head - HEADS) % KV_HEADS, row.position);
    #for o in range(heads.head_dim // 8 // lanes)
    if head < HEADS + KV_HEADS {
        store_keys(at + octet({{ o }}u), packed[{{ o }}]);
    } else {
        store_values(at + octet({{ o }}u), packed[{{ o }}]);
    }
    #endfor
}
