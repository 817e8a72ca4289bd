//! What the commands' arguments have in common.

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{Arg, Args, Command, CommandFactory, FromArgMatches, ValueEnum, value_parser};
use headroom_core::{Cache, CacheType, Device, FitOptions, Handset, Probe, Target, Viewpoint};

use crate::{Cli, examples};

/// The commands that take llama.cpp's flags of one dash and several letters, such as `-ub`.
const LLAMA_STYLE: [&str; 6] = ["batch", "bench", "chat", "fit", "logits", "run"];
/// Their values may look like flags.
const TEXT_FLAGS: [&str; 4] = ["-p", "--prompt", "-sys", "--system"];

/// clap would read `-mg` as `-m g`, so such a flag becomes the long alias of that name or is refused.
pub fn parse(mut words: Vec<OsString>) -> clap::error::Result<Cli> {
    let mut cli = examples::add_to(Cli::command());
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
    Cli::from_arg_matches(&cli.try_get_matches_from(words)?)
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

#[derive(Args)]
pub struct TargetArgs {
    /// cpu, gpu or gpuN; auto is the best real GPU, or else the CPU
    #[arg(long, default_value = "auto")]
    device: Device,
    #[command(flatten)]
    limits: LimitArgs,
}

impl TargetArgs {
    pub fn target(&self) -> Target {
        self.limits.target(self.device)
    }
}

#[derive(Args)]
pub struct LimitArgs {
    /// Hold the GPU to WebGPU's default limits, with no optional feature
    #[arg(long)]
    limits: Option<Limits>,
    #[arg(long, value_name = "BYTES", hide = true)]
    binding_limit: Option<u32>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Limits {
    Webgpu,
}

impl LimitArgs {
    pub fn target(&self, device: Device) -> Target {
        Target { device, webgpu_limits: self.limits.is_some(), binding_limit: self.binding_limit }
    }
}

#[derive(Args)]
pub struct ViewpointArgs {
    /// Plan for iphone, ipad or android, with an optional :RAM_GB
    #[arg(long = "as", value_name = "DEVICE", conflicts_with_all = ["device", "limits"])]
    pub handset: Option<Handset>,
    /// Take the driver's and the OS's figures without confirming them, and measure no speed
    #[arg(long)]
    no_probe: bool,
    #[command(flatten)]
    target: TargetArgs,
}

impl ViewpointArgs {
    pub fn viewpoint(&self) -> Viewpoint {
        let probe = if self.no_probe { Probe::Never } else { Probe::Once };
        Viewpoint { handset: self.handset, target: self.target.target(), probe }
    }
}

#[derive(Args)]
pub struct FitArgs {
    /// Room for the prompt and the reply, in tokens [default: 4096, halved until it fits]
    #[arg(short, long, value_name = "N", value_parser = value_parser!(u32).range(1..=1 << 20))]
    ctx_size: Option<u32>,
    /// [-ngl] Layers on the GPU [default: all, or as many as fit]
    #[arg(long, alias = "ngl", value_name = "N")]
    n_gpu_layers: Option<u32>,
    /// [-ctk] The type of cached keys: f16, q8_0 or q4_0
    #[arg(long, alias = "ctk", value_name = "TYPE", default_value = "f16")]
    cache_type_k: CacheType,
    /// [-ctv] The type of cached values
    #[arg(long, alias = "ctv", value_name = "TYPE", default_value = "f16")]
    cache_type_v: CacheType,
}

impl FitArgs {
    pub fn options(&self) -> FitOptions {
        FitOptions {
            context: self.ctx_size,
            gpu_layers: self.n_gpu_layers,
            cache: Cache { keys: self.cache_type_k, values: self.cache_type_v },
        }
    }
}
