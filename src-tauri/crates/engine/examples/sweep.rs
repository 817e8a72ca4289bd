//! Times variations of a GPU's tuning on stand-in models, kernel by kernel.
//!
//! Reads one trial a line from standard input, as JSON, and writes each back with its times:
//!
//! ```text
//! {"shape": "llama,4,2048,32,8,64,8192,128256", "types": ["Q6_K", "Q4_K"], "rows": 1, "depth": 0,
//!  "tuning": {"/matvec/threads": 128}}
//! ```

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::time::{Duration, Instant};

use headroom_engine::gpu::{Gpu, GpuOptions, best_guess};
use headroom_engine::standin::StandIn;
use headroom_engine::{Backend, Cancel, Model, Sampling, Session, Settings};
use headroom_gguf::TensorType;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// Trials compile side by side, each on a device of its own, and are then timed one at a time.
const DEVICES: usize = 8;
/// The GPU slows its clocks while kernels compile, and must work this long to recover.
const SPIN_UP: Duration = Duration::from_millis(600);

#[derive(Deserialize, Serialize)]
struct Trial {
    /// Architecture, layers, width, heads, KV heads, head size, hidden size and vocabulary.
    shape: String,
    /// As in [`StandIn::types`].
    types: Vec<String>,
    /// In each step: 1 is decode.
    rows: u32,
    depth: u32,
    /// Changes to the device's best guess, by JSON pointer.
    tuning: BTreeMap<String, Value>,
}

impl Trial {
    fn model(&self) -> Result<Model> {
        let (architecture, sizes) = self.shape.split_once(',').ok_or("a shape has eight fields")?;
        let sizes: Vec<u32> =
            sizes.split(',').map(str::parse).collect::<std::result::Result<_, _>>()?;
        let [layers, width, heads, kv_heads, head_dim, hidden, vocabulary] =
            sizes[..].try_into()?;
        let named = |name: &String| TensorType::ALL.into_iter().find(|ty| ty.to_string() == *name);
        let types =
            self.types.iter().map(named).collect::<Option<Vec<_>>>().ok_or("an unknown type")?;
        let architecture = architecture.to_owned().leak();
        Ok(StandIn {
            architecture,
            layers,
            width,
            heads,
            kv_heads,
            head_dim,
            hidden,
            vocabulary,
            window: 512,
            ..StandIn::tiny(architecture, &types)
        }
        .build()?)
    }

    fn load(&self, model: &Model, gpu: &Gpu) -> Result<Session> {
        let mut tuning = serde_json::to_value(best_guess(gpu))?;
        for (pointer, value) in &self.tuning {
            *tuning.pointer_mut(pointer).ok_or(format!("the tuning has no {pointer}"))? =
                value.clone();
        }
        let backend = Backend::Gpu(gpu.with_tuning(serde_json::from_value(tuning)?));
        let settings = Settings {
            chunk: Some(512),
            ..Settings::with_context(self.depth + self.rows.max(128))
        };
        let mut session =
            Session::load(model, &backend, &settings, &Cancel::default(), &mut |_| {})?;
        self.run(&mut session)?;
        Ok(session)
    }

    /// The mean seconds of a step.
    fn run(&self, session: &mut Session) -> Result<f64> {
        let tokens = |count: u32| (0..count).map(|index| index * 7 % 251).collect::<Vec<_>>();
        if session.rewind(0, self.depth) < self.depth {
            session.feed(0, &tokens(self.depth), &Sampling::GREEDY)?;
        }
        let (steps, start) = (if self.rows == 1 { 128 } else { 1 }, Instant::now());
        for _ in 0..steps {
            session.feed(0, &tokens(self.rows), &Sampling::GREEDY)?;
        }
        Ok(start.elapsed().as_secs_f64() / f64::from(steps))
    }

    fn time(&self, session: &mut Session, ready: Instant) -> Result<Value> {
        while Instant::now() < ready {
            self.run(session)?;
        }
        let best = (0..3)
            .try_fold(f64::MAX, |best, _| self.run(session).map(|seconds| seconds.min(best)))?;
        // Without timestamp queries there is only the whole step's time.
        if session.start_profile().is_ok() {
            self.run(session)?;
        }
        let kernels = session.finish_profile().map_or(Vec::new(), |profile| profile.kernels);
        let each = kernels
            .iter()
            .map(|kernel| (&kernel.name, kernel.seconds * 1e6 / kernel.dispatches as f64));
        Ok(
            json!({ "trial": self, "step_us": best * 1e6, "kernel_us": each.collect::<BTreeMap<_, _>>() }),
        )
    }
}

fn main() -> Result<()> {
    let trials = std::io::stdin().lines().map(|line| Ok(serde_json::from_str(&line?)?));
    let trials: Vec<Trial> = trials.collect::<Result<_>>()?;
    let options = GpuOptions {
        webgpu_limits: std::env::args().any(|flag| flag == "--webgpu"),
        ..Default::default()
    };
    let gpus = (0..DEVICES.min(trials.len()))
        .map(|_| Ok(Gpu::open(&options)?))
        .collect::<Result<Vec<_>>>()?;
    let mut models = HashMap::new();
    for trial in &trials {
        if let std::collections::hash_map::Entry::Vacant(entry) =
            models.entry((&trial.shape, &trial.types))
        {
            entry.insert(trial.model()?);
        }
    }
    for batch in trials.chunks(DEVICES) {
        let sessions: Vec<_> = std::thread::scope(|scope| {
            let models = batch.iter().map(|trial| &models[&(&trial.shape, &trial.types)]);
            let loads = batch
                .iter()
                .zip(models)
                .zip(&gpus)
                .map(|((trial, model), gpu)| scope.spawn(|| trial.load(model, gpu)));
            loads
                .collect::<Vec<_>>()
                .into_iter()
                .map(|load| load.join().unwrap_or(Err("a panic".into())))
                .collect()
        });
        let ready = Instant::now() + SPIN_UP;
        for (trial, session) in batch.iter().zip(sessions) {
            let times = session.and_then(|mut session| trial.time(&mut session, ready));
            println!(
                "{}",
                times.unwrap_or_else(|error| json!({ "trial": trial, "error": error.to_string() }))
            );
        }
    }
    Ok(())
}
