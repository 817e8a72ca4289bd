//! Rewrites rows of the file into the planes that `plan/format.rs` describes.

use headroom_gguf::{IQ4_LEVELS, TensorType, Unpacked};

use crate::plan::format::{Format, Lookup, Scales};

/// Appends one row to each plane.
pub(super) fn repack_row(ty: TensorType, row: &[u8], planes: &mut [Vec<u8>]) {
    // A copy for each type lets the compiler unroll its fields.
    macro_rules! for_types {
        ($($name:ident),*) => {
            match ty {
                $(TensorType::$name => repack_blocks(TensorType::$name, row, planes),)*
                TensorType::F32 | TensorType::F16 | TensorType::BF16 => repack_floats(row, planes),
            }
        };
    }
    for_types!(
        Q8_0, Q1_0, Q4_0, Q4_1, Q5_0, Q5_1, Q2_K, Q3_K, Q4_K, Q5_K, Q6_K, IQ1_S, IQ1_M, IQ2_XXS,
        IQ2_XS, IQ2_S, IQ3_XXS, IQ3_S, IQ4_NL, IQ4_XS
    )
}

/// The plane that all units share, for a type with a codebook or levels.
pub(super) fn table(ty: TensorType) -> Vec<u8> {
    let words: Vec<u32> = match ty.codebook() {
        Some(codebook) => {
            let quads = codebook.values.as_chunks::<4>().0.iter();
            let words = quads.map(|quad| in_kernel_order(bytemuck::cast(*quad)));
            if codebook.shifted {
                // -8, 0 and 8 become 0, 1 and 2, and an entry's two words share one.
                let levels =
                    words.map(|word| ((word & 0x1818_1818) + 0x0808_0808) >> 3 & 0x0303_0303);
                let levels: Vec<u32> = levels.collect();
                levels.chunks(2).map(|entry| entry[0] | entry[1] << 4).collect()
            } else {
                words.collect()
            }
        }
        None => {
            let level = |quant: usize| u32::from(IQ4_LEVELS[quant] as u8);
            (0..256).map(|byte| level(byte % 16) | level(byte / 16) << 16).collect()
        }
    };
    bytemuck::cast_slice(&words).to_vec()
}

/// Bytes 0 and 2 of a word become the first pair of halves, so neighbours go there.
#[inline(always)]
fn in_kernel_order(word: u32) -> u32 {
    word & 0xff00_00ff | (word & 0xff00) << 8 | (word >> 8) & 0xff00
}

fn repack_floats(row: &[u8], planes: &mut [Vec<u8>]) {
    let count = planes.len();
    for (index, plane) in planes.iter_mut().enumerate() {
        row.as_chunks::<16>().0[index..]
            .iter()
            .step_by(count)
            .for_each(|word| plane.extend_from_slice(word));
    }
}

#[inline(always)]
fn repack_blocks(ty: TensorType, row: &[u8], planes: &mut [Vec<u8>]) {
    let format = Format::of(ty);
    let mut block = Unpacked::default();
    for bytes in row.chunks_exact(ty.block_bytes()) {
        if let Some(lookup) = format.codebook {
            push_codes(ty, &format, lookup, bytes, planes);
            continue;
        }
        ty.unpack(bytes, &mut block);
        let units = block.quants[..ty.block_len()].as_chunks::<32>().0;
        let mut rest = &mut *planes;
        for unit in units {
            rest = push_quants(&format, unit, planes);
        }
        push_scales(format.scales.expect("a quantised type"), &block, rest);
    }
}

#[inline(always)]
fn push_codes(
    ty: TensorType,
    format: &Format,
    lookup: Lookup,
    block: &[u8],
    planes: &mut [Vec<u8>],
) {
    let Lookup { entries, high_bits, shifted, .. } = lookup;
    let (mut signs, mut low, mut high, mut scales) = ([0u32; 8], [0; 64], 0u128, 0u64);
    let (entries, scale_bits) =
        (entries as usize, if format.scales == Some(Scales::OddHalves) { 8 } else { 4 });
    for unit in 0..8 {
        let codes = ty.codes(block, unit);
        // Weight `4 * word + byte` has its sign in that byte, at bit `word`.
        let of_byte = |byte: u32| {
            let bits = codes.signs >> byte & 0x1111_1111;
            ((bits | bits >> 3) & 0x0303_0303).wrapping_mul(0x0104_1040) >> 24
        };
        signs[unit] = of_byte(0) | of_byte(2) << 8 | of_byte(1) << 16 | of_byte(3) << 24;
        let (first, second) = (u32::from(codes.sub_scales[0]), u32::from(codes.sub_scales[1]));
        let mut own = 0;
        for entry in 0..entries {
            low[unit * entries + entry] = codes.entries[entry] as u8;
            own |= codes.entries[entry] >> 8 << (entry as u32 * high_bits);
            if shifted {
                own |= (!codes.signs >> (8 * entry) & 1) << (12 + entry);
            }
        }
        if format.scales == Some(Scales::OddInShifts) {
            own = own & 0x8fff | first << 12;
        }
        high |= u128::from(own) << (unit as u32 * lookup.unit_high_bits());
        scales |= u64::from((first | second << 4) % (1 << scale_bits)) << (unit * scale_bits);
    }
    let mut planes = planes.iter_mut();
    let mut push = |bytes: &[u8]| planes.next().expect("a plane").extend_from_slice(bytes);
    if format.one_bit {
        push(bytemuck::cast_slice(&signs));
    }
    push(&low[..8 * entries]);
    if high_bits > 0 {
        push(&high.to_le_bytes()[..lookup.unit_high_bits() as usize]);
    }
    if format.scales != Some(Scales::OddInShifts) {
        push(&scales.to_le_bytes()[..scale_bits]);
    }
    push(&ty.coded_scale(block).to_le_bytes());
}

