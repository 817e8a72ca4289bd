//! What the commands' arguments have in common.

use clap::{Args, ValueEnum, value_parser};
use headroom_core::{Cache, CacheType, Device, FitOptions, Handset, Probe, Target, Viewpoint};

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
