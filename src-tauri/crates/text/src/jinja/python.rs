//! Makes MiniJinja behave as Python's Jinja does when transformers sets it up.

use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Kwargs, from_args};
use minijinja::{Environment, Error, ErrorKind, State, Value};
use minijinja_contrib::pycompat;
use regex_automata::meta::Regex;

use super::invalid;

/// Of an argument that multiplies a function's work: an indent, a date's format, what to strip.
const MAX_ARGUMENT: usize = 64;

/// What a template passed to `raise_exception`.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Raised(pub String);

pub(super) fn syntax() -> Result<SyntaxConfig, Error> {
    SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()
}

pub(super) fn environment() -> Result<Environment<'static>, Error> {
    let mut environment = Environment::new();
    environment.set_syntax(syntax()?);
    environment.set_debug(false);
    environment.set_unknown_method_callback(method);
    environment.add_function("raise_exception", raise_exception);
    environment.add_function("strftime_now", strftime_now);
    environment.add_filter("tojson", tojson);
    environment
        .add_filter("trim", |text: String, letters: Option<&str>| strip(&text, "strip", letters));
    environment.add_test("iterable", |value: &Value| !value.is_none() && value.try_iter().is_ok());
    // One call of these can outgrow any budget, and no known chat template makes one.
    environment.remove_global("debug");
    ["batch", "chain", "format", "slice", "zip"]
        .iter()
        .for_each(|name| environment.remove_filter(name));
    Ok(environment)
}

/// Jinja reads every kind of line ending as "\n", and `{% generation %}`, which marks the
/// assistant's text for training, renders what it encloses.
pub(super) fn translate(source: &str) -> String {
    static TAGS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\{%[-+]?\s*(end)?generation\s*[-+]?%\}").expect("the pattern is a constant")
    });
    let source = source.replace("\r\n", "\n").replace('\r', "\n");
    let (mut rewritten, mut start) = (String::new(), 0);
    for tag in TAGS.find_iter(&source) {
        rewritten += &source[start..tag.start()];
        rewritten += &source[tag.range()].replace("generation", "with");
        start = tag.end();
    }
    rewritten + &source[start..]
}

fn method(state: &mut State, value: &Value, name: &str, args: &[Value]) -> Result<Value, Error> {
    match (value.as_str(), name) {
        (Some(text), "strip" | "lstrip" | "rstrip") => {
            let (letters,) = from_args(args)?;
            return strip(text, name, letters);
        }
        (Some(pattern), "format") => {
            check_argument(pattern.matches('{').count(), "fields to format")?;
            if pattern
                .split('{')
                .skip(1)
                .any(|field| field.split('}').next().is_some_and(|inside| inside.contains(':')))
            {
                return Err(invalid("format() can't pad or round"));
            }
        }
        _ => {}
    }
    pycompat::unknown_method_callback(state, value, name, args)
}

fn check_argument(size: usize, what: &str) -> Result<(), Error> {
    if size > MAX_ARGUMENT { Err(invalid(format!("over {MAX_ARGUMENT} {what}"))) } else { Ok(()) }
}

fn strip(text: &str, sides: &str, letters: Option<&str>) -> Result<Value, Error> {
    check_argument(letters.map_or(0, |letters| letters.chars().count()), "characters to strip")?;
    let unwanted = |letter: char| match letters {
        Some(letters) => letters.contains(letter),
        // Python counts the four ASCII separators as white space.
        None => letter.is_whitespace() || ('\x1C'..='\x1F').contains(&letter),
    };
    Ok(Value::from(match sides {
        "lstrip" => text.trim_start_matches(unwanted),
        "rstrip" => text.trim_end_matches(unwanted),
        _ => text.trim_matches(unwanted),
    }))
}

fn raise_exception(reason: String) -> Result<Value, Error> {
    Err(Error::from(ErrorKind::InvalidOperation).with_source(Raised(reason)))
}

fn strftime_now(format: &str) -> Result<String, Error> {
    check_argument(format.matches('%').count(), "fields in a date")?;
    jiff::fmt::strtime::format(format, &jiff::ZonedDateTime::now())
        .map_err(|error| invalid(error.to_string()))
}

/// Jinja's own `tojson` escapes for HTML; the one that transformers installs does not.
fn tojson(value: &Value, options: Kwargs) -> Result<String, Error> {
    if options.get::<Option<bool>>("ensure_ascii")? == Some(true) {
        return Err(invalid("tojson can't ensure ASCII"));
    }
    check_argument(options.get::<Option<usize>>("indent")?.unwrap_or(0), "spaces to indent by")?;
    let json = minijinja::filters::tojson(value, None, options)?.to_string();
    let unescape = |run: &str| {
        [(r"\u003c", "<"), (r"\u003e", ">"), (r"\u0026", "&"), (r"\u0027", "'")]
            .iter()
            .fold(run.to_owned(), |run, (escape, letter)| run.replace(escape, letter))
    };
    Ok(json.split(r"\\").map(unescape).collect::<Vec<_>>().join(r"\\"))
}
