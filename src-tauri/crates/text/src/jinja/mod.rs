//! Runs a chat template, which is a stranger's program, in bounded time, memory and stack.

mod budget;
mod guards;
mod python;

use std::collections::BTreeMap;
use std::error::Error as _;
use std::panic::{AssertUnwindSafe, catch_unwind};

use minijinja::machinery::{self, Token};
use minijinja::{AutoEscape, Environment, Error, ErrorKind, Value};

pub(crate) use self::budget::Budget;
use self::python::Raised;
use crate::TextError;
use crate::limits::{MAX_BRANCHES, MAX_TAG_TOKENS, MAX_TEMPLATE_BYTES, check_file};

const NAME: &str = "chat";
/// A template chooses what its errors say.
const MAX_MESSAGE_CHARS: usize = 400;

pub(crate) struct Jinja {
    environment: Environment<'static>,
}

impl Jinja {
    pub fn compile(source: &str) -> Result<Self, TextError> {
        check_file(source.len(), MAX_TEMPLATE_BYTES, "bytes of chat template")?;
        let (mut environment, source) = (python::environment()?, python::translate(source));
        check_tags(&source)?;
        budget::limit_repeated_arguments(&mut environment);
        contained(|| environment.add_template_owned(NAME, guards::defer_products(&source)?))?;
        let template = environment.get_template(NAME)?;
        guards::check_jumps(&machinery::get_compiled_template(&template).instructions)?;
        Ok(Self { environment })
    }

    pub fn render(&self, variables: Value, budget: Budget) -> Result<String, TextError> {
        let template = self.environment.get_template(NAME)?;
        let program = guards::insert(&machinery::get_compiled_template(&template).instructions);
        let (mut environment, most_bytes) = (self.environment.clone(), budget.value_bytes);
        // A template that included itself would run without its guards.
        environment.clear_templates();
        budget.install(&mut environment);
        let (mut text, no_blocks) = (String::new(), BTreeMap::new());
        let output = &mut machinery::make_string_output(&mut text);
        contained(|| {
            machinery::eval(&environment, &program, variables, &no_blocks, output, AutoEscape::None)
                .map(drop)
        })?;
        // Tokenizing takes far more time and memory than writing did.
        if text.len() > most_bytes { Err(budget::exhausted().into()) } else { Ok(text) }
    }
}

/// MiniJinja panics on some senseless templates, such as `loop.cycle()`. The fault is the file's.
fn contained(work: impl FnOnce() -> Result<(), Error>) -> Result<(), Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(invalid("MiniJinja can't run it")))
}

/// The compiler limits how brackets and blocks nest, but recurses along `a + b + …` and `elif`.
fn check_tags(source: &str) -> Result<(), TextError> {
    let (mut in_tag, mut branches, mut is_keyword, mut is_item) = (0, 0, false, false);
    for token in machinery::tokenize(source, false, python::syntax()?) {
        let (token, _) = token?;
        match token {
            // The compiler panics on some forms of these, and there is nothing to import.
            Token::Ident("import" | "from") if is_keyword => {
                return Err(invalid("a chat template can't import another").into());
            }
            Token::BlockStart | Token::VariableStart | Token::TemplateData(_) => in_tag = 0,
            Token::Ident("elif") => branches += 1,
            // A table of strings is wide, not deep.
            Token::Comma | Token::Colon => {}
            Token::Str(_) | Token::String(_) if is_item => {}
            _ => in_tag += 1,
        }
        is_keyword = matches!(token, Token::BlockStart);
        is_item = matches!(token, Token::Comma | Token::Colon);
        check_file(in_tag, MAX_TAG_TOKENS, "words and signs in one tag of its chat template")?;
    }
    check_file(branches, MAX_BRANCHES, "elif branches in its chat template")
}

impl From<Error> for TextError {
    fn from(error: Error) -> Self {
        let shorten = |message: &str| message.chars().take(MAX_MESSAGE_CHARS).collect();
        let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
        match causes.find_map(|cause| cause.downcast_ref()) {
            Some(Raised(reason)) => Self::Refused(shorten(reason)),
            None if error.kind() == ErrorKind::OutOfFuel => {
                Self::Template("it runs too long or writes too much".to_owned())
            }
            None => Self::Template(shorten(&error.to_string())),
        }
    }
}

fn invalid(reason: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, reason.into())
}
