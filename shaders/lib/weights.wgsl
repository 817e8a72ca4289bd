// Reads each segment's weights, a unit of 32 at a time. The engine's `plan/format.rs` lays them out.

struct Weights {
    #for segment in segments
    #set s = loop.index0
    #for plane in segment.planes
    {{ plane.name }}_{{ s }}: array<{{ {4: "u32", 8: "vec2u", 16: "vec4u"}[plane.load_bytes] }}, {{ plane.bytes // plane.load_bytes }}>,
    #endfor
    #endfor
}

{{ bind.weights }} var<storage> weights: Weights;

// Each word holds four quants, in the order 0, 2, 1, 3. For half `h`, a weight is
// `scale[h] * (quant - zero point) - minimum[h]`.
struct Unit {
    quants: array<vec4u, 2>,
    scale: vec2f,
    minimum: vec2f,
}

// Field `index` of a plane of fields that are `bits` wide, with others above it.
fn field_in(word: u32, index: u32, bits: u32) -> u32 {
    return word >> (index * bits % 32u);
}

fn six_bit_pair(block: vec4u, index: u32) -> vec2f {
    let nibbles = block.yzw >> vec3u(index % 8u * 4u);
    let high = vec2u(nibbles.z << 4u, nibbles.z << 2u);
    return vec2f((nibbles.xy & vec2u(15u)) | (high & vec2u(48u)));
}

#for segment in segments
#set s = loop.index0
#set format = segment.format
#set book = format.codebook
#set is_signed = format.wide_bits == 8 or format.levels or (book and not book.shifted)
#set high_bits = book.entries * (book.high_bits + (1 if book.shifted else 0)) if book else 0
#set scale_bits = {"Half": 16, "HalfPair": 32, "Bytes": 16, "Nibbles": 16, "Odd": 4, "OddHalves": 8}[format.scales] | default(0)
struct Raw{{ s }} {
    index: u32,
    wide: array<vec4u, {{ [format.wide_bits // 4, 1] | max }}>,
    two_bits: vec2u,
    one_bit: u32,
    entries: vec2u,
    high_bits: u32,
    unit_scales: u32,
    block_scales: vec4u,
}

// Apart from decoding, so that a kernel can start its loads long before it needs them.
fn load{{ s }}(index: u32) -> Raw{{ s }} {
    var raw: Raw{{ s }};
    raw.index = index;
    #for i in range(format.wide_bits // 4)
    raw.wide[{{ i }}] = weights.wide{{ i }}_{{ s }}[index];
    #endfor
    #if format.two_bits
    raw.two_bits = weights.two_bits_{{ s }}[index];
    #endif
    #if format.one_bit
    raw.one_bit = weights.one_bit_{{ s }}[index];
    #endif
    #if book
    raw.entries = vec2u(weights.entries_{{ s }}[index]);
    #endif
    #if high_bits
    raw.high_bits = weights.high_bits_{{ s }}[index / {{ 32 // high_bits }}u];
    #endif
    #if scale_bits
    raw.unit_scales = weights.unit_scales_{{ s }}[index / {{ 32 // scale_bits }}u];
    #endif
    #if format.scales in ["SixBitMins", "SixBitHalves"]
    raw.block_scales = weights.block_scales_{{ s }}[index / 8u];
    #elif format.scales == "SixBit"
    raw.block_scales = weights.block_scales_{{ s }}[index / 8u].xyxy;
    #elif format.scales in ["Nibbles", "Magnitude"]
    raw.block_scales.x = weights.block_scales_{{ s }}[index / 8u];
    #elif format.scales == "Bytes" or book
    raw.block_scales.x = weights.block_scales_{{ s }}[index / 16u];
    #endif
    return raw;
}

#if format.scales
fn decode{{ s }}(raw: Raw{{ s }}) -> Unit {
    var unit: Unit;
    #if book or format.levels
    #include "lib/lookup.wgsl"
    #else
    #for h in range(2)
    #if format.wide_bits == 8
    unit.quants[{{ h }}] = raw.wide[{{ h }}];
    #elif format.wide_bits == 4
    unit.quants[{{ h }}] = (raw.wide[0] >> vec4u({{ 4 * h }}u)) & vec4u(0x0f0f0f0fu);
    #endif
    #if format.two_bits
    unit.quants[{{ h }}] |= ((vec4u(raw.two_bits[{{ h }}]) >> vec4u(0, 2, 4, 6)) & vec4u(0x03030303u))
        << vec4u({{ format.wide_bits }}u);
    #endif
    #if format.one_bit
    unit.quants[{{ h }}] |= ((vec4u(raw.one_bit) >> (vec4u(0, 1, 2, 3) + {{ 4 * h }})) & vec4u(0x01010101u))
        << vec4u({{ format.wide_bits + (2 if format.two_bits else 0) }}u);
    #endif
    #endfor
    #endif

    let own = field_in(raw.unit_scales, raw.index, {{ scale_bits }}u);
    let block = unpack2x16float(raw.block_scales.x);
    #if format.scales == "Half"
    unit.scale = unpack2x16float(own).xx;
    #elif format.scales == "HalfPair"
    unit.scale = unpack2x16float(own).xx;
    unit.minimum = unpack2x16float(own).yy;
    #elif format.scales == "Magnitude"
    unit.minimum = unpack2x16float(field_in(raw.block_scales.x, raw.index / 4u, 16u)).xx;
    unit.scale = 2.0 * unit.minimum;
    #elif format.scales == "SixBit"
    let top = (raw.block_scales.x >> (12u + raw.index % 8u * 2u)) & 48u;
    unit.scale = block.xx * (f32(top | (field_in(raw.block_scales.y, raw.index, 4u) & 15u)) - 32.0);
    #elif format.scales == "SixBitMins"
    let pair = block * six_bit_pair(raw.block_scales, raw.index);
    unit.scale = pair.xx;
    unit.minimum = pair.yy;
    #elif format.scales == "SixBitHalves"
    unit.scale = block.x * (six_bit_pair(raw.block_scales, raw.index) - 32.0);
    #elif format.scales == "Bytes"
    let signed = bitcast<vec2i>(vec2u(own << 24u, own << 16u)) >> vec2u(24u);
    unit.scale = unpack2x16float(field_in(raw.block_scales.x, raw.index / 8u, 16u)).x * vec2f(signed);
    #elif format.scales == "Nibbles"
    let nibbles = vec4f((vec4u(own) >> vec4u(0, 8, 4, 12)) & vec4u(15u));
    unit.scale = block.x * nibbles.xy;
    unit.minimum = block.y * nibbles.zw;
    #else
    #if format.scales == "OddInShifts"
    let multiples = vec2u((high >> 12u) & 7u);
    #else
    let multiples = vec2u(own, own{{ " >> 4u" if format.scales == "OddHalves" }}) & vec2u(15u);
    #endif
    let least = unpack2x16float(field_in(raw.block_scales.x, raw.index / 8u, 16u)).x * {{ 1 / book.divisor }};
    unit.scale = least * vec2f(2u * multiples + 1u);
    #endif
    return unit;
}

// Quants that fill a byte are signed, for the integer dot product; this shifts them up by 128.
fn biased{{ s }}(word: u32) -> vec2u {
    return biased_halves(word{{ " ^ 0x80808080u" if is_signed }});
}

const BIASED_ZERO{{ s }} = BIAS + {{ 128 if is_signed else format.zero_point }}.0;
#endif

// The unit's weights, four to an element.
fn values{{ s }}(raw: Raw{{ s }}) -> array<vec4f, 8> {
    var values: array<vec4f, 8>;
    #if format.scales
    let unit = decode{{ s }}(raw);
    #endif
    #for i in range(8)
    #set words = "raw.wide[" ~ i // 2 ~ "]." ~ ["xy", "zw"][i % 2]
    #if format.scales
    values[{{ i }}] = (unpack_halves(biased{{ s }}(unit.quants[{{ i // 4 }}][{{ i % 4 }}])) - BIASED_ZERO{{ s }})
        * unit.scale[{{ i // 4 }}] - unit.minimum[{{ i // 4 }}];
    #elif format.wide_bits == 32
    values[{{ i }}] = bitcast<vec4f>(raw.wide[{{ i }}]);
    #elif format.brain_float
    values[{{ i }}] = bitcast<vec4f>(({{ words }}.xxyy << vec4u(16, 0, 16, 0)) & vec4u(0xffff0000u));
    #else
    values[{{ i }}] = unpack_halves({{ words }});
    #endif
    #endfor
    return values;
}
#endfor
