// The core of `matmul.wgsl` on cooperative matrices.

#include "lib/fragments.wgsl"

#set down = tile.rows // tile.shares_down // fragment.size
#set across = tile.columns // (threads // fragment.subgroup // tile.shares_down) // fragment.size
const SHARES_DOWN = {{ tile.shares_down }}u;

#for m in range(down)
#for n in range(across)
var<private> sums_{{ m }}_{{ n }}: Sums;
#endfor
#endfor

// A fragment's layout is hidden, so each share passes a strip of them at a time through here.
const STRIP = {{ strip.width }}u;
const STRIP_STRIDE = {{ strip.stride }}u;
#set abreast = strip.width // fragment.size
{{ float_tile("spilled", "SHARES * FRAGMENT * STRIP_STRIDE / 4u") }}
{{ half_tile("tiles", "TILE_OCTETS", fragment) }}

fn put_octet(at: u32, octet: vec4u) {
    put_tiles(2u * at, octet.xy);
    put_tiles(2u * at + 1u, octet.zw);
}

fn staged_column(column: u32) -> u32 {
    return column;
}

fn corner(of_share: u32) -> vec2u {
    return vec2u(of_share % SHARES_DOWN * {{ down }}u, of_share / SHARES_DOWN * {{ across }}u) * FRAGMENT;
}

fn multiply() {
    let left = corner(share).x * STRIDE;
    let right = (TILE_ROWS + corner(share).y) * STRIDE;
    #for k in range(tile.depth // fragment.size)
    {
        #for m in range(down)
        let left{{ m }} = coopLoadT<Left>(&tiles[OCTET * (left + {{ m }}u * FRAGMENT * STRIDE + {{ k }}u * FRAGMENT_OCTETS)], OCTET * STRIDE);
        #endfor
        #for n in range(across)
        let right{{ n }} = coopLoad<Right>(&tiles[OCTET * (right + {{ n }}u * FRAGMENT * STRIDE + {{ k }}u * FRAGMENT_OCTETS)], OCTET * STRIDE);
        #for m in range(down)
        sums_{{ m }}_{{ n }} = coopMultiplyAdd(left{{ m }}, right{{ n }}, sums_{{ m }}_{{ n }});
        #endfor
        #endfor
    }
    #endfor
}

// Strips are numbered along a share's rows.
fn spill(strip: u32) {
    switch strip {
        #for first in range(0, down * across, abreast)
        {{ "default" if loop.last else "case %du" | format(loop.index0) }} {
            #for n in range(abreast)
            coopStoreT(sums_{{ first // across }}_{{ first % across + n }}, &spilled[(share * STRIP_STRIDE + {{ n }}u) * FRAGMENT], STRIP_STRIDE);
            #endfor
        }
        #endfor
    }
}

fn emit_strip(strip: u32) {
    const ROW_TASKS = STRIP / EMITTED;
    const SHARE_TASKS = FRAGMENT * ROW_TASKS;
    const ACROSS = {{ across // abreast }}u;
    let offset = vec2u(strip / ACROSS * FRAGMENT, strip % ACROSS * STRIP);
    spill(strip);
    workgroupBarrier();
    #set tasks = threads // fragment.subgroup * fragment.size * strip.width // (4 * quads)
    #for first in range(0, tasks, threads)
    if {{ "true" if tasks >= threads else "thread < %du" | format(tasks) }} {
        let task = thread + {{ first }}u;
        let within = vec2u(task % SHARE_TASKS / ROW_TASKS, task % ROW_TASKS * EMITTED);
        let at = (task / ROW_TASKS * STRIP_STRIDE + within.y) / 4u;
        emit(corner(task / SHARE_TASKS) + offset + within, array(get_spilled(at){{ ", get_spilled(at + 1u)" if quads == 2 }}));
    }
    #endfor
    workgroupBarrier();
}

fn emit_all() {
    #if epilogue == "Store"
    #for strip in range(down * across // abreast)
    emit_strip({{ strip }}u);
    #endfor
    #else
    // Unrolled, the activations would overflow the instruction cache.
    for (var strip = 0u; strip < {{ down * across // abreast }}u; strip++) {
        emit_strip(strip);
    }
    #endif
}
