// The shape of attention and of the cache, for the KV heads that one binding holds.

const HEADS = {{ heads.heads }}u;
const KV_HEADS = {{ heads.kv_heads }}u;
const GROUP = HEADS / KV_HEADS;
const FIRST_KV_HEAD = {{ heads.first_kv_head }}u;
// A projected row has this many heads for each KV head: a key and a value, unless another layer has them.
const NEW_HEADS = {{ 0 if heads.is_shared else 2 }}u;
// A head is stored as octets: eight halves in a vec4u.
const OCTETS = {{ heads.head_dim // 8 }}u;
const SLOTS = {{ heads.slots }}u;

// Kernels hold an octet as it is cached: as halves, or else as its quants and, in `z`, their scale.
#for name, bits in [["keys", heads.key_bits], ["values", heads.value_bits]]
#if bits == 16
alias {{ name | title }} = array<vec4u>;
#else
#set count = heads.part_kv_heads * heads.sequences * heads.slots * heads.head_dim // 8
struct {{ name | title }} {
    quants: array<{{ "vec2u" if bits == 8 else "u32" }}, {{ count }}>,
    scales: array<u32, {{ count // 4 }}>,
}
#endif

// Writable even where it is only read: compilers move a read-only load down past barriers, to its
// use, which undoes a prefetch.
{{ bind[name] }} var<storage, read_write> {{ name }}: {{ name | title }};

fn load_{{ name }}(at: u32) -> vec4u {
    #if bits == 16
    return {{ name }}[at];
    #else
    return vec4u(vec2u({{ name }}.quants[at]), {{ name }}.scales[at / 4u], 0u);
    #endif
}

fn store_{{ name }}(at: u32, octet: vec4u) {
    #if bits == 16
    {{ name }}[at] = octet;
    #else
    {{ name }}.quants[at] = octet.{{ "xy" if bits == 8 else "x" }};
    if at % 4u == 0u {
        {{ name }}.scales[at / 4u] = octet.z;
    }
    #endif
}

// One of an octet's two quads.
fn quad_of_{{ name }}(octet: vec4u, quad: u32) -> vec4f {
    #if bits == 16
    return unpack_halves(select(octet.xy, octet.zw, quad == 1u));
    #else
    let word = {{ "octet[quad]" if bits == 8 else "(octet.x >> (4u * quad)) & 0x0f0f0f0fu" }};
    return (unpack_halves(biased_halves(word)) - (BIAS + {{ 2 ** (bits - 1) }}.0)) * unpack2x16float(octet.z).x;
    #endif
}

fn halves_of_{{ name }}(octet: vec4u, quad: u32) -> vec2u {
    return {{ "select(octet.xy, octet.zw, quad == 1u)" if bits == 16 else "pack_small(quad_of_%s(octet, quad))" | format(name) }};
}

// Rounds as llama.cpp does. `extreme` is the value of the greatest magnitude in the octet's block.
fn round_{{ name }}(low: vec4f, high: vec4f, extreme: f32) -> vec4u {
    #if bits == 16
    return vec4u(pack_halves(low), pack_halves(high));
    #else
    let scale = {{ "abs(extreme) / 127.0" if bits == 8 else "extreme / -8.0" }};
    let factor = select(1.0 / scale, 0.0, scale == 0.0);
    const TOP = vec4u({{ 2 ** bits - 1 }});
    const OFFSET = {{ 2 ** (bits - 1) }}.5;
    let words = vec2u(
        pack4xU8(min(vec4u(low.xzyw * factor + OFFSET), TOP)),
        pack4xU8(min(vec4u(high.xzyw * factor + OFFSET), TOP)),
    );
    return vec4u({{ "words" if bits == 8 else "words.x | (words.y << 4u), 0u" }}, pack_halves(vec4f(scale)).x, 0u);
    #endif
}
#endfor

// The index of a position's first octet. Any position is safe to read.
fn cached(sequence: u32, kv_head: u32, position: u32) -> u32 {
    #if heads.window
    let slot = position % SLOTS;
    #else
    let slot = min(position, SLOTS - 1u);
    #endif
    #if heads.sequences == 1
    // Not reading the sequence lets loads start before the step has arrived.
    return ((kv_head - FIRST_KV_HEAD) * SLOTS + slot) * OCTETS;
    #else
    return (((kv_head - FIRST_KV_HEAD) * {{ heads.sequences }}u + sequence) * SLOTS + slot) * OCTETS;
    #endif
}

fn first_visible(position: u32) -> u32 {
    #if heads.window
    return max(position + 1u, {{ heads.window }}u) - {{ heads.window }}u;
    #else
    return 0u;
    #endif
}

#if "projected" in bind
#include "lib/projected.wgsl"
#endif

// What four of a row's outputs are multiplied by.
fn output_gates(row: u32, quad: u32) -> vec4f {
    return {{ "sigmoid(projected_quad(row, (HEADS + NEW_HEADS * KV_HEADS) * OCTETS * 2u + quad))" if heads.is_gated else "vec4f(1.0)" }};
}

#if "queries" in bind
// Queries that share a KV head lie together, so that one tile of them can share its keys.
fn query_at(row: u32, head: u32) -> u32 {
    return ((head / GROUP * {{ padded_rows }}u + row) * GROUP + head % GROUP) * OCTETS;
}
#endif
