//! Times a megabyte of each awkward kind of text, and fails if one takes a second.
//!
//! cargo bench -p headroom-text -- MODEL.gguf...     (absolute paths; a vocabulary alone will do)

use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use headroom_gguf::Gguf;
use headroom_text::{EncodeOptions, Tokenizer};

const BYTES: usize = 1 << 20;

fn text(mut next: impl FnMut() -> char) -> String {
    let mut text = String::new();
    while text.len() < BYTES {
        text.push(next());
    }
    text
}

fn drawn_from(letters: &str) -> String {
    let letters: Vec<_> = letters.chars().collect();
    text(|| letters[fastrand::usize(..letters.len())])
}

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    fastrand::seed(1);
    let mut prose = include_str!("../../../../docs/architecture.md").chars().cycle();
    let texts = [
        ("prose", text(|| prose.next().unwrap_or(' '))),
        ("one word", drawn_from("etaoinshrdlu")),
        ("one letter", drawn_from("a")),
        ("spaces", drawn_from(" ")),
        ("white space", drawn_from("   \n\t")),
        ("digits", drawn_from("0123456789")),
        ("Chinese", text(|| fastrand::char('\u{4E00}'..'\u{9FA6}'))),
        ("any character", text(|| fastrand::char(' '..'\u{20000}'))),
    ];
    let mut slowest = 0f64;
    for path in std::env::args().skip(1).filter(|word| word != "--bench") {
        let (file, start) = (Gguf::open(Path::new(&path))?, Instant::now());
        let tokenizer = Tokenizer::from_metadata(&file.header().metadata)?;
        print!("{path}, in ms: reading {}", start.elapsed().as_millis());
        for (name, text) in &texts {
            let start = Instant::now();
            tokenizer.encode(text, EncodeOptions { add_bos: true, parse_special: true })?;
            slowest = slowest.max(start.elapsed().as_secs_f64());
            print!(", {name} {}", start.elapsed().as_millis());
        }
        println!();
    }
    Ok(if slowest < 1.0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
