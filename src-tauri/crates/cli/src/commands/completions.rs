use clap::CommandFactory;
use clap_complete::Shell;

use crate::context::Context;
use crate::{Cli, Result};

#[derive(clap::Args)]
pub struct Args {
    shell: Shell,
}

pub fn run(Args { shell }: Args, context: &Context) -> Result {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "headroom", &mut script);
    context.print(String::from_utf8(script)?.trim_end())
}
