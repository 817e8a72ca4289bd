//! Reads results from JSON one at a time, so that memory does not grow with their number.

use std::fmt;
use std::io::Read;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::error::Category;
use serde_json::{Map, Value};

use super::{EXPECTED, Parsed, Sink, llama_bench, unreadable};
use crate::results::Run;
use crate::results::export::{FORMAT, VERSION};
use crate::results::lifecycle::time_in;
use crate::results::privacy::file_name;

/// Takes a series of values, as JSONL is and as `llama-bench -o json >> file` leaves.
pub(super) fn read(json: impl Read, sink: Sink) -> Parsed<()> {
    let mut json = serde_json::Deserializer::from_reader(json);
    let mut reader = Reader { sink, taken: 0, fault: None };
    let error = loop {
        let outcome = match json.end() {
            Ok(()) => return Ok(()),
            Err(more) if more.is_syntax() => json.deserialize_any(&mut reader),
            Err(error) => Err(error),
        };
        if let Err(error) = outcome {
            break error;
        }
    };
    Err(reader.fault.unwrap_or_else(|| match error.classify() {
        Category::Io => unreadable(error.into()),
        Category::Data => format!("result {} is not valid: {error}", reader.taken + 1),
        Category::Syntax | Category::Eof => format!("it is not whole JSON in UTF-8: {error}"),
    }))
}

/// Visits an export, one of llama-bench's tests, or a list of those.
struct Reader<'a> {
    sink: Sink<'a>,
    taken: u32,
    /// Why reading was stopped, in place of the parser's account.
    fault: Option<String>,
}

impl Reader<'_> {
    fn take<E: de::Error>(&mut self, run: Parsed<Run>) -> Result<(), E> {
        self.taken += 1;
        let run = run.map_err(|fault| format!("result {}: {fault}", self.taken));
        let taken = run.and_then(&mut self.sink);
        self.stop_at(taken)
    }

    fn stop_at<E: de::Error>(&mut self, outcome: Parsed<()>) -> Result<(), E> {
        outcome.map_err(|fault| E::custom(self.fault.insert(fault)))
    }
}

impl<'de> Visitor<'de> for &mut Reader<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut tests: A) -> Result<(), A::Error> {
        while let Some(test) = tests.next_element()? {
            self.take(llama_bench::from_json(test))?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        let (mut fields, mut is_export) = (Map::new(), false);
        while let Some(name) = object.next_key::<String>()? {
            if name != "runs" {
                fields.insert(name, object.next_value()?);
                continue;
            }
            // A later version's runs may not parse. Sorted keys put the version after them.
            if fields.contains_key("format") && fields.contains_key("version") {
                self.stop_at(check_version(&fields))?;
            }
            object.next_value_seed(Runs(self))?;
            is_export = true;
        }
        match is_export {
            true => self.stop_at(check_version(&fields)),
            false => self.take(llama_bench::from_json(fields)),
        }
    }
}

/// Visits an export's runs.
struct Runs<'a, 'b>(&'a mut Reader<'b>);

impl<'de> DeserializeSeed<'de> for Runs<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for Runs<'_, '_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a list of runs")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut runs: A) -> Result<(), A::Error> {
        while let Some(run) = runs.next_element()? {
            self.0.take(tidied(run))?;
        }
        Ok(())
    }
}

fn check_version(export: &Map<String, Value>) -> Parsed<()> {
    let format = export.get("format").and_then(Value::as_str);
    match (format, export.get("version").and_then(Value::as_u64)) {
        (Some(FORMAT), Some(1..=VERSION)) => Ok(()),
        (Some(FORMAT), Some(version)) => Err(format!(
            "it is version {version} of the export, and this Headroom reads up to {VERSION}. \
             Update Headroom"
        )),
        (Some(FORMAT), None) => Err("its version is not a whole number".into()),
        _ => Err(format!("its format is not {FORMAT}. {EXPECTED}")),
    }
}

fn tidied(mut run: Run) -> Parsed<Run> {
    if run.id.is_empty() {
        return Err("this run has no id".into());
    }
    let times = [Some(&mut run.created_at), run.started_at.as_mut(), run.finished_at.as_mut()];
    for time in times.into_iter().flatten() {
        *time = time_in(time)?;
    }
    if run.model.name.matches(['/', '\\']).count() > 1 {
        run.model.name = file_name(&run.model.name).to_owned();
    }
    Ok(run)
}
