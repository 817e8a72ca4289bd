//! llama-bench's five formats and its field names. Each piece is whole lines, without the last newline.

use headroom_core::{BenchRequest, BenchRow, escape};
use indicatif::HumanBytes;
use serde_json::{Value, json};

const VERSION: &str = concat!("headroom-", env!("CARGO_PKG_VERSION"));

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Csv,
    Json,
    Jsonl,
    Md,
    Sql,
    #[value(hide = true)]
    None,
}

/// One test, with the values that it really ran under.
pub struct Record {
    fields: Vec<(&'static str, Value)>,
    samples: [(&'static str, Value); 2],
    /// The Markdown table's heading, width and text. A negative width aligns left.
    cells: Vec<(&'static str, isize, String)>,
}

impl Record {
    pub fn new(request: &BenchRequest, row: &BenchRow, cpu: &str, args: &super::Args) -> Self {
        let BenchRow { model, adapter, report, measurement, .. } = row;
        let backend = adapter.as_ref().map_or("CPU", |gpu| &gpu.backend);
        let kind = format!("{} {}", model.architecture, model.tensor_type);
        let threads = report.threads.unwrap_or(0);
        let nanoseconds = |seconds: f64| (seconds * 1e9).round() as u64;
        let (mean, deviation) = measurement.duration();
        let mut fields = vec![
            ("build_commit", json!(VERSION)),
            ("build_number", json!(0)),
            ("cpu_info", json!(cpu)),
            ("gpu_info", json!(adapter.as_ref().map_or("", |gpu| &gpu.name))),
            ("backends", json!(backend)),
            ("model_filename", json!(model.name)),
            ("model_type", json!(kind)),
            ("model_size", json!(model.weight_bytes)),
            ("model_n_params", json!(model.parameters)),
            ("n_batch", json!(request.batch)),
            ("n_ubatch", json!(report.chunk)),
            ("n_threads", json!(threads)),
            ("cpu_mask", json!("0x0")),
            ("cpu_strict", json!(false)),
            ("poll", json!(0)),
            ("type_k", json!(report.cache.keys)),
            ("type_v", json!(report.cache.values)),
            ("n_gpu_layers", json!(report.gpu_layers)),
            ("n_cpu_moe", json!(0)),
            ("split_mode", json!("none")),
            ("main_gpu", json!(0)),
            ("no_kv_offload", json!(false)),
            ("flash_attn", json!(true)),
            ("devices", json!(request.target.device.to_string())),
            ("tensor_split", json!("0.00")),
            ("tensor_buft_overrides", json!("none")),
            ("use_mmap", json!(true)),
            ("use_direct_io", json!(false)),
            ("embeddings", json!(false)),
            ("no_op_offload", json!(1)),
            ("no_host", json!(false)),
            ("fit_target", json!(0)),
            ("fit_min_ctx", json!(0)),
            ("n_prompt", json!(measurement.test.prompt)),
            ("n_gen", json!(measurement.test.generated)),
            ("n_depth", json!(measurement.test.depth)),
            ("test_time", json!(humantime::format_rfc3339_seconds(row.started).to_string())),
            ("avg_ns", json!(nanoseconds(mean))),
            ("stddev_ns", json!(nanoseconds(deviation))),
            ("avg_ts", json!(measurement.tokens_per_second)),
            ("stddev_ts", json!(measurement.deviation)),
        ];
        let mut cells = vec![
            ("model", -16, kind),
            ("size", 10, HumanBytes(model.weight_bytes).to_string()),
            ("params", 9, parameters(model.parameters)),
            ("backend", -7, backend.to_owned()),
            ("dev", -4, request.target.device.to_string()),
            ("ngl", 3, report.gpu_layers.to_string()),
            ("threads", 7, threads.to_string()),
            ("n_batch", 7, request.batch.to_string()),
            ("n_ubatch", 8, report.chunk.to_string()),
        ];
        if !(args.cache_type_k.is_empty() && args.cache_type_v.is_empty()) {
            cells.push(("type_k", 6, report.cache.keys.to_string()));
            cells.push(("type_v", 6, report.cache.values.to_string()));
        }
        // llama-bench lacks this field, so that only `-npl` changes the schema.
        if !args.n_parallel.is_empty() {
            fields.push(("n_parallel", json!(request.sequences)));
            cells.push(("npl", 3, request.sequences.to_string()));
        }
        let rate = format!("{:.2} ± {:.2}", measurement.tokens_per_second, measurement.deviation);
        cells.extend([("test", 15, measurement.name.clone()), ("t/s", 20, rate)]);
        let durations = measurement.seconds.iter().copied().map(nanoseconds).collect();
        let samples = [("samples_ns", durations), ("samples_ts", json!(measurement.rates))];
        Self { fields, samples, cells }
    }

    fn join(&self, separator: &str, each: impl Fn(&str, &Value) -> String) -> String {
        let parts: Vec<_> = self.fields.iter().map(|(name, value)| each(name, value)).collect();
        parts.join(separator)
    }

    fn object(&self) -> String {
        let members = self.fields.iter().chain(&self.samples);
        let members: Vec<_> = members.map(|(name, value)| format!("\"{name}\": {value}")).collect();
        format!("{{{}}}", members.join(", "))
    }

    fn table_line(&self, each: impl Fn(&str, isize, &str) -> String) -> String {
        let cell = |(heading, width, text): &(&str, isize, String)| {
            let (text, room) = (each(heading, *width, text), width.unsigned_abs());
            if *width < 0 { format!(" {text:<room$} |") } else { format!(" {text:>room$} |") }
        };
        format!("|{}", self.cells.iter().map(cell).collect::<String>())
    }
}

impl Format {
    /// What comes before the first record.
    pub fn head(self, first: &Record) -> Option<String> {
        match self {
            Self::Csv => Some(first.join(",", |name, _| name.into())),
            Self::Json => Some("[".into()),
            Self::Md => {
                let rule = |_: &str, width: isize, _: &str| {
                    "-".repeat(width.unsigned_abs() - 1) + if width < 0 { "-" } else { ":" }
                };
                Some(
                    first.table_line(|heading, _, _| heading.into())
                        + "\n"
                        + &first.table_line(rule),
                )
            }
            Self::Sql => {
                let column = |name: &str, value: &Value| match value {
                    Value::String(_) => format!("  {name} TEXT"),
                    _ if value.is_f64() => format!("  {name} REAL"),
                    _ => format!("  {name} INTEGER"),
                };
                Some(format!(
                    "CREATE TABLE IF NOT EXISTS llama_bench (\n{}\n);\n",
                    first.join(",\n", column)
                ))
            }
            Self::Jsonl | Self::None => None,
        }
    }

    pub fn record(self, record: &Record, first: bool) -> Option<String> {
        Some(match self {
            Self::Csv => record.join(",", |_, value| {
                format!("\"{}\"", escape::cell(&bare(value)).replace('"', "\"\""))
            }),
            Self::Json => format!("{} {}", if first { " " } else { "," }, record.object()),
            Self::Jsonl => record.object(),
            Self::Md => record.table_line(|_, _, text| text.into()),
            Self::Sql => format!(
                "INSERT INTO llama_bench ({}) VALUES ({});",
                record.join(", ", |name, _| name.into()),
                record.join(", ", |_, value| format!("'{}'", bare(value).replace('\'', "''")))
            ),
            Self::None => return None,
        })
    }

    /// What comes after the last record.
    pub fn foot(self) -> Option<String> {
        match self {
            Self::Json => Some("]".into()),
            Self::Md => Some(format!("\nbuild: {VERSION}")),
            _ => None,
        }
    }
}

fn bare(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Bool(flag) => u8::from(*flag).to_string(),
        _ => value.to_string(),
    }
}

fn parameters(count: u64) -> String {
    let (scale, unit) = if count < 1_000_000_000 { (1e6, "M") } else { (1e9, "B") };
    format!("{:.2} {unit}", count as f64 / scale)
}
