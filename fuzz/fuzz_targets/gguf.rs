//! Any bytes as a GGUF file. What opens must hold all of its tensors.
#![no_main]

use headroom_gguf::Gguf;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(file) = Gguf::from_bytes(bytes) else { return };
    let header = file.header();
    _ = (header.check_is_model(), header.check_types(), header.shard());
    for tensor in header.tensors() {
        let data = file.data(tensor);
        assert_eq!(data.len(), tensor.ty.bytes_for(tensor.weights() as usize));
        tensor.ty.dequantize(data, &mut vec![0.0; tensor.weights() as usize]);
    }
});
