//! The examples at the end of each command's help.

use clap::Command;

const STARTER: &str = headroom_core::STARTER_MODEL;

/// Each command's first example is in the program's own help too, if it is one of these.
const FIRST_STEPS: [&str; 4] = ["device", "models", "study", "run"];

/// What follows `headroom`, with the starter model's name in place of STARTER, and what it does.
const EXAMPLES: &[(&str, &str)] = &[
    ("study", "Measure the starter model, in about a minute"),
    ("study --standard --plan", "See what the standard study would download and run"),
    ("study a.gguf b.gguf -d 0 --cpu-too", "Compare two files, on the GPU and on the CPU"),
    ("results", "List every run"),
    ("results export --format csv -m llama > llama.csv", "Export some for a spreadsheet"),
    ("results import phone.json", "Add another device's export, or llama-bench's output"),
    ("results rm --all --status failed", "Delete the failed runs"),
    ("run -m STARTER -p \"Why is the sky blue?\"", "Ask the starter model"),
    ("run -m model.gguf --raw -p \"Once upon\" -n 64 --temp 0", "Continue a text"),
    ("chat -m STARTER --system \"Answer briefly.\"", "Talk, until /exit"),
    ("batch -m model.gguf prompts.txt -n 128 > replies.jsonl", "Reply to each line"),
    ("bench -m model.gguf -p 512 -n 128 -d 0,2048 --check", "Time two depths, and check them"),
    ("bench -m model.gguf -p 0 -npl 1,8,32 -o csv", "Time decode for many sequences"),
    ("device", "Show this device and its budgets"),
    ("device --as iphone:6", "Show the budgets of an iPhone with 6 GB"),
    ("device --use cpu", "Run models on the CPU from now on"),
    ("fit unsloth/Qwen3-0.6B-GGUF:Q4_K_M -c 8192", "Judge a model before downloading it"),
    ("fit model.gguf --as android:8", "Judge a file for a phone"),
    ("models", "See which models fit, and which to start with"),
    ("models --as ipad --json", "The same for an iPad, as JSON"),
    ("logits -m model.gguf --ids ids.txt --out logits.f32 -ub 1", "Through the decode kernels"),
    ("pull STARTER", "Download the starter model, and convert it"),
    ("import model.gguf", "Copy a file into the library"),
    ("import --other-apps", "Use the models that other apps have downloaded"),
    ("rm local:model", "Remove an imported model"),
    ("tokenize -m model.gguf -f text.txt", "Print the ids of a text"),
    (
        "completions bash > ~/.local/share/bash-completion/completions/headroom",
        "For Bash, once that folder exists",
    ),
    ("completions fish > ~/.config/fish/completions/headroom.fish", "For fish"),
];

pub fn add_to(cli: Command) -> Command {
    let first_steps = FIRST_STEPS.into_iter().filter_map(|command| of(command).next());
    cli.after_help(section(first_steps)).mut_subcommands(|command| {
        let own = command.get_after_help().map(|note| format!("{note}\n\n"));
        let examples = section(of(command.get_name()));
        command.after_help(own.unwrap_or_default() + &examples)
    })
}

fn of(command: &str) -> impl Iterator<Item = &'static (&'static str, &'static str)> {
    EXAMPLES.iter().filter(move |(line, _)| line.split(' ').next() == Some(command))
}

fn section(examples: impl Iterator<Item = &'static (&'static str, &'static str)>) -> String {
    examples.fold("Examples:".to_owned(), |text, (line, purpose)| {
        format!("{text}\n  # {purpose}\n  headroom {}", line.replace("STARTER", STARTER))
    })
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::Cli;

    #[test]
    fn every_command_has_an_example_and_every_example_parses() {
        for command in Cli::command().get_subcommands() {
            assert!(of(command.get_name()).next().is_some(), "{}", command.get_name());
        }
        let help = add_to(Cli::command()).find_subcommand_mut("bench").unwrap().render_help();
        assert!(help.to_string().contains("FIRST-LAST*FACTOR.\n\nExamples:"), "{help}");
        for (line, _) in EXAMPLES {
            let typed = format!("headroom {}", line.split(" > ").next().unwrap());
            let pieces = typed.split('"').enumerate().flat_map(|(index, piece)| match index % 2 {
                0 => piece.split_whitespace().collect(),
                _ => vec![piece],
            });
            let parsed = crate::parse(pieces.map(Into::into).collect());
            assert!(parsed.is_ok(), "{line}: {}", parsed.err().unwrap());
        }
    }
}
