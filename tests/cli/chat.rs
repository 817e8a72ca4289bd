use std::fs::File;
use std::io::{Read, Write};
use std::process::Stdio;

use headroom_engine::standin::StandIn;
use headroom_gguf::TensorType;

use crate::sandbox::{Sandbox, text_metadata};

const FLAGS: &str = "-m m.gguf --device cpu --ignore-eos --temp 2 --seed 1";

/// Standard output and standard error.
fn chat(sandbox: &Sandbox, flags: &str, input: &str, status: i32) -> (String, String) {
    sandbox.write("input", input);
    let mut command = sandbox.command(&format!("chat {FLAGS} {flags}"));
    let output = command.stdin(File::open(sandbox.path("input")).unwrap()).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "{err}");
    (out, err)
}

/// With a template that leaves the replies out, so that a test can spell each turn's prompt.
fn forgetful(architecture: &'static str) -> Sandbox {
    let mut metadata = text_metadata();
    let template =
        "{% for m in messages if m.role != 'assistant' %}Q:{{ m.content }}{% endfor %}A:";
    metadata.insert("tokenizer.chat_template", template);
    let sandbox = Sandbox::new();
    let model = StandIn::tiny(architecture, &[TensorType::Q8_0]).write(metadata).unwrap();
    sandbox.write("m.gguf", model);
    sandbox
}

fn afresh(sandbox: &Sandbox, flags: &str, prompts: &[&str]) -> String {
    let run = |prompt| sandbox.succeed(&format!("run {FLAGS} {flags} --raw -p {prompt}")).out;
    prompts.iter().map(run).collect()
}

#[test]
fn a_turn_reuses_the_cache_and_gives_what_a_fresh_run_gives() {
    let (sandbox, long) = (forgetful("llama"), "x".repeat(150));
    let input = format!("\u{feff}hi\r\n\r\n{long}\r\n/clear\r\na\\\r\nb\r\n/exit\r\nunheard");
    let (out, err) = chat(&sandbox, "-n 12 -sys be", &input, 0);
    let prompts = ["Q:beQ:hiA:", &format!("Q:beQ:hiQ:{long}A:"), "Q:beQ:a\nbA:"];
    assert_eq!(out, afresh(&sandbox, "-n 12", &prompts));
    for counts in ["11 tokens, 0 from", "163 tokens, 9 from", "12 tokens, 7 from"] {
        assert!(err.contains(counts), "{err}");
    }
}

#[test]
fn a_sliding_window_that_has_moved_on_is_filled_again() {
    let sandbox = forgetful("gemma3");
    let (out, err) = chat(&sandbox, "-n 600", "hi\nyo\n", 0);
    assert_eq!(out, afresh(&sandbox, "-n 600", &["Q:hiA:", "Q:hiQ:yoA:"]));
    assert!(err.contains("11 tokens, 0 from the cache"), "{err}");
}

#[test]
fn recurrent_state_goes_on_from_near_the_end_of_the_last_prompt() {
    let (sandbox, long) = (forgetful("qwen35"), "x".repeat(40));
    let (out, err) = chat(&sandbox, "-n 12", &format!("{long}\nyo\n"), 0);
    let prompts = [format!("Q:{long}A:"), format!("Q:{long}Q:yoA:")];
    assert_eq!(out, afresh(&sandbox, "-n 12", &prompts.each_ref().map(|prompt| &**prompt)));
    assert!(err.contains("49 tokens, 37 from the cache"), "{err}");
}

#[test]
fn a_full_context_forgets_the_oldest_turns_and_says_so() {
    let sandbox = forgetful("llama");
    let [a, b, c] = ["a", "b", "c"].map(|letter| letter.repeat(18));
    let input = format!("{a}\n{b}\n{c}\n{}\n", "d".repeat(64));
    let (out, err) = chat(&sandbox, "-c 64 -sys be", &input, 1);
    let prompts = [format!("Q:beQ:{a}A:"), format!("Q:beQ:{a}Q:{b}A:"), format!("Q:beQ:{c}A:")];
    assert_eq!(out, afresh(&sandbox, "-c 64", &prompts.each_ref().map(|prompt| &**prompt)));
    for words in
        ["64 is full. Go on", "forgot the oldest 2 ", "73 tokens, and the context holds 64"]
    {
        assert!(err.contains(words), "{err}");
    }
}

#[cfg(unix)]
#[test]
fn ctrl_c_stops_the_reply_and_not_the_chat() {
    let sandbox = forgetful("llama");
    let mut command = sandbox.command(&format!("chat {FLAGS} -c 32768"));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let (mut input, mut out) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let mut err = std::io::BufRead::lines(std::io::BufReader::new(child.stderr.take().unwrap()));
    let (send, text) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        while out.read(&mut [0; 4096]).unwrap() > 0 {
            _ = send.send(());
        }
    });
    err.next();
    for reused in [0, 5] {
        writeln!(input, "hi").unwrap();
        // More pieces than the reply before can have left unread.
        text.try_iter().count();
        text.iter().take(20).count();
        crate::sandbox::interrupt(&child);
        let line = err.next().unwrap().unwrap();
        assert!(line.contains(&format!(" {reused} from ")) && line.ends_with("stopped"), "{line}");
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}
