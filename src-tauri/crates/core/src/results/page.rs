//! One sorted page of the window's table, so that the page never holds thousands of runs.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};
use specta::Type;

use super::{FailureKind, Filter, RunSummary, Speed, Store};
use crate::Result;

const ROWS: usize = 25;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Type)]
#[serde(rename_all = "snake_case")]
pub enum Column {
    Date,
    Model,
    Device,
    Decode,
    Prefill,
}

#[derive(Clone, Copy, Debug, Deserialize, Type)]
pub struct PageRequest {
    pub column: Column,
    pub descending: bool,
    pub failure: Option<FailureKind>,
    /// From 0. One past the end is taken as the last.
    pub page: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Type)]
pub struct RunPage {
    pub rows: Vec<RunRow>,
    pub page: u32,
    pub pages: u32,
    /// The runs that match the filter, whatever their failure.
    pub total: u32,
    /// Among those, the commonest first.
    pub failures: Vec<(FailureKind, u32)>,
}

/// A run with its speeds in an empty context, unless its output was wrong.
#[derive(Clone, Debug, PartialEq, Serialize, Type)]
pub struct RunRow {
    pub run: RunSummary,
    pub decode: Option<Speed>,
    pub prefill: Option<Speed>,
}

impl Store {
    pub fn page(&self, filter: &Filter, request: PageRequest) -> Result<RunPage> {
        let mut runs = self.list(filter)?;
        let (total, mut failures) = (runs.len() as u32, Vec::<(FailureKind, u32)>::new());
        for kind in runs.iter().filter_map(|run| run.failure) {
            match failures.iter_mut().find(|(known, _)| *known == kind) {
                Some((_, count)) => *count += 1,
                None => failures.push((kind, 1)),
            }
        }
        failures.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        runs.retain(|run| request.failure.is_none() || run.failure == request.failure);

        let mut rows: Vec<_> = runs.into_iter().map(RunRow::from).collect();
        rows.sort_by(|a, b| request.order(a, b));
        let pages = rows.len().div_ceil(ROWS).max(1) as u32;
        let page = request.page.min(pages - 1);
        let rows = rows.into_iter().skip(page as usize * ROWS).take(ROWS).collect();
        Ok(RunPage { rows, page, pages, total, failures })
    }
}

impl From<RunSummary> for RunRow {
    fn from(run: RunSummary) -> Self {
        let speed = |kind: &str| {
            let is_plain =
                |it: &&Speed| it.test.strip_prefix(kind).is_some_and(|n| n.parse::<u32>().is_ok());
            run.speeds.iter().find(is_plain).filter(|_| run.valid != Some(false)).cloned()
        };
        Self { decode: speed("tg"), prefill: speed("pp"), run }
    }
}

impl PageRequest {
    fn order(&self, a: &RunRow, b: &RunRow) -> Ordering {
        let directed = |order: Ordering| if self.descending { order.reverse() } else { order };
        // Runs with no speed come last either way.
        let by_speed = |a: &Option<Speed>, b: &Option<Speed>| match (a, b) {
            (Some(a), Some(b)) => directed(a.tokens_per_second.total_cmp(&b.tokens_per_second)),
            _ => b.is_some().cmp(&a.is_some()),
        };
        // The table shows a model by its name without its owner.
        let model = |row: &RunRow| row.run.label().rsplit('/').next().map(str::to_lowercase);
        match self.column {
            Column::Date => directed(a.run.created_at.cmp(&b.run.created_at)),
            Column::Model => directed(model(a).cmp(&model(b))),
            Column::Device => directed(a.run.device.cmp(&b.run.device)),
            Column::Decode => by_speed(&a.decode, &b.decode),
            Column::Prefill => by_speed(&a.prefill, &b.prefill),
        }
    }
}
