mod findings;
mod flags;
mod format;

pub use flags::Args;
use format::{Format, Record};
use headroom_core::{BenchRequest, BenchRow, Device, Identity};

use crate::Result;
use crate::context::{Context, Sender};

pub async fn run(args: Args, context: &Context) -> Result {
    if args.list_devices {
        return list_devices(context).await;
    }
    if args.progress {
        context.bar.log_every_stage();
    }
    let mut output = Output {
        args: &args,
        context,
        cpu: Identity::read(context.headroom.home()).cpu.unwrap_or_default(),
        started: false,
        fallback: None,
        findings: Vec::new(),
    };
    // What was measured before a failure is still written out whole.
    let outcome = measure(&mut output).await;
    let finished = output.finish();
    outcome.and(finished)
}

async fn measure(output: &mut Output<'_>) -> Result {
    let context = output.context;
    let mut failed = 0;
    for request in output.args.requests()? {
        let job = |send: Sender<BenchRow>| {
            context.headroom.bench(request.clone(), &context.monitor, move |row| _ = send.send(row))
        };
        let checks = context.stream(job, |row| output.row(&request, &row)).await?;
        failed += checks.iter().filter(|check| !check.passed()).count();
        output.findings.extend(findings::checks(&request.model, &checks));
    }
    if failed > 0 {
        return Err(format!(
            "{failed} of the checks failed: the output is wrong, so these speeds don't count"
        )
        .into());
    }
    Ok(())
}

struct Output<'a> {
    args: &'a Args,
    context: &'a Context,
    cpu: String,
    started: bool,
    /// The last one shown.
    fallback: Option<String>,
    /// Held back until the table is whole.
    findings: Vec<String>,
}

impl Output<'_> {
    fn row(&mut self, request: &BenchRequest, row: &BenchRow) -> Result {
        if std::mem::replace(&mut self.fallback, row.report.fallback.clone()) != self.fallback {
            self.context.bar.note_fallback(&row.report);
        }
        let title = format!("{} {}", request.model, row.measurement.name);
        self.findings.extend(row.profile.iter().map(|profile| findings::profile(&title, profile)));
        let record = Record::new(request, row, &self.cpu, self.args);
        let first = !std::mem::replace(&mut self.started, true);
        if first {
            self.write(|format| format.head(&record))?;
        }
        self.write(|format| format.record(&record, first))
    }

    fn finish(&self) -> Result {
        if self.started {
            self.write(Format::foot)?;
        }
        for finding in &self.findings {
            // The other formats are for programs, which must find nothing else there.
            if self.args.output == Format::Md {
                self.context.print(finding)?;
            } else {
                self.context.bar.note(finding);
            }
        }
        Ok(())
    }

    fn write(&self, piece: impl Fn(Format) -> Option<String>) -> Result {
        piece(self.args.output_err).inspect(|text| self.context.bar.note(text));
        piece(self.args.output).map_or(Ok(()), |text| self.context.print(&text))
    }
}

async fn list_devices(context: &Context) -> Result {
    let card = context.headroom.device_card().await?;
    let cpu = card.identity.cpu.as_deref().unwrap_or("unknown");
    context.print(&format!("Available devices:\n  cpu: {cpu}"))?;
    for (index, gpu) in (0..).zip(&card.adapters) {
        context.print(&format!("  {}: {}", Device::Gpu(index), super::facts::title(gpu)))?;
    }
    Ok(())
}
