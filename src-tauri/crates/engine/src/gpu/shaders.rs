//! Fills in the shader templates.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, Value};
use serde::Serialize;

use crate::plan::kernel::Kernel;

macro_rules! embedded {
    ($($name:literal),*) => {
        [$((concat!($name, ".wgsl"), include_str!(concat!("../../../../../shaders/", $name, ".wgsl")))),*]
    };
}

#[rustfmt::skip]
pub(super) const TEMPLATES: &[(&str, &str)] = &embedded!(
    "attend", "combine", "convolve", "embed", "finish", "flash", "join", "matmul", "matvec", "norm", "penalize", "pick", "read",
    "scan", "shortlist", "squash", "stage", "survey", "tally", "turn", "lib/cache", "lib/common", "lib/draw", "lib/emit", "lib/fragments",
    "lib/logits", "lib/lookup", "lib/matmul_fragments", "lib/matmul_scalar", "lib/product", "lib/projected", "lib/runs", "lib/segments",
    "lib/slice", "lib/team", "lib/tiles", "lib/turn", "lib/weights"
);

static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| {
    let mut environment = Environment::new();
    let syntax =
        SyntaxConfig::builder().line_statement_prefix("#").keep_trailing_newline(true).build();
    environment.set_syntax(syntax.expect("a valid syntax"));
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.add_function("doublings", |from: u32, below: u32| -> Vec<u32> {
        std::iter::successors(Some(from), |value| Some(value * 2))
            .take_while(|&value| value < below)
            .collect()
    });
    for (name, source) in TEMPLATES {
        environment.add_template(name, source).unwrap_or_else(|error| panic!("{error:#}"));
    }
    environment
});

#[derive(Serialize)]
struct Context<'a> {
    #[serde(flatten)]
    kernel: &'a Kernel,
    bind: BTreeMap<&'static str, String>,
}

/// A kernel's WGSL. Panics on a fault in a template, which the tests render in every variant.
pub fn source(kernel: &Kernel) -> String {
    let slots = kernel.bindings.iter().enumerate();
    let bind = slots.map(|(slot, &name)| (name, format!("@group(0) @binding({slot})"))).collect();
    let context = Value::from(Serde(Context { kernel, bind }));
    let file = context.get_attr("file").unwrap_or_default();
    let rendered = ENVIRONMENT
        .get_template(&format!("{file}.wgsl"))
        .and_then(|template| template.render(context));
    rendered.unwrap_or_else(|error| panic!("{error:#}"))
}
