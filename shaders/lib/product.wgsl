// Multiplies a unit of weights by a unit of the input that `emit.wgsl` has staged.

{{ bind.input }} var<storage> input: array<vec4u>;

#set planes = 2 if int8 else 8
struct Input {
    planes: array<vec4u, {{ planes }}>,
    // For each half: what a quant is worth, and the sum of the values.
    steps: vec2f,
    sums: vec2f,
    squares: f32,
}

fn load_input(unit: u32) -> Input {
    var x: Input;
    #for plane in range(planes)
    x.planes[{{ plane }}] = input[{{ plane }}u * UNITS + unit];
    #endfor
    let summary = bitcast<vec4f>(input[{{ planes }}u * UNITS + unit]);
    x.squares = summary.z + summary.w;
    #for h in range(2)
    #if int8
    x.steps[{{ h }}] = summary[{{ h }}];
    x.sums[{{ h }}] = summary[{{ h }}] * dot_quants(x.planes[{{ h }}], vec4u(0x01010101u));
    #else
    x.sums[{{ h }}] = dot({% for i in range(4) %}{{ " + " if i }}bitcast<vec4f>(x.planes[{{ 4 * h + i }}]){% endfor %}, vec4f(1.0));
    #endif
    #endfor
    return x;
}

#if int8
fn dot_quants(a: vec4u, b: vec4u) -> f32 {
    return f32(dot4I8Packed(a.x, b.x) + dot4I8Packed(a.y, b.y) + dot4I8Packed(a.z, b.z) + dot4I8Packed(a.w, b.w));
}
#endif

#for segment in segments
#set s = loop.index0
#set format = segment.format
fn product{{ s }}(raw: Raw{{ s }}, x: Input) -> f32 {
    #if format.scales
    let unit = decode{{ s }}(raw);
    #if int8
    var centred = x.steps * vec2f(dot_quants(unit.quants[0], x.planes[0]), dot_quants(unit.quants[1], x.planes[1]));
    #if format.zero_point
    centred -= {{ format.zero_point }}.0 * x.sums;
    #endif
    #else
    var centred = -BIASED_ZERO{{ s }} * x.sums;
    #for i in range(8)
    centred[{{ i // 4 }}] += dot(unpack_halves(biased{{ s }}(unit.quants[{{ i // 4 }}][{{ i % 4 }}])), bitcast<vec4f>(x.planes[{{ i }}]));
    #endfor
    #endif
    return dot(unit.scale, centred){{ " - dot(unit.minimum, x.sums)" if format.scales in ["HalfPair", "Magnitude", "SixBitMins", "Nibbles"] }};
    #else
    let values = values{{ s }}(raw);
    var sums = vec4f();
    #for i in range(8)
    sums += values[{{ i }}] * bitcast<vec4f>(x.planes[{{ i }}]);
    #endfor
    return dot(sums, vec4f(1.0));
    #endif
}
#endfor
