//! Turns each of llama-bench's tests into a run. `headroom bench` writes the same fields.

use std::collections::HashMap;
use std::str::FromStr;

use serde_json::{Map, Value};

use super::allowance::by_result;
use super::{EXPECTED, Parsed, Sink};
use crate::results::export::FORMAT;
use crate::results::lifecycle::time_in;
use crate::results::privacy::file_name;
use crate::results::record::*;

/// The column by which the header is known, since notes or a log may come before it.
const KEY: &str = "avg_ts";
const TEXT_BEFORE_JSON: &str = "other text comes before its JSON. Remove that text";

/// One test's fields as CSV spells them, without the empty ones.
struct Fields(HashMap<String, String>);

pub(super) fn from_json(object: Map<String, Value>) -> Parsed<Run> {
    if !object.contains_key(KEY) {
        return Err(format!("this is not a result. {EXPECTED}"));
    }
    let nanoseconds = object.get("samples_ns").and_then(Value::as_array).into_iter().flatten();
    let sample = |nanoseconds: &Value| match nanoseconds.as_f64().filter(|&time| time > 0.0) {
        Some(time) => Ok(RunSample { seconds: time / 1e9, ..RunSample::default() }),
        None => Err("samples_ns holds something other than durations".to_owned()),
    };
    let samples = nanoseconds.map(sample).collect::<Parsed<_>>()?;
    let spelled = object.into_iter().map(|(name, value)| match value {
        Value::String(text) => (name, text),
        Value::Null => (name, String::new()),
        value => (name, value.to_string()),
    });
    Fields::new(spelled).run(samples)
}

pub(super) fn read_csv(text: &str, sink: Sink) -> Parsed<()> {
    let header = text.split(['\n', '\r']).find(|line| line.to_lowercase().contains(KEY));
    let header = header.ok_or_else(|| match text.contains(FORMAT) {
        true => TEXT_BEFORE_JSON.into(),
        false => format!("it holds no results. {EXPECTED}"),
    })?;
    let table = &text[header.as_ptr().addr() - text.as_ptr().addr()..];
    let separators = [b',', b';', b'\t', b'|'].into_iter();
    let separator = separators.max_by_key(|&mark| header.matches(mark as char).count());
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(separator.unwrap_or(b',')).has_headers(false).flexible(true);
    let mut names = Vec::new();
    by_result(table.as_bytes(), sink, |rows, sink| {
        for row in reader.trim(csv::Trim::All).from_reader(rows).records() {
            let row = row.map_err(|error| error.to_string())?;
            let run = if row.iter().any(|cell| cell.eq_ignore_ascii_case(KEY)) {
                // Each command that appends to the file writes a header of its own.
                names = row.iter().map(str::to_lowercase).collect();
                continue;
            } else if names.is_empty() {
                return Err(TEXT_BEFORE_JSON.into());
            } else if row.iter().all(|cell| cell.is_empty() || cell.starts_with("```")) {
                continue;
            } else if row.iter().skip(names.len()).any(|cell| !cell.is_empty())
                || names.iter().skip(row.len()).any(|name| !name.is_empty())
            {
                Err(format!("it has {} cells, and the header has {}", row.len(), names.len()))
            } else {
                Fields::new(names.iter().cloned().zip(row.iter().map(String::from))).run(Vec::new())
            };
            sink(run.map_err(|fault| {
                // A row's position is where the last one ended, before any blank lines.
                let rest = &table[row.position().map_or(0, |position| position.byte() as usize)..];
                let above = &text[..text.len() - rest.trim_start_matches(['\r', '\n']).len()];
                format!("line {}: {fault}", above.matches('\n').count() + 1)
            })?)?;
        }
        Ok(())
    })
}

impl Fields {
    fn new(fields: impl Iterator<Item = (String, String)>) -> Self {
        let trimmed = fields.map(|(name, text)| (name, text.trim().to_owned()));
        Self(trimmed.filter(|(_, text)| !text.is_empty()).collect())
    }

    fn text(&self, name: &str) -> Option<String> {
        self.0.get(name).cloned()
    }

    fn required(&self, name: &str) -> Parsed<&str> {
        self.0.get(name).map(String::as_str).ok_or_else(|| format!("{name} is missing"))
    }

    /// llama-bench writes -1 where it chooses by itself, which leaves the value unknown.
    fn count<T: FromStr>(&self, name: &str) -> Parsed<Option<T>> {
        let parse = |text: &String| {
            let fault =
                format!("{name} is {text:.40}, and should be a whole number in plain digits");
            // As a data frame writes a column that has a gap.
            text.strip_suffix(".0").unwrap_or(text).parse().map_err(|_| fault)
        };
        self.0
            .get(name)
            .filter(|text| !["-1", "-1.0"].contains(&text.as_str()))
            .map(parse)
            .transpose()
    }

