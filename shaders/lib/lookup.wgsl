    {# The part of `decode` in `weights.wgsl` that fills in the quants from a segment's table. #}
    #if format.levels
    // A byte holds a quant of each half, and its entry holds their levels two bytes apart.
    #for i in range(4)
    {
        let bytes = (vec4u(raw.wide[0][{{ i }}]) >> vec4u(0, 8, 16, 24)) & vec4u(255u);
        let first = weights.table_{{ s }}[bytes.x] | (weights.table_{{ s }}[bytes.y] << 8u);
        let second = weights.table_{{ s }}[bytes.z] | (weights.table_{{ s }}[bytes.w] << 8u);
        unit.quants[0][{{ i }}] = (first & 0xffffu) | (second << 16u);
        unit.quants[1][{{ i }}] = (first >> 16u) | (second & 0xffff0000u);
    }
    #endfor
    #else
    let high = field_in(raw.high_bits, raw.index, {{ high_bits }}u);
    #for e in range(book.entries)
    {
        let low = (raw.entries[{{ e // 4 }}] >> {{ e % 4 * 8 }}u) & 255u;
        let entry = weights.table_{{ s }}[low | (((high >> {{ e * book.high_bits }}u) & {{ 2 ** book.high_bits - 1 }}u) << 8u)];
        #if book.shifted
        let shift = ((high >> {{ 15 if format.scales == "OddInShifts" else 12 + e }}u) & 1u) * 0x02020202u;
        let words = (vec2u(entry << 3u, entry >> 1u) & vec2u(0x18181818u)) | vec2u(shift);
        #else
        let words = vec2u(entry);
        #endif
        #for w in range(8 // book.entries)
        #set word = e * 8 // book.entries + w
        unit.quants[{{ word // 4 }}][{{ word % 4 }}] = words[{{ w }}];
        #endfor
    }
    #endfor
    #for h in range(0 if book.shifted else 2)
    // No value is 0, so negating a byte never carries into the next.
    let minus{{ h }} = (vec4u(raw.one_bit) >> (vec4u(0, 1, 2, 3) + {{ 4 * h }})) & vec4u(0x01010101u);
    unit.quants[{{ h }}] = (unit.quants[{{ h }}] ^ (minus{{ h }} * 255u)) + minus{{ h }};
    #endfor
    #endif
