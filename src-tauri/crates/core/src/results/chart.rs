//! The figures behind the window's plots. Each model counts once on each processor: by its newest
//! finished run of one sequence whose output was not wrong.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use specta::Type;

use super::rows::run_in;
use super::{Filter, Run, RunStatus, RunSummary, RunTest, Store};
use crate::Result;
use crate::library::is_quant;

/// More would not be legible.
const MOST_BARS: usize = 24;
const MOST_DOTS: usize = 200;
const MOST_SERIES: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Type)]
#[serde(rename_all = "snake_case")]
pub enum Comparison {
    /// The models on one processor.
    Models,
    /// Speed against the weights' size, with a series for each processor.
    Size,
    /// Speed against depth on one processor, with a series for each model.
    Depth,
    /// The models that one machine ran on both.
    CpuAndGpu,
    /// The processors that ran one model.
    Devices,
}

#[derive(Clone, Debug, PartialEq, Serialize, Type)]
pub struct Chart {
    pub comparison: Comparison,
    /// The processors, machines or models that it can be drawn for, the fullest first.
    pub subjects: Vec<String>,
    pub subject: Option<String>,
    pub series: Vec<String>,
    pub decode: Vec<Mark>,
    pub prefill: Vec<Mark>,
    /// Older runs for which there was no room.
    pub left_out: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Type)]
pub struct Mark {
    pub label: String,
    pub series: String,
    /// Such as "tg128 @ d2048".
    pub test: String,
    pub depth: u32,
    pub weight_bytes: Option<u64>,
    pub tokens_per_second: f64,
    pub deviation: f64,
}

/// A decode speed in an empty context.
#[derive(Clone, Debug, PartialEq, Serialize, Type)]
pub struct Measured {
    /// What every command takes it by.
    pub model: String,
    pub tokens_per_second: f64,
}

/// Where a run goes in one comparison.
struct Place<'a> {
    run: &'a Run,
    subject: String,
    label: String,
    series: String,
}

impl Store {
    /// With no `subject`, or one that has no runs, it takes the fullest.
    pub fn chart(
        &self,
        filter: &Filter,
        comparison: Comparison,
        subject: Option<String>,
    ) -> Result<Chart> {
        Ok(comparison.chart(&self.newest(filter)?, subject))
    }

    /// What this device measured on the GPU of that name, or else on its CPU.
    pub fn measured(&self, gpu: Option<&str>) -> Result<Vec<Measured>> {
        let own = self.newest(&Filter { imported: Some(false), ..Filter::default() })?;
        let speed = |run: Run| {
            let tokens_per_second = test_at(&run, 0, true)?.tokens_per_second;
            let model = run.model.library_name();
            Some(Measured { model, tokens_per_second })
        };
        Ok(own
            .into_iter()
            .filter(|run| run.device.gpu.as_deref() == gpu)
            .filter_map(speed)
            .collect())
    }

    /// llama-bench's tests are each a run of no study, so its newest of each test are put together.
    fn newest(&self, filter: &Filter) -> Result<Vec<Run>> {
        let (mut seen, mut places, mut runs) = (HashSet::new(), HashMap::new(), Vec::<Run>::new());
        let filter = Filter { status: Some(RunStatus::Done), ..filter.clone() };
        let columns = "record, request, summary FROM runs CROSS JOIN records USING (number)";
        self.each(columns, &filter, |row| {
            let it: RunSummary = serde_json::from_str(&row.get::<_, String>(2)?)?;
            let engine = it.engine.split(' ').next().map(str::to_owned);
            let lone_test = it.speeds.first().filter(|_| it.study.is_none());
            let lone_test = lone_test.map(|speed| speed.test.clone());
            let key = (it.label(), it.device, it.backend, engine);
            if it.valid == Some(false) || !seen.insert((key.clone(), lone_test)) {
                return Ok(());
            }
            let run = run_in(row)?;
            if run.settings.sequences > Some(1) {
                return Ok(());
            }
            let place = *places.entry(key).or_insert(runs.len());
            match runs.get_mut(place) {
                None => runs.push(run),
                Some(newer) if newer.study.is_none() && run.study.is_none() => {
                    newer.tests.extend(run.tests)
                }
                Some(_) => {}
            }
            Ok(())
        })?;
        Ok(runs)
    }
}

