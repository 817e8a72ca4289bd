//! Keeps text from models, files and servers as text, wherever it is written.

use std::borrow::Cow;

/// `text` with each control character but the newline and the tab spelled out as JSON spells it,
/// so that it can't steer a terminal, and JSON keeps its meaning.
pub fn plain(text: &str) -> Cow<'_, str> {
    // Exports are long, and a search by bytes that never stops early is vectorised.
    let may_start_one = |byte| matches!(byte, ..b'\t' | 0x0b..b' ' | 0x7f | 0xc2);
    if !text.bytes().fold(false, |found, byte| found | may_start_one(byte)) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        match c.is_control() && !matches!(c, '\n' | '\t') {
            true => safe += &format!("\\u{:04x}", c as u32),
            false => safe.push(c),
        }
    }
    safe.into()
}

/// `text` on one line, with an apostrophe wherever a spreadsheet could start a formula. That is
/// after any separator too, since one that expects semicolons disregards this file's quotes.
pub fn cell(text: &str) -> String {
    let (mut safe, mut at_start) = (String::with_capacity(text.len()), true);
    for c in text.chars().map(on_one_line) {
        if at_start && matches!(c, '=' | '+' | '-' | '@' | '＝' | '＋' | '－' | '＠') {
            safe.push('\'');
        }
        at_start = matches!(c, ',' | ';') || (at_start && (c == '"' || c.is_whitespace()));
        safe.push(c);
    }
    safe
}

/// `text` on one line, with no markup.
pub(crate) fn markdown(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars().map(on_one_line) {
        if matches!(c, '\\' | '|' | '<' | '[' | '`' | '*' | '_' | '~' | '&' | '$') {
            safe.push('\\');
        }
        safe.push(c);
    }
    safe
}

fn on_one_line(c: char) -> char {
    if c.is_control() { ' ' } else { c }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_control_character_is_spelled_out_and_nothing_else() {
        assert_eq!(plain("é\t±\x1b[2J\u{9b}1m\r\n"), "é\t±\\u001b[2J\\u009b1m\\u000d\n");
        for c in ('\0'..'\u{100}').filter(|c| !"\n\t".contains(*c)) {
            assert_eq!(plain(&c.to_string()).len() == 6, c.is_control(), "{c:?}");
        }
    }
}
