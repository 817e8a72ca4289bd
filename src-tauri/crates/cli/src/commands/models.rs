use headroom_core::library::{Storage, StoredEntry, StoredKind};
use headroom_core::results::word;
use headroom_core::{FitOptions, Listing, VariantFit, Verdict};
use indicatif::HumanBytes;

use super::facts::{Fact, budgets, imported, table};
use crate::Result;
use crate::args::ViewpointArgs;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {
    /// Judge at this context [default: 4096, halved until it fits]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    ctx_size: Option<u32>,
    #[command(flatten)]
    viewpoint: ViewpointArgs,
    /// List the catalogue's unsupported variants too
    #[arg(long)]
    all: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let options = FitOptions { context: args.ctx_size, ..FitOptions::default() };
    let viewpoint = args.viewpoint.viewpoint();
    let listing = context.headroom.models(options, &viewpoint, &context.monitor).await?;
    let found = Found { listing, storage: context.headroom.library().storage() };
    let json = args.json.then(|| serde_json::to_string_pretty(&found)).transpose()?;
    context.print(&json.unwrap_or_else(|| describe(&found, args.all)))
}

#[derive(serde::Serialize)]
struct Found {
    #[serde(flatten)]
    listing: Listing,
    storage: Storage,
}

/// The total, and each entry that has no verdict.
fn stored(Storage { entries, used_bytes, free_bytes }: &Storage) -> Vec<Fact> {
    let free = free_bytes.map(|bytes| format!(", {} free", HumanBytes(bytes))).unwrap_or_default();
    let others = entries.iter().filter_map(|StoredEntry { name, kind, bytes, .. }| {
        let (title, note) = match kind {
            StoredKind::Model | StoredKind::InPlace => return None,
            StoredKind::Missing => ("Missing", "its file was moved or deleted".into()),
            StoredKind::Checkpoint => ("Checkpoint", HumanBytes(*bytes).to_string()),
            StoredKind::Partial => ("Unfinished", format!("{} so far", HumanBytes(*bytes))),
        };
        Some((title, Some(format!("{name}, {note}"))))
    });
    let total = ("Storage", Some(format!("{} used{free}", HumanBytes(*used_bytes))));
    [total].into_iter().chain(others).collect()
}

fn describe(Found { listing, storage }: &Found, all: bool) -> String {
    let variants = listing.catalogue.iter().flat_map(|model| &model.variants);
    let (shown, hidden): (Vec<_>, Vec<_>) = variants
        .chain(&listing.library)
        .partition(|variant| all || variant.stored || variant.fit.verdict != Verdict::Unsupported);
    let width = shown.iter().map(|variant| variant.model.len()).max().unwrap_or(0);
    let line = |[model, size, verdict, context, needs, speed, note]: [&str; 7]| {
        let line = format!(
            "{model:width$} {size:>8}  {verdict:12} {context:>7} {needs:>9} {speed:>12}  {note}"
        );
        line.trim_end().to_owned() + "\n"
    };
    let mut text =
        line(["Model", "File MiB", "Verdict", "Context", "Plan MiB", "Forecast t/s", ""]);
    text.extend(
        shown.into_iter().map(|variant| line(cells(variant).each_ref().map(|cell| &**cell))),
    );
    text += "\n~ marks an estimate, which `headroom fit MODEL` makes exact.\n";
    if !hidden.is_empty() {
        text += &format!("{} variants are unsupported; --all lists them.\n", hidden.len());
    }
    let mut facts = [stored(storage), budgets(&listing.capacity)].concat();
    match listing.recommended.clone() {
        Some(found) => {
            facts.extend([("Recommended", Some(found.model)), ("", Some(found.reason))]);
            facts.extend(found.faster.map(|faster| ("Faster", Some(faster))));
        }
        None => facts.push(("Recommended", Some("none has both the room and the speed".into()))),
    }
    text + "\n" + &table(facts)
}

fn cells(VariantFit { model, bytes, stored, fit, imported_speed }: &VariantFit) -> [String; 7] {
    let mebibytes = |bytes: u64| bytes.div_ceil(1 << 20).to_string();
    let why = (fit.verdict == Verdict::Unsupported).then_some(&*fit.reason);
    let imported = imported_speed.as_ref().map(imported);
    [
        model.clone(),
        mebibytes(*bytes),
        word(fit.verdict) + if fit.estimate { "~" } else { "" },
        fit.context.map(|context| context.to_string()).unwrap_or_default(),
        fit.plan.map(|plan| mebibytes(plan.total_bytes)).unwrap_or_default(),
        fit.forecast.map(|speed| format!("{:.0}", speed.tokens_per_second)).unwrap_or_default(),
        stored
            .then_some("stored")
            .into_iter()
            .chain(why)
            .chain(imported.as_deref())
            .collect::<Vec<_>>()
            .join(". "),
    ]
}
