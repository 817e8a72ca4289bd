mod describe;

use headroom_core::results::{Run, RunStatus};
use headroom_core::{Probe, Selection, StudyOptions, StudyPhase, StudyResult};

use crate::Result;
use crate::args::TargetArgs;
use crate::context::Context;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("queue").args(["quick", "standard", "all", "models", "resume"]))]
pub struct Args {
    /// Study the starter model, which is downloaded the first time (the default)
    #[arg(long)]
    quick: bool,
    /// Study Llama-3.2-1B in four types, and each other model of the catalogue in one
    #[arg(long)]
    standard: bool,
    /// Study every variant in the catalogue and the library that fits
    #[arg(long)]
    all: bool,
    /// Study these: each a path, or owner/repo[:QUANT]
    #[arg(value_name = "MODEL")]
    models: Vec<String>,
    /// Go on with the newest study that was cancelled or killed, with the options that it had
    #[arg(long, conflicts_with_all = [
        "n_prompt", "n_gen", "n_depth", "repetitions", "cpu_too", "plan", "device", "limits",
    ])]
    resume: bool,
    /// Run each model on the CPU after the GPU, and say which to use
    #[arg(long)]
    cpu_too: bool,
    /// Print the queue, what is left out, the download and the expected time, and run nothing
    #[arg(long)]
    plan: bool,
    /// Plan by the driver's and the OS's figures without confirming them, and measure no speed
    #[arg(long)]
    no_probe: bool,
    /// Prompt tokens of the prefill test [default: 512]
    #[arg(short = 'p', long, value_name = "N")]
    n_prompt: Option<u32>,
    /// Tokens of the decode test [default: 128]
    #[arg(short = 'n', long, value_name = "N")]
    n_gen: Option<u32>,
    /// Depths to test at, split by commas [default: 0,2048; a quick study skips 2048 on a slow device]
    #[arg(short = 'd', long, value_name = "LIST", value_delimiter = ',')]
    n_depth: Option<Vec<u32>>,
    /// Timed runs of each test [default: 5, or as few as 2 in a quick study]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    repetitions: Option<u32>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: TargetArgs,
}

impl Args {
    fn selection(&self) -> Selection {
        match self {
            Self { standard: true, .. } => Selection::Standard,
            Self { all: true, .. } => Selection::AllThatFit,
            Self { models, .. } if models.is_empty() => Selection::Quick,
            Self { models, .. } => Selection::Picked(models.clone()),
        }
    }

    fn options(&self) -> StudyOptions {
        StudyOptions {
            target: self.target.target(),
            prompt_tokens: self.n_prompt,
            generated_tokens: self.n_gen,
            depths: self.n_depth.clone(),
            repetitions: self.repetitions,
            cpu_too: self.cpu_too,
        }
    }
}

pub async fn run(args: Args, context: &Context) -> Result {
    let Context { headroom, monitor, bar, .. } = context;
    bar.log_every_stage();
    // The places in the queue whose latest run failed.
    let mut failures = std::collections::BTreeSet::new();
    let mut printed = Ok(());
    let on_run = |run: &Run, outcome: headroom_core::Result<StudyResult>| {
        failures.remove(&run.place);
        if run.status == RunStatus::Failed {
            bar.note(&describe::line(run));
            failures.insert(run.place);
        }
        if let Ok(result) = outcome {
            bar.note_fallback(&result.report);
            // The run is saved, so the study outlasts a reader that has left.
            if !args.json && printed.is_ok() {
                printed = context.print(&(describe::result(&result) + "\n"));
            }
        }
    };
    let studied = if args.resume {
        headroom.resume_study(monitor, on_run).await
    } else {
        let probe = if args.no_probe { Probe::Never } else { Probe::Once };
        let plan = headroom.plan_study(args.selection(), args.options(), probe, monitor).await?;
        match (args.plan, args.json) {
            (true, true) => return context.print(&serde_json::to_string_pretty(&plan)?),
            (true, false) => return context.print(&describe::plan(&plan)),
            (false, _) => bar.note(&describe::plan(&plan)),
        }
        if plan.queue.is_empty() {
            return Err("no model of this study can run here. Try --quick, or name a model".into());
        }
        if headroom.study_state().await?.is_some_and(|state| state.phase == StudyPhase::Stopped) {
            bar.note("An earlier study is unfinished. `headroom study --resume` goes on with it.");
        }
        headroom.study(&plan, monitor, on_run).await
    };
    if monitor.check().is_err() {
        bar.note("`headroom study --resume` goes on from here.");
    }
    let studied = studied?;
    if args.json {
        context.print(&serde_json::to_string_pretty(&studied)?)?;
    } else if studied.runs.len() > 1 || args.resume {
        context.print(&describe::summary(&studied))?;
    }
    match failures.len() {
        0 => printed,
        1 => Err("a run failed, for the reason above".into()),
        count => Err(format!("{count} runs failed, for the reasons above").into()),
    }
}
