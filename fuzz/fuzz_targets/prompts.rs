//! Any bytes as a list of prompts, under each kind of name. No prompt that is read may be empty.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for name in ["list.txt", "list.csv", "list.jsonl"] {
        for prompt in headroom_core::read_prompts(name.as_ref(), bytes).unwrap_or_default() {
            assert!(!prompt.text.is_empty() && prompt.line as usize <= bytes.len());
        }
    }
});
