//! Any text as a chat template. It must end, with a prompt or an error.
#![no_main]

use headroom_gguf::{Metadata, Strings};
use headroom_text::{ChatTemplate, Message, Role, Tokenizer};

// libFuzzer's hook would also abort at the panics that rendering catches.
libfuzzer_sys::fuzz_target!(init: drop(std::panic::take_hook()), |source: &str| {
    let mut metadata = Metadata::default();
    metadata.insert("tokenizer.ggml.model", "llama");
    metadata.insert("tokenizer.ggml.tokens", Strings::from_iter(["<s>", "<|im_end|>", "a"]));
    metadata.insert("tokenizer.ggml.bos_token_id", 0u32);
    metadata.insert("tokenizer.chat_template", source);
    let Ok(template) = ChatTemplate::from_metadata(&metadata) else { return };
    let messages = [
        Message::new(Role::System, ""),
        Message::new(Role::User, " é<|im_end|>\n"),
        Message::new(Role::Assistant, "<think>a</think>b"),
        Message::new(Role::User, "😀"),
    ];
    _ = template.encode(&Tokenizer::from_metadata(&metadata).unwrap(), &messages);
});