/// Returns the planes after those of the quants.
#[inline(always)]
fn push_quants<'a>(
    format: &Format,
    unit: &[i8; 32],
    planes: &'a mut [Vec<u8>],
) -> &'a mut [Vec<u8>] {
    let words = bytemuck::cast::<_, [u32; 8]>(*unit).map(in_kernel_order);
    let gather = |words: &[u32], from: u32, bits: u32| {
        let mask = 0x0101_0101 * ((1 << bits) - 1);
        (0..)
            .zip(words)
            .fold(0u32, |all, (index, word)| all | ((word >> from) & mask) << (index * bits))
    };
    let mut used = 0;
    let mut push = |words: &[u32]| {
        planes[used].extend_from_slice(bytemuck::cast_slice(words));
        used += 1;
    };
    match format.wide_bits {
        8 => words.chunks(4).for_each(&mut push),
        4 => push(&[0, 1, 2, 3].map(|index| gather(&[words[index], words[index + 4]], 0, 4))),
        _ => {}
    }
    if format.two_bits {
        push(&[&words[..4], &words[4..]].map(|half| gather(half, format.wide_bits, 2)));
    }
    if format.one_bit {
        push(&[gather(&words, format.wide_bits + 2 * u32::from(format.two_bits), 1)]);
    }
    &mut planes[used..]
}

#[inline(always)]
fn push_scales(scales: Scales, block: &Unpacked, planes: &mut [Vec<u8>]) {
    let halves = [block.scale, block.min];
    let sub_scales: [u8; 16] = bytemuck::cast(block.sub_scales);
    // The low four bits of each unit's two values go in a word each, and their high bits in a third.
    let six_bit_pairs = |pair: &dyn Fn(usize) -> [u8; 2]| {
        let mut words = [bytemuck::cast(halves), 0, 0, 0];
        for unit in 0..8 {
            let [first, second] = pair(2 * unit).map(u32::from);
            for (word, nibble) in
                words[1..].iter_mut().zip([first & 15, second & 15, first >> 4 | second >> 4 << 2])
            {
                *word |= nibble << (4 * unit);
            }
        }
        bytemuck::cast::<[u32; 4], [u8; 16]>(words)
    };
    match scales {
        Scales::Half | Scales::Magnitude => planes[0].extend(block.scale.to_le_bytes()),
        Scales::HalfPair => planes[0].extend_from_slice(bytemuck::bytes_of(&halves)),
        Scales::SixBit => {
            let biased = (0..8).map(|unit| u64::from(sub_scales[2 * unit].wrapping_add(32)));
            let fields = (0..).zip(biased).map(|(unit, scale)| {
                scale >> 4 << (16 + 2 * unit) | (scale & 15) << (32 + 4 * unit)
            });
            planes[0]
                .extend((u64::from(block.scale.to_bits()) + fields.sum::<u64>()).to_le_bytes());
        }
        Scales::SixBitMins => {
            planes[0].extend(six_bit_pairs(&|at| [sub_scales[at], block.sub_mins[at]]))
        }
        Scales::SixBitHalves => {
            planes[0].extend(six_bit_pairs(&|at| {
                [at, at + 1].map(|at| sub_scales[at].wrapping_add(32))
            }));
        }
        Scales::Bytes => {
            planes[0].extend(sub_scales);
            planes[1].extend(block.scale.to_le_bytes());
        }
        Scales::Nibbles => {
            planes[0]
                .extend(sub_scales.iter().zip(block.sub_mins).map(|(scale, min)| scale | min << 4));
            planes[1].extend_from_slice(bytemuck::bytes_of(&halves));
        }
        Scales::Odd | Scales::OddHalves | Scales::OddInShifts => {
            unreachable!("a codebook's scales")
        }
    }
}
