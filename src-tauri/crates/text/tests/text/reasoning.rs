use headroom_text::{ChatTemplate, Message, Role};

use super::*;

const OPEN: u32 = FIRST_WORD;
const CLOSE: u32 = FIRST_WORD + 1;
const THOUGHT: u32 = FIRST_WORD + 2;

fn marked(open: &str, close: &str, kind: TokenKind) -> Metadata {
    let mut metadata = sentencepiece(&[open, close, "thought"]);
    let mut kinds = metadata.require::<&[i32]>("tokenizer.ggml.token_type").unwrap().to_vec();
    kinds[THINK as usize] = TokenKind::Unused as i32;
    kinds[OPEN as usize..=CLOSE as usize].fill(kind as i32);
    metadata.insert("tokenizer.ggml.token_type", kinds);
    metadata.insert("tokenizer.ggml.add_space_prefix", false);
    metadata.insert("tokenizer.chat_template", "{{ messages | map(attribute='content') | join }}");
    metadata
}

#[test]
fn every_familys_reasoning_reads_the_same() {
    for (open, close, kind, label) in [
        ("<think>", "</think>", TokenKind::UserDefined, &[][..]),
        ("<think>", "</think>", TokenKind::Control, &[]),
        ("[THINK]", "[/THINK]", TokenKind::Control, &[]),
        ("<|channel>", "<channel|>", TokenKind::UserDefined, &[THOUGHT]),
    ] {
        let tokenizer = Tokenizer::from_metadata(&marked(open, close, kind)).unwrap();
        let reply = [&[OPEN], label, &[THOUGHT, CLOSE], &bytes("Yes")].concat();
        assert_eq!(decode(&tokenizer, &reply), "<think>thought</think>Yes", "{open}");
    }
}

#[test]
fn a_reply_opens_the_reasoning_that_its_prompt_left_open() {
    let metadata = marked("<|channel>", "<channel|>", TokenKind::UserDefined);
    let tokenizer = Tokenizer::from_metadata(&metadata).unwrap();
    for (prompt, expected) in [
        ([vec![OPEN, THOUGHT], bytes("\n")], "<think>a"),
        ([bytes("assistant\n<think>"), bytes("\n")], "<think>a"),
        ([vec![OPEN, THOUGHT, CLOSE], bytes("\n")], "a"),
        ([bytes("What is <think>"), vec![TURN_END]], "a"),
    ] {
        assert_eq!(tokenizer.detokenizer_after(&prompt.concat()).push(bytes("a")[0]), expected);
    }
}

#[test]
fn respelt_reasoning_is_left_out_of_later_prompts() {
    let turns = [(Role::User, "<think>a"), (Role::Assistant, "<think>b</think>\nc")];
    let messages = turns.map(|(role, content)| Message::new(role, content));
    for (open, close, expected) in [
        ("<|channel>", "<channel|>", "<think>ac"),
        ("<think>", "</think>", "<think>a<think>b</think>\nc"),
    ] {
        let metadata = marked(open, close, TokenKind::UserDefined);
        let tokenizer = Tokenizer::from_metadata(&metadata).unwrap();
        let prompt = ChatTemplate::from_metadata(&metadata).unwrap().encode(&tokenizer, &messages);
        assert_eq!(decode(&tokenizer, &prompt.unwrap()), expected);
    }
}
