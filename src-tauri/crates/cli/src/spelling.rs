//! Lets clap read flags as llama.cpp spells them.

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{Arg, ArgMatches, Command};

/// The commands that take llama.cpp's flags of one dash and several letters, such as `-ub`.
const LLAMA_STYLE: [&str; 6] = ["batch", "bench", "chat", "fit", "logits", "run"];
/// Their values may look like flags.
const TEXT_FLAGS: [&str; 4] = ["-p", "--prompt", "-sys", "--system"];

/// clap would read `-mg` as `-m g`, so such a flag becomes the long alias of that name or is refused.
pub fn parse(cli: Command, mut words: Vec<OsString>) -> clap::error::Result<ArgMatches> {
    // Where llama.cpp takes -1, the refusal should name the flag.
    let signed = |arg: Arg| {
        let takes_values = arg.get_action().takes_values();
        arg.allow_negative_numbers(takes_values)
    };
    let mut cli = cli.mut_subcommands(|command| command.mut_args(signed));
    cli.build();
    let first = words.iter().skip(1).find(|word| cli.find_subcommand(word).is_some());
    let name = first.and_then(|word| LLAMA_STYLE.into_iter().find(|name| word == name));
    if let Some(command) = name.and_then(|name| cli.find_subcommand_mut(name)) {
        let mut is_text = false;
        for word in words.iter_mut().skip_while(|word| name.is_none_or(|name| *word != name)) {
            let Some(flag) = word.to_str().filter(|_| !std::mem::take(&mut is_text)) else {
                continue;
            };
            if flag == "--" {
                break;
            }
            is_text = TEXT_FLAGS.contains(&flag);
            let respelled = in_claps_spelling(flag, command);
            *word =
                respelled.map_err(|fault| command.error(ErrorKind::UnknownArgument, fault))?.into();
        }
    }
    cli.try_get_matches_from(words)
}

/// Leaves a word that is no flag as it is. llama.cpp reads `--n_gen` as `--n-gen`.
fn in_claps_spelling(word: &str, command: &Command) -> Result<String, String> {
    let name = word.trim_start_matches('-').replace('_', "-");
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'-');
    if !word.starts_with('-') || !is_name {
        return Ok(word.into());
    }
    let spelling = |arg: &Arg| {
        let is_short = arg.get_short().is_some_and(|short| word == format!("-{short}"));
        let mut longs = arg.get_all_aliases().into_iter().flatten().chain(arg.get_long());
        if is_short {
            Some(word.into())
        } else {
            longs.any(|long| long == name).then(|| format!("--{name}"))
        }
    };
    command.get_arguments().find_map(spelling).ok_or_else(|| format!("{word} is not supported"))
}
