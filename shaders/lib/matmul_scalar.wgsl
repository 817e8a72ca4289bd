// The core of `matmul.wgsl` on plain multiply-adds. A thread sums eight columns of a few rows.

#set down = tile.rows * tile.columns // 8 // threads
const ACROSS = TILE_COLUMNS / 8u;
const ROW_STEP = THREADS / ACROSS;

var<workgroup> tiles: array<vec4u, TILE_OCTETS>;
var<private> sums: array<array<vec4f, 2>, {{ down }}>;

fn put_octet(at: u32, octet: vec4u) {
    tiles[at] = octet;
}

// Puts the columns that neighbouring threads read at once in neighbouring rows of the tile.
fn staged_column(column: u32) -> u32 {
    return column % 8u * ACROSS + column / 8u;
}

fn multiply() {
    for (var octet = 0u; octet < DEPTH_OCTETS; octet++) {
        #for m in range(down)
        let left{{ m }} = tiles[({{ m }}u * ROW_STEP + thread / ACROSS) * STRIDE + octet];
        #endfor
        #for n in range(8)
        let right{{ n }} = tiles[(TILE_ROWS + {{ n }}u * ACROSS + thread % ACROSS) * STRIDE + octet];
        #endfor
        #for word in range(4)
        {
            #for n in range(8)
            let w{{ n }} = unpack2x16float(right{{ n }}[{{ word }}]);
            #endfor
            #for m in range(down)
            let x{{ m }} = unpack2x16float(left{{ m }}[{{ word }}]);
            #for k in "xy"
            sums[{{ m }}][0] = fma(vec4f(x{{ m }}.{{ k }}), vec4f(w0.{{ k }}, w1.{{ k }}, w2.{{ k }}, w3.{{ k }}), sums[{{ m }}][0]);
            sums[{{ m }}][1] = fma(vec4f(x{{ m }}.{{ k }}), vec4f(w4.{{ k }}, w5.{{ k }}, w6.{{ k }}, w7.{{ k }}), sums[{{ m }}][1]);
            #endfor
            #endfor
        }
        #endfor
    }
}

fn emit_all() {
    #for m in range(down)
    #for quad in range(0, 2, quads)
    emit(
        vec2u({{ m }}u * ROW_STEP + thread / ACROSS, thread % ACROSS * 8u + {{ 4 * quad }}u),
        {{ "sums[%d]" | format(m) if quads == 2 else "array(sums[%d][%d])" | format(m, quad) }},
    );
    #endfor
    #endfor
}
