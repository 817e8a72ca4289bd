// Writes a workgroup's `EMITTED` results in the form that the next product reads.
//
// For decode that is the staged form, planes of one vec4 for each unit: two of int8 quants or eight
// of floats, and then one that holds each half's quant step and sum of squares. Staging once here,
// rather than in every workgroup of the product, leaves the product nothing to wait for.

{{ bind.emitted }} var<storage, read_write> emitted: array<u32>;

var<workgroup> offered: array<f32, EMITTED>;
#if "norm" in bind
// The next branch's norm. Its scale needs the whole row, so the product applies that to its sums.
{{ bind.norm }} var<storage> norm: array<f32>;
var<workgroup> offered_squares: array<f32, EMITTED>;
#endif

// Loaded early, and passed to `offer`.
fn norm_weight(index: u32) -> f32 {
    return {{ "norm[index]" if "norm" in bind else "1.0" }};
}

fn offer(own: u32, value: f32, weight: f32) {
    offered[own] = value * weight;
    #if "norm" in bind
    offered_squares[own] = value * value;
    #endif
}

fn offer_quad(own: u32, values: vec4f) {
    #for i in range(4)
    offer(4u * own + {{ i }}u, values[{{ i }}], 1.0);
    #endfor
}

// All threads call this. The results are values `first..end` of the output, in whole sixteens.
fn emit(first: u32, end: u32) {
    workgroupBarrier();
    for (var own = thread * 4u; own < EMITTED && first + own < end; own += THREADS * 4u) {
        emit_quad(own, (first + own) / 4u);
    }
}

#if staged
fn emit_quad(own: u32, quad: u32) {
    const PLANE = {{ staged.units * 4 }}u;
    let values = vec4f(offered[own], offered[own + 1u], offered[own + 2u], offered[own + 3u]);
    let unit = quad / 8u * 4u;
    let half = quad / 4u % 2u;
    let summary = {{ 2 if staged.int8 else 8 }}u * PLANE + unit + half;
    #if staged.int8
    // As integers, magnitudes keep their order and a NaN wins, so it isn't rounded away.
    var top = bitcast<u32>(1e-30f);
    #for i in range(16)
    top = max(top, bitcast<u32>(offered[own / 16u * 16u + {{ i }}u]) & 0x7fffffffu);
    #endfor
    let step = bitcast<f32>(top) * (1.0 / 127.0);
    // Adding 1.5 * 2^23 leaves the rounded integer in the low bits.
    emitted[half * PLANE + unit + quad % 4u] = pack4xU8(bitcast<vec4u>(values.xzyw * (1.0 / step) + 12582912.0));
    if quad % 4u == 0u {
        emitted[summary] = bitcast<u32>(step);
    }
    #else
    #for i in range(4)
    emitted[quad % 8u * PLANE + unit + {{ i }}u] = bitcast<u32>(values[{{ i }}]);
    #endfor
    #endif
    #if "norm" in bind
    if quad % 4u == 0u {
        var squares = 0.0;
        #for i in range(16)
        squares += offered_squares[own + {{ i }}u];
        #endfor
        emitted[summary + 2u] = bitcast<u32>(squares);
    }
    #endif
}
#else
// Prefill reads rows of halves.
fn emit_quad(own: u32, quad: u32) {
    let halves = pack_halves(vec4f(offered[own], offered[own + 1u], offered[own + 2u], offered[own + 3u]));
    emitted[2u * quad] = halves.x;
    emitted[2u * quad + 1u] = halves.y;
}
#endif
