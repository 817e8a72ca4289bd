//! Reads a list of prompts: one a line, JSON or JSONL, or a spreadsheet's table.

use std::fmt::Display;
use std::path::Path;

use serde_json::Value;
use serde_json::value::RawValue;

use super::{Prompt, table};
use crate::{Error, Result};

pub const MAX_LIST_BYTES: usize = 64 << 20;
const MAX_PROMPTS: usize = 1_000_000;

/// `name` is the file's, whose extension tells a table without a header from plain lines.
pub fn read_prompts(name: &Path, bytes: &[u8]) -> Result<Vec<Prompt>> {
    if bytes.len() > MAX_LIST_BYTES {
        return Err(Error::invalid(format!(
            "the list is over {} MiB. Split it",
            MAX_LIST_BYTES >> 20
        )));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed || text.contains('\0') {
        return Err(Error::invalid("this is not UTF-8 text. Save the list as UTF-8"));
    }
    let text = unfenced(text.replace("\r\n", "\n").replace('\r', "\n"));
    if text.lines().filter(|line| !line.is_empty()).count() > MAX_PROMPTS {
        return Err(Error::invalid(format!("the list has over {MAX_PROMPTS} lines. Split it")));
    }
    let extension = name.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let prompts = match &*extension {
        "json" | "jsonl" | "ndjson" => json(&text)?,
        "csv" | "tsv" => table::read(&text)?,
        _ if opens_as_json(&text) => json(&text)?,
        _ if table::opens_with_header(&text) => table::read(&text)?,
        _ => lines(&text),
    };
    if prompts.is_empty() {
        return Err(Error::invalid("there are no prompts. Give one a line"));
    }
    Ok(prompts)
}

/// Without a Markdown fence around the whole, as a list has that was copied from a chat. Lines keep
/// their numbers.
fn unfenced(text: String) -> String {
    let inside = || {
        let (above, rest) = text.split_once("```")?;
        let inside = rest[rest.find('\n')?..].trim_end().strip_suffix("\n```")?;
        above.trim().is_empty().then(|| format!("{above}{inside}"))
    };
    inside().unwrap_or(text)
}

fn lines(text: &str) -> Vec<Prompt> {
    let is_empty_row = |line: &str| line.chars().all(|c| c.is_whitespace() || ",;".contains(c));
    let filled = (1..).zip(text.lines()).filter(|(_, text)| !is_empty_row(text));
    filled.map(|(line, text)| Prompt { line, text: text.trim_end().into(), id: None }).collect()
}

fn opens_as_json(text: &str) -> bool {
    let first = text.trim_start().strip_prefix('{');
    first.is_some_and(|rest| rest.trim_start().starts_with('"'))
        || serde_json::from_str::<Vec<&RawValue>>(text).is_ok()
}

fn json(text: &str) -> Result<Vec<Prompt>> {
    let fault = |line, cause: &dyn Display| {
        Error::invalid(format!("line {line}: {cause}. Give one {{\"prompt\": \"…\"}} a line"))
    };
    let items: Vec<&RawValue> = serde_json::from_str(text)
        .or_else(|_| serde_json::Deserializer::from_str(text).into_iter().collect())
        .map_err(|error| fault(error.line() as u32, &error))?;
    if items.len() > MAX_PROMPTS {
        return Err(Error::invalid(format!("the list has over {MAX_PROMPTS} prompts. Split it")));
    }
    let (mut line, mut counted) = (1, 0);
    let prompt = |item: &RawValue| {
        let start = item.get().as_ptr().addr() - text.as_ptr().addr();
        line += text[counted..start].matches('\n').count() as u32;
        counted = start;
        let value: Value = serde_json::from_str(item.get()).map_err(|error| fault(line, &error))?;
        let text = value.get("prompt").unwrap_or(&value).as_str();
        let text = text.filter(|text| !text.is_empty());
        let text = text.ok_or_else(|| fault(line, &"there is no \"prompt\" that holds text"))?;
        Ok(Prompt { line, text: text.into(), id: value.get("id").cloned() })
    };
    items.into_iter().map(prompt).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXTS: [&str; 3] = ["Hi, you", "Say \"é\"; stop", "Why?"];

    fn read(name: &str, list: impl AsRef<[u8]>) -> Result<Vec<Prompt>> {
        read_prompts(Path::new(name), list.as_ref())
    }

    #[test]
    fn a_list_reads_the_same_however_it_was_saved() {
        let lists = [
            ("a.txt", "Hi, you\nSay \"é\"; stop\nWhy?"),
            ("a.txt", "Hi, you\t\t\n;;\nSay \"é\"; stop \nWhy?\n"),
            ("-", "{\"prompt\":\"Hi, you\"}\n\"Say \\\"é\\\"; stop\"\n{\n\"prompt\":\"Why?\"}\n"),
            ("a.csv", "\"Hi, you\"\n\"Say \"\"é\"\"; stop\"\nWhy?\n"),
            ("a.json", "[\"Hi, you\",\n{\"prompt\":\"Say \\\"é\\\"; stop\"},\n\"Why?\"]"),
            ("a.CSV", "Hi, you\n\"Say \"\"é\"\"; stop\"\nWhy?\n"),
            ("a.csv", "\"Hi, you\",,\n,,\n\"Say \"\"é\"\"; stop\",,\nWhy?,,\n"),
            ("a.csv", "sep=;\n;Hi, you\n;\"Say \"\"é\"\"; stop\"\n;Why?\n"),
            ("a.csv", "My list;\nid;Prompt\n1;Hi, you\n2;\"Say \"\"é\"\"; stop\"\n3; Why?\n"),
            ("a.csv", "prompt\nHi, you\n\"Say \"\"é\"\"; stop\"\nWhy?\n"),
            ("-", "prompt\tnote\nHi, you\tx\nSay \"é\"; stop\nWhy?\t\n"),
        ];
        for (name, list) in lists {
            let utf16 =
                format!("\u{feff}{list}").encode_utf16().flat_map(u16::to_le_bytes).collect();
            let saved = [
                list.to_owned(),
                format!("\u{feff}{}", list.replace('\n', "\r\n")),
                list.replace('\n', "\r"),
                format!("\n{}", list.replace('\n', "\n \n\n")),
                format!("```text\n{list}\n```\n"),
            ];
            for bytes in saved.map(String::into_bytes).into_iter().chain([utf16]) {
                let texts = read(name, &bytes).map(|all| all.into_iter().map(|p| p.text).collect());
                let shown = String::from_utf8_lossy(&bytes);
                assert_eq!(texts, Ok(TEXTS.map(String::from).to_vec()), "{shown:?}");
            }
        }
    }

    #[test]
    fn prompts_keep_their_lines_and_ids() {
        let places = |name, list| {
            let prompts = read(name, list).unwrap().into_iter();
            prompts.map(|prompt| (prompt.line, prompt.id)).collect::<Vec<_>>()
        };
        assert_eq!(places("a", "\na\n\nb"), [(2, None), (4, None)]);
        assert_eq!(places("a", "\n```\na\n```"), [(3, None)]);
        let jsonl = "\n{\"id\":7,\"prompt\":\"a\"}\n\n\"b\"";
        assert_eq!(places("a", jsonl), [(2, Some(7.into())), (4, None)]);
        let table = "ID,prompt\n\nx,\"a\nb\"\ny,c";
        assert_eq!(places("a", table), [(3, Some("x".into())), (5, Some("y".into()))]);
    }

    #[test]
    fn a_list_that_is_broken_or_ambiguous_is_refused_with_the_cause() {
        let lists: [(_, &[u8], _); 9] = [
            ("a.txt", b" \n\n", "no prompts"),
            ("a.txt", b"caf\xe9", "UTF-8"),
            ("a.txt", b"{\"prompt\":\"a\"}\n{\"prompt\":\"b", "line 2"),
            ("a.jsonl", b"\"a\"\n{\"text\":\"b\"}", "line 2: there is no \"prompt\""),
            ("a.txt", b"[\"a\",\n[\"b\"]]", "line 2: there is no \"prompt\""),
            ("a.csv", b"1,a\n2,b", "header"),
            ("a.csv", b"prompt\na\n\"b\nc", "line 3: a quote"),
            ("a.csv", b"id,prompt\n1,a\n2,b, c", "line 3: there are more cells"),
            ("a.csv", b"id,prompt\n1,a\n2,", "line 3: the prompt is empty"),
        ];
        for (name, list, cause) in lists {
            let error = read(name, list).unwrap_err();
            assert!(error.message.contains(cause), "{cause}: {error}");
        }
    }
}
