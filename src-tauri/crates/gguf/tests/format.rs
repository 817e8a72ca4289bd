//! The container and the quantisers. The block decoders are checked against llama.cpp, in
//! `tests/conformance`.

use headroom_gguf::{
    Array, Gguf, GgufError, Header, LongText, Metadata, Shards, Strings, TensorInfo, TensorType,
    Value, Writer,
};
use proptest::prelude::*;

fn metadata() -> Metadata {
    let mut metadata = Metadata::default();
    metadata.insert("general.architecture", "llama");
    metadata.insert("small", 7u8);
    metadata.insert("negative", -3i64);
    metadata.insert("real", 0.25f64);
    metadata.insert("flag", true);
    metadata.insert("flags", Value::Array(Array::Bool(vec![false, true])));
    metadata.insert("scores", vec![1.5f32, -2.0]);
    metadata.insert("tokens", ["", "▁é", "two words"].into_iter().collect::<Strings>());
    metadata
}

fn tensor(name: &str, dims: &[u64], ty: TensorType) -> TensorInfo {
    TensorInfo::new(name.into(), dims.to_vec(), ty).unwrap()
}

/// The last tensor ends on an alignment boundary, so no byte of the file is spare.
fn file() -> Vec<u8> {
    let tensors =
        [tensor("odd", &[32, 3], TensorType::Q8_0), tensor("even", &[8], TensorType::F32)];
    let mut writer = Writer::new(Vec::new(), &metadata(), &tensors).unwrap();
    for piece in [&[1; 100][..], &[2; 2], &[3; 32]] {
        writer.write(piece).unwrap();
    }
    writer.finish().unwrap()
}

/// What is said of the file once the eight bytes at `at` past the end of `landmark` are replaced.
fn refusal(landmark: &str, at: usize, value: u64) -> String {
    let mut bytes = file();
    let start =
        bytes.windows(landmark.len()).position(|window| window == landmark.as_bytes()).unwrap();
    bytes[start + landmark.len() + at..][..8].copy_from_slice(&value.to_le_bytes());
    Gguf::from_bytes(&bytes).unwrap_err().to_string()
}

#[test]
fn what_is_written_reads_back() {
    let file = Gguf::from_bytes(&file()).unwrap();
    let header = file.header();
    assert_eq!(header.metadata, metadata());
    assert_eq!(file.data(header.tensor("odd").unwrap()), [&[1; 100][..], &[2; 2]].concat());
    assert_eq!(file.data(header.tensor("even").unwrap()), [3; 32]);
    assert_eq!(header.metadata.require::<u32>("small").unwrap(), 7);
    assert!(matches!(header.metadata.get::<u32>("negative"), Err(GgufError::WrongKind { .. })));
    assert!(matches!(header.metadata.require::<u32>("absent"), Err(GgufError::MissingKey(_))));
}

#[test]
fn a_file_cut_anywhere_is_called_truncated() {
    let bytes = file();
    for len in 4..bytes.len() {
        let outcome = Header::parse(&bytes[..len], len as u64);
        assert!(
            matches!(outcome, Err(GgufError::Truncated { needed, .. }) if needed > len as u64),
            "{len}: {outcome:?}"
        );
    }
}

#[test]
fn each_limit_is_named_one_past_it_and_not_at_it() {
    let limits = [
        ("GGUF", 4, 1 << 16, "number of tensors"),
        ("GGUF", 12, 1 << 16, "number of metadata keys"),
        ("GGUF", 20, 512, "length of a metadata key"),
        ("two words", 0, 512, "length of a tensor's name"),
        ("general.architecture", 4, 1 << 25, "length of a string"),
        ("scores", 8, 1 << 22, "length of a metadata list"),
        ("odd", 0, 4, "number of dimensions"),
        ("odd", 12, 1 << 30, "longest dimension"),
    ];
    for (landmark, at, limit, what) in limits {
        let names_it =
            |value| refusal(landmark, at, value).contains(&format!("{what} is {value},"));
        assert!(names_it(limit + 1) && !names_it(limit), "{what}");
    }
}

#[test]
fn a_header_is_refused_once_it_passes_its_limit() {
    let mut metadata = Metadata::default();
    for key in ["first", "second"] {
        metadata.insert(key, vec![0u64; 1 << 22]);
    }
    let bytes = Writer::new(Vec::new(), &metadata, &[]).unwrap().finish().unwrap();
    let refusal = Header::parse(&bytes, bytes.len() as u64).unwrap_err().to_string();
    assert!(refusal.contains("the header's size"), "{refusal}");
}

