use headroom_core::results::word;
use headroom_core::{Apple, Capacity, Device, DeviceCard, Family, Preferences, Processor};
use indicatif::HumanBytes;
use serde::Serialize;

use super::facts::{Fact, budgets, table, title};
use crate::Result;
use crate::args::ViewpointArgs;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    viewpoint: ViewpointArgs,
    /// Remember cpu, gpu or gpuN as what auto means
    #[arg(long = "use", value_name = "DEVICE", conflicts_with = "handset")]
    processor: Option<Device>,
    /// Remember this as the GPU's budget
    #[arg(long, value_name = "MIB", conflicts_with = "handset")]
    gpu_budget: Option<u32>,
    /// Remember this as the host's budget
    #[arg(long, value_name = "MIB", conflicts_with = "handset")]
    host_budget: Option<u32>,
    /// Forget those three, a budget that fell after a kill, and the speeds measured for forecasts
    #[arg(long, conflicts_with = "handset")]
    reset: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Json<'a, Card> {
    #[serde(flatten)]
    card: Card,
    #[serde(flatten)]
    capacity: &'a Capacity,
}

pub async fn run(args: Args, context: &Context) -> Result {
    remember(&args, context).await?;
    let capacity = &context.headroom.capacity(&args.viewpoint.viewpoint()).await?;
    context.monitor.check()?;
    let text = match (args.viewpoint.handset, args.json) {
        (Some(card), true) => serde_json::to_string_pretty(&Json { card, capacity })?,
        (Some(handset), false) => {
            let facts = vec![family(handset.family), ("RAM", size(handset.ram_bytes))];
            table([facts, budgets(capacity)].concat())
        }
        (None, json) => match context.headroom.device_card().await? {
            card if json => serde_json::to_string_pretty(&Json { card, capacity })?,
            card => describe(&card, capacity),
        },
    };
    context.print(&text)
}

async fn remember(args: &Args, Context { headroom, .. }: &Context) -> Result {
    if args.reset {
        headroom.set_preferences(Preferences::default())?;
        headroom.forget_rates()?;
    }
    if args.processor.is_none() && args.gpu_budget.or(args.host_budget).is_none() {
        return Ok(());
    }
    let old = headroom.preferences()?;
    let processor = match args.processor {
        Some(device) => Processor::of(device, &headroom.device_card().await?.adapters)?,
        None => old.processor,
    };
    let (gpu_mib, host_mib) = (args.gpu_budget.or(old.gpu_mib), args.host_budget.or(old.host_mib));
    Ok(headroom.set_preferences(Preferences { processor, gpu_mib, host_mib, ..old })?)
}

fn describe(card: &DeviceCard, capacity: &Capacity) -> String {
    let (identity, vitals) = (card.identity.clone(), card.vitals);
    let facts = vec![
        family(identity.family),
        ("Model", identity.model),
        ("OS", identity.os),
        ("Architecture", Some(identity.architecture)),
        ("CPU", identity.cpu),
        ("Cores", identity.cores.map(|cores| cores.to_string())),
        ("RAM", size(identity.ram_bytes)),
        ("Free storage", size(identity.free_storage_bytes)),
    ];
    let state = vec![
        ("Thermal state", vitals.thermal.map(word)),
        ("Low power", yes_or_no(vitals.low_power)),
        ("On battery", yes_or_no(vitals.on_battery)),
        ("Models run on", Some(card.default_adapter.map_or(Device::Cpu, Device::Gpu).to_string())),
    ];
    let chip = identity.apple.map(apple).unwrap_or_default();
    let adapters = (0..).zip(&card.adapters).map(|(index, gpu)| {
        let features = if gpu.features.is_empty() { "none".into() } else { gpu.features.join(", ") };
        format!(
            "\n\n{}: {}\n  Driver       {}\n  Limits       {} a buffer, {} a binding\n  Features     {features}",
            Device::Gpu(index),
            title(gpu),
            gpu.driver,
            HumanBytes(gpu.max_buffer_bytes),
            HumanBytes(gpu.max_binding_bytes),
        )
    });
    table([facts, chip, state, budgets(capacity)].concat()) + &adapters.collect::<String>()
}

fn apple(apple: Apple) -> Vec<Fact> {
    let intel = (apple.silicon == Some(false)).then(|| "Intel".to_owned());
    vec![
        ("Chip", apple.chip.map(|chip| chip.to_string()).or(intel)),
        ("Rosetta", yes_or_no(apple.translated)),
        ("Unified memory", size(apple.unified_memory_bytes)),
        ("Neural Engine", yes_or_no(apple.neural_engine)),
        ("GPU cores", apple.gpu_cores.map(|cores| cores.to_string())),
    ]
}

fn family(family: Family) -> Fact {
    ("Family", Some(word(family)))
}

fn size(bytes: Option<u64>) -> Option<String> {
    bytes.map(|bytes| HumanBytes(bytes).to_string())
}

fn yes_or_no(fact: Option<bool>) -> Option<String> {
    fact.map(|fact| if fact { "yes" } else { "no" }.to_owned())
}