    fn flag(&self, name: &str) -> Option<bool> {
        match self.text(name)?.to_lowercase().as_str() {
            "1" | "true" => Some(true),
            "0" | "false" => Some(false),
            _ => None,
        }
    }

    fn figure(&self, name: &str) -> Parsed<f64> {
        let text = self.required(name)?;
        let figure = text.replace(',', ".").parse().ok();
        let figure = figure.filter(|figure: &f64| figure.is_finite() && *figure >= 0.0);
        figure.ok_or_else(|| format!("{name} is {text:.40}, and should be a number such as 1234.5"))
    }

    fn test(&self, sequences: u32, samples: Vec<RunSample>) -> Parsed<RunTest> {
        let size = |name| self.count::<u32>(name)?.ok_or_else(|| format!("{name} is missing"));
        let (prompt, generated, rate) = (size("n_prompt")?, size("n_gen")?, self.figure(KEY)?);
        // A spreadsheet that mistakes the decimal mark is out by a factor of 1,000 or more.
        let tokens = (f64::from(prompt) + f64::from(generated)) * f64::from(sequences);
        let expected = tokens * 1e9 / self.figure("avg_ns")?;
        if !(0.5..100.0).contains(&(rate / expected)) {
            return Err(format!(
                "{KEY} is {rate}, but avg_ns gives {expected:.2} tokens a second. Import the file \
                 as llama-bench wrote it"
            ));
        }
        Ok(RunTest {
            prompt,
            generated,
            depth: self.count("n_depth")?.unwrap_or(0),
            tokens_per_second: rate,
            deviation: self.figure("stddev_ts")?,
            drift: None,
            samples,
        })
    }

    /// llama-bench names every GPU that it found, used or not.
    fn device(&self, gpu_layers: Option<u32>) -> RunDevice {
        let no_offload = gpu_layers == Some(0) && self.flag("no_op_offload") == Some(true);
        let unused = no_offload || self.text("devices").is_some_and(|devices| devices == "none");
        let gpu = self.text("gpu_info").filter(|_| !unused);
        let backend = if gpu.is_some() { self.text("backends") } else { Some("CPU".into()) };
        RunDevice { cpu: self.text("cpu_info"), gpu, backend, ..RunDevice::default() }
    }

    fn run(&self, samples: Vec<RunSample>) -> Parsed<Run> {
        let sequences = self.count("n_parallel")?.unwrap_or(1);
        let test = self.test(sequences, samples)?;
        let time = time_in(self.required("test_time")?)?;
        let kind = self.text("model_type").unwrap_or_default();
        let model = RunModel {
            name: file_name(self.required("model_filename")?).to_owned(),
            variant: variant_in(&kind),
            sha256: None,
            architecture: kind.split_whitespace().next().map(String::from),
            parameters: self.count("model_n_params")?,
            weight_bytes: self.count("model_size")?,
        };
        let build = self.text("build_commit");
        let (name, version) = match build.as_deref().and_then(|id| id.strip_prefix("headroom-")) {
            Some(version) => ("headroom", Some(version.to_owned())),
            None => ("llama.cpp", build),
        };
        let settings = RunSettings {
            batch: self.count("n_batch")?,
            chunk: self.count("n_ubatch")?,
            sequences: Some(sequences),
            threads: self.count("n_threads")?,
            gpu_layers: self.count("n_gpu_layers")?,
            cache_keys: self.text("type_k"),
            cache_values: self.text("type_v"),
            flash_attention: self.flag("flash_attn"),
            ..RunSettings::default()
        };
        // Only what all three formats spell alike, so that a test has one id in each of them.
        let sizes = (test.prompt, test.generated, test.depth);
        let identity = serde_json::json!([time, model.name, sizes, self.figure("avg_ns")? as u64]);
        let digest = ring::digest::digest(&ring::digest::SHA256, identity.to_string().as_bytes());
        Ok(Run {
            id: digest.as_ref()[..16].iter().map(|byte| format!("{byte:02x}")).collect(),
            started_at: Some(time.clone()),
            created_at: time,
            status: RunStatus::Done,
            model,
            device: self.device(settings.gpu_layers),
            engine: RunEngine { name: name.into(), version },
            settings,
            tests: vec![test],
            ..Run::default()
        })
    }
}

/// `Q4_K_M` for "llama 8B Q4_K - Medium", and `IQ2_XS` for "llama 8B IQ2_XS - 2.3125 bpw".
fn variant_in(kind: &str) -> Option<String> {
    let (name, note) = kind.split_once(" - ").unwrap_or((kind, ""));
    let mut words = name.split_whitespace();
    let quant = words.rfind(|word| crate::library::is_quant(word))?;
    let size = match note.split_whitespace().next() {
        Some("Small") => "_S",
        // llama.cpp calls Q2_K "Q2_K - Medium".
        Some("Medium") if quant != "Q2_K" => "_M",
        Some("Large") => "_L",
        _ => "",
    };
    Some(format!("{quant}{size}"))
}