#[test]
fn a_split_models_files_are_held_to_the_limits_together() {
    // Each of `count` files has that many tensors, and a list of that many bytes.
    let join = |count: u32, files: &[(u32, usize)]| {
        let mut shards = Shards::default();
        let mut push = |(number, &(tensors, list_bytes)): (u32, &(u32, usize))| {
            let mut metadata = Metadata::default();
            metadata.insert("split.no", number);
            metadata.insert("split.count", count);
            metadata.insert("list", vec![0u64; list_bytes / 8]);
            let empty = |at| tensor(&format!("{number}.{at}"), &[0], TensorType::F32);
            let tensors: Vec<_> = (0..tensors).map(empty).collect();
            let bytes = Writer::new(Vec::new(), &metadata, &tensors)?.finish()?;
            let size = bytes.len() as u64;
            shards.push(Header::parse(&bytes, size)?, size, count as usize)
        };
        (0..).zip(files).try_for_each(&mut push).map_err(|refusal| refusal.to_string())
    };
    join(4096, &[(65_535, 1 << 25), (1, 1 << 24)]).unwrap();
    for (count, files, refusal) in [
        (4097, &[(0, 0)][..], "number of shards is 4097,"),
        (3, &[(65_535, 0), (1, 0), (1, 0)], "number of tensors is 65537,"),
        (2, &[(0, 1 << 25); 2], "the header's size"),
    ] {
        assert!(join(count, files).unwrap_err().contains(refusal), "{refusal}");
    }
}

#[test]
fn text_that_is_not_utf8_is_mended_up_to_a_limit() {
    let read = |len: usize| {
        let mut metadata = Metadata::default();
        metadata.insert("list", Strings::from_iter(["~".to_owned(), "a".repeat(len - 2) + "~"]));
        let mut bytes = Writer::new(Vec::new(), &metadata, &[]).unwrap().finish().unwrap();
        bytes.iter_mut().filter(|byte| **byte == b'~').for_each(|byte| *byte = 0xFF);
        Header::parse(&bytes, bytes.len() as u64).map(|header| header.metadata)
    };
    let mended = read(1 << 22).unwrap();
    assert_eq!(mended.require::<&Strings>("list").unwrap().get(0), Some("\u{FFFD}"));
    assert!(read((1 << 22) + 1).unwrap_err().to_string().contains("not UTF-8 is 4194305,"));
}

#[test]
fn long_text_is_not_taken_for_a_name() {
    let mut metadata = Metadata::default();
    metadata.insert("long", "a".repeat(1025).as_str());
    assert!(metadata.get::<&str>("long").unwrap_err().to_string().contains("at most 1,024 bytes"));
    assert_eq!(metadata.require::<LongText>("long").unwrap().0.len(), 1025);
}

#[test]
fn each_fault_is_named() {
    let faults = [
        ("GGUF", 0, 3 << 24, "big-endian"),
        ("GGUF", 0, 1, "version 1"),
        ("scores", 4, 9, "nesting of metadata lists"),
        ("scores", 4, 13, "unknown kind 13"),
        ("odd", 4, 33, "can't be Q8_0 with shape [33, 3]"),
        ("even", 16, 64, r#""even" overlaps tensor "odd""#),
        ("even", 16, 132, "does not start on a multiple of 32 bytes"),
        ("even", 16, u64::MAX - 31, "past the end of any file"),
    ];
    for (landmark, at, value, cause) in faults {
        let refusal = refusal(landmark, at, value);
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert!(TensorInfo::new("huge".into(), vec![1 << 30; 4], TensorType::F32).is_err());
}

#[test]
fn the_writer_refuses_too_much_and_too_little() {
    let writer = || {
        Writer::new(Vec::new(), &Metadata::default(), &[tensor("t", &[2], TensorType::F32)])
            .unwrap()
    };
    assert!(writer().write(&[0; 9]).is_err());
    assert!(writer().finish().is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_file_never_panics_or_points_outside_itself(damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4)) {
        let mut bytes = file();
        for (at, byte) in damage {
            *at.get_mut(&mut bytes) = byte;
        }
        for tensor in Header::parse(&bytes, bytes.len() as u64).iter().flat_map(Header::tensors) {
            prop_assert!(tensor.offset + tensor.bytes <= bytes.len() as u64);
        }
    }

    #[test]
    fn quantising_moves_no_value_by_more_than_its_step(values in prop::array::uniform32(-9f32..9.0)) {
        let extreme = values.iter().fold(0f32, |most, value| most.max(value.abs()));
        // Q4_0's range is lopsided, so its short end is off by a whole step.
        for (ty, share) in [(TensorType::F16, 1.0 / 2048.0), (TensorType::Q8_0, 0.6 / 127.0), (TensorType::Q4_0, 1.01 / 8.0)] {
            let (mut bytes, mut back) = (Vec::new(), [0.0; 32]);
            ty.quantize(&values, &mut bytes).unwrap();
            ty.dequantize(&bytes, &mut back);
            prop_assert!(values.iter().zip(back).all(|(value, back)| (value - back).abs() <= share * extreme), "{ty}");
        }
    }
}