impl Comparison {
    fn chart(self, runs: &[Run], subject: Option<String>) -> Chart {
        let mut places: Vec<_> = runs.iter().filter_map(|run| self.place(run)).collect();
        if self == Self::CpuAndGpu {
            let key = |it: &Place, on_gpu| (it.subject.clone(), it.label.clone(), on_gpu);
            let ran: HashSet<_> =
                places.iter().map(|it| key(it, it.run.device.gpu.is_some())).collect();
            places.retain(|it| ran.contains(&key(it, it.run.device.gpu.is_none())));
        }
        let mut subjects = distinct(places.iter().map(|place| &place.subject));
        let mut counts = HashMap::<_, u32>::new();
        places.iter().for_each(|place| *counts.entry(&place.subject).or_default() += 1);
        subjects.sort_by_key(|subject| Reverse(counts[subject]));
        let subject = subject.filter(|it| subjects.contains(it)).or(subjects.first().cloned());
        places.retain(|place| Some(&place.subject) == subject.as_ref());
        // Two owners' models can share a name, and one bar can't show both.
        let mut taken = HashSet::new();
        places.retain(|place| taken.insert((place.label.clone(), place.series.clone())));

        let (all, mut series) = (places.len(), distinct(places.iter().map(|place| &place.series)));
        series.truncate(MOST_SERIES);
        series.sort();
        places.retain(|place| series.contains(&place.series));
        places.truncate(if self == Self::Size { MOST_DOTS } else { MOST_BARS });
        let speed = |it: &Place| test_at(it.run, 0, true).map_or(0.0, |it| it.tokens_per_second);
        places.sort_by(|a, b| speed(b).total_cmp(&speed(a)));

        let marks = |decode| places.iter().flat_map(|place| self.marks(place, decode)).collect();
        let (decode, prefill, left_out) = (marks(true), marks(false), (all - places.len()) as u32);
        Chart { comparison: self, subjects, subject, series, decode, prefill, left_out }
    }

    fn place(self, run: &Run) -> Option<Place<'_>> {
        let Run { model, device, engine, .. } = run;
        let name = model.name.rsplit('/').next().unwrap_or_default().trim_start_matches("local:");
        let name = name.trim_end_matches(".gguf").trim_end_matches("-GGUF");
        // A file's name often holds its type already.
        let is_typed = name.split(['-', '.']).any(|part| is_quant(&part.to_uppercase()));
        let variant = model.variant.as_deref().filter(|_| !is_typed);
        let title = joined([Some(name), variant]);
        let other_engine = Some(&*engine.name).filter(|name| *name != "headroom");
        let chip = device.gpu.as_deref().or(device.cpu.as_deref()).unwrap_or("Unknown");
        let processor = joined([Some(chip), device.backend.as_deref(), other_engine]);
        let (subject, label, series) = match self {
            Self::Models => (processor, title, String::new()),
            Self::Size => model.weight_bytes.map(|_| (String::new(), title, processor))?,
            Self::Depth if run.tests.iter().all(|test| test.depth == 0) => return None,
            Self::Depth => (processor, title.clone(), title),
            Self::CpuAndGpu => {
                let machine =
                    joined([device.model.as_deref(), device.cpu.as_deref(), other_engine]);
                (
                    machine,
                    title,
                    device.gpu.as_ref().map_or("CPU".into(), |gpu| format!("GPU · {gpu}")),
                )
            }
            Self::Devices => (title, processor, String::new()),
        };
        Some(Place { run, subject, label, series })
    }

    fn marks(self, Place { run, label, series, .. }: &Place, decode: bool) -> Vec<Mark> {
        let mut depths: Vec<_> = run.tests.iter().map(|test| test.depth).collect();
        depths.retain(|&depth| depth == 0 || self == Self::Depth);
        depths.sort_unstable();
        depths.dedup();
        let mark = |test: &RunTest| Mark {
            label: label.clone(),
            series: series.clone(),
            test: test.name(),
            depth: test.depth,
            weight_bytes: run.model.weight_bytes,
            tokens_per_second: test.tokens_per_second,
            deviation: test.deviation,
        };
        depths.into_iter().filter_map(|depth| test_at(run, depth, decode)).map(mark).collect()
    }
}

/// The longest test that only decodes, or only prefills.
fn test_at(run: &Run, depth: u32, decode: bool) -> Option<&RunTest> {
    let is_pure = |test: &&RunTest| if decode { test.prompt == 0 } else { test.generated == 0 };
    let tests = run.tests.iter().filter(is_pure).filter(|test| test.depth == depth);
    tests.max_by_key(|test| test.prompt.max(test.generated))
}

fn joined<const N: usize>(parts: [Option<&str>; N]) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

fn distinct<'a>(names: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut seen = HashSet::new();
    names.filter(|name| seen.insert(*name)).cloned().collect()
}
