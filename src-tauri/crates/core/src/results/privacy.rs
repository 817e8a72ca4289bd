//! Keeps folders, user names and tokens out of a record. It is done before a record is
//! stored, so that no export can leak them.

use std::path::Path;
use std::sync::LazyLock;

use regex_automata::meta::Regex;

use super::Run;
use crate::library::{Catalogue, HubSettings};

/// What is cut from a message, and the text put in its place.
const PATTERNS: [(&str, &str); 4] = [
    (r"hf_[A-Za-z0-9]{16,}", "[token]"),
    // An address can hold a password, a signed query or a private mirror's name.
    (r#"https?://[^\s"'`)]*[^\s"'`).,:;]"#, "[address]"),
    // Folders may have spaces in their names, so a path runs to its last separator in the clause.
    (r#"(?:\\\\\?\\)?(?:(?-u:\b)[A-Za-z]:[\\/]|\\\\)(?:[^\\/:\n"]*[\\/])*"#, ""),
    (r#"(?-u:\B)(?:~|\.\.?)?/(?:[^\s/:"][^/:\n"]*/)+"#, ""),
];

/// Accounts that name nobody, and are words that messages need.
const ANONYMOUS: [&str; 4] = ["root", "user", "admin", "mobile"];

/// What this process knows to be private, whatever it looks like, with the text put in its place.
static SECRETS: LazyLock<Vec<(String, &str)>> = LazyLock::new(|| {
    let token = HubSettings::from_env().token;
    let accounts = ["USER", "USERNAME", "LOGNAME"].map(|name| std::env::var(name).ok());
    let home = dirs::home_dir().and_then(|home| Some(home.file_name()?.to_str()?.to_owned()));
    let is_personal = |name: &String| {
        name.chars().count() > 1 && !ANONYMOUS.contains(&&*name.to_ascii_lowercase())
    };
    let names = accounts.into_iter().chain([home]).flatten().filter(is_personal);
    let token = token.map(|token| (token, "[token]"));
    token.into_iter().chain(names.map(|name| (name, "[user]"))).collect()
});

/// A path of any system, without its folder.
pub(super) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).find(|name| !name.is_empty()).unwrap_or_default()
}

/// An imported run has none of this device's secrets, so a word that spells one is left in it.
pub(super) fn scrub(run: &mut Run, imported: bool) {
    let secrets = if imported { &[][..] } else { &SECRETS };
    let scrubbed = |text: &str| without(text, secrets);
    let given = run.request.as_ref().map(|request| request.model.as_str());
    let path = given.filter(|given| file_name(given) == run.model.name);
    let name = Path::new(&run.model.name);
    let messages = (run.reason.iter_mut().chain(&mut run.log))
        .chain(run.skipped_depths.iter_mut().map(|skipped| &mut skipped.reason))
        .chain(run.agreement.iter_mut().filter_map(|agreement| agreement.fault.as_mut()))
        .chain(run.report.iter_mut().filter_map(|report| report.fallback.as_mut()));
    for message in messages {
        if let Some(path) = path {
            *message = message.replace(path, &name.to_string_lossy());
        }
        *message = scrubbed(message);
    }
    if Catalogue::get().model(&run.model.name).is_none() {
        run.model.name = scrubbed(&run.model.name);
    }
}

/// `text` without what is private to this process, nor any of `tokens`.
pub(crate) fn anonymous(text: &str, tokens: &[String]) -> String {
    let text = tokens.iter().fold(text.to_owned(), |text, token| text.replace(token, "[token]"));
    without(&text, &SECRETS)
}

fn without(text: &str, secrets: &[(String, &str)]) -> String {
    secrets.iter().fold(without_patterns(text), |text, (word, mark)| replace(&text, word, mark))
}

/// Replaces `word` in any case, unless it is part of a longer one.
fn replace(text: &str, word: &str, mark: &str) -> String {
    let (mut kept, mut end) = (String::new(), 0);
    for (start, _) in text.to_ascii_lowercase().match_indices(&word.to_ascii_lowercase()) {
        let (before, after) = (&text[..start], &text[start + word.len()..]);
        if !before.ends_with(char::is_alphabetic) && !after.starts_with(char::is_alphabetic) {
            kept += &text[end..start];
            kept += mark;
            end = start + word.len();
        }
    }
    kept + &text[end..]
}

fn without_patterns(message: &str) -> String {
    static PRIVATE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new_many(&PATTERNS.map(|(pattern, _)| pattern)).expect("the patterns are valid")
    });
    let (mut kept, mut end) = (String::new(), 0);
    for found in PRIVATE.find_iter(message) {
        kept += &message[end..found.start()];
        kept += PATTERNS[found.pattern().as_usize()].1;
        end = found.end();
    }
    kept + &message[end..]
}
