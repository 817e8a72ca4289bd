//! The engine thread: it owns the GPU, and runs jobs from tokio one at a time.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, mpsc};

use tokio::sync::oneshot;

use super::{Backends, trace};
use crate::{Error, ErrorCode, Result};

/// Shader compilers recurse deeply, and expect as much stack as a main thread has.
const STACK_BYTES: usize = 8 << 20;

type Job = Box<dyn FnOnce(&mut Backends) + Send>;

#[derive(Clone)]
pub(crate) struct Worker {
    sender: mpsc::Sender<Job>,
    queue: Arc<Queue>,
}

struct Queue {
    home: PathBuf,
    jobs: Mutex<mpsc::Receiver<Job>>,
    /// Counts the threads started. Only the latest takes jobs.
    shift: AtomicU32,
}

impl Worker {
    pub fn start(home: PathBuf) -> Result<Self> {
        let (sender, jobs) = mpsc::channel::<Job>();
        let queue = Arc::new(Queue { home, jobs: Mutex::new(jobs), shift: AtomicU32::new(0) });
        let worker = Self { sender, queue };
        worker.replace_thread()?;
        Ok(worker)
    }

    /// Leaves a thread that is stuck in a driver to itself, and gives the later jobs to a new one.
    pub fn replace_thread(&self) -> Result<()> {
        let queue = Arc::clone(&self.queue);
        let shift = queue.shift.fetch_add(1, Ordering::Relaxed) + 1;
        let thread = std::thread::Builder::new().name("engine".into()).stack_size(STACK_BYTES);
        thread.spawn(move || {
            let mut backends = Backends::new(queue.home.clone());
            let next = || queue.jobs.lock().ok()?.recv().ok();
            while queue.shift.load(Ordering::Relaxed) == shift
                && let Some(job) = next()
            {
                job(&mut backends);
            }
        })?;
        Ok(())
    }

    pub async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Backends) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, result) = oneshot::channel();
        let guarded = move |backends: &mut Backends| {
            let span = tracing::info_span!("job").entered();
            let outcome =
                catch_unwind(AssertUnwindSafe(|| job(backends))).unwrap_or_else(|panic| {
                    backends.close();
                    Err(internal(panic_message(&*panic)))
                });
            if outcome.as_ref().is_err_and(|error| error.code == ErrorCode::DeviceLost) {
                backends.close();
            }
            let with_log = |error: Error| {
                tracing::error!(code = ?error.code, "{error}");
                Error { log: trace::lines_for_failure(), ..error }
            };
            let outcome = outcome.map_err(with_log);
            drop(span);
            reply.send(outcome).ok();
        };
        // A job that can't be sent is dropped with its reply, which the wait below reports.
        self.sender.send(Box::new(guarded)).ok();
        result.await.unwrap_or_else(|_| Err(internal("the engine has stopped")))
    }
}

fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or_else(|| panic.downcast_ref().copied()).unwrap_or("no message")
}

fn internal(cause: &str) -> Error {
    Error::new(
        ErrorCode::Internal,
        format!("Headroom hit a fault of its own ({cause}). Please report it"),
    )
}

#[cfg(test)]
mod tests {
    use std::ops::ControlFlow;

    use headroom_engine::standin::StandIn;
    use headroom_engine::{Backend, Cancel, Sampling, Session, Settings};
    use headroom_gguf::TensorType;

    use super::*;
    use crate::{Device, Family, Target};

    #[tokio::test]
    async fn a_panic_becomes_an_error_and_the_next_job_runs() {
        let worker = Worker::start(PathBuf::new()).unwrap();
        let error = worker.run::<()>(|_| panic!("row {}", line!())).await.unwrap_err();
        assert_eq!(error.code, ErrorCode::Internal);
        assert!(error.message.contains("(row "), "{error}");
        assert_eq!(worker.run(|_| Ok(7)).await, Ok(7));
    }

    fn first_chunk(backends: &mut Backends, family: Family) -> Result<u32> {
        backends.device.family = family;
        let target = Target { device: Device::Gpu(0), ..Target::default() };
        let Backend::Gpu(gpu) = backends.get(&target)? else { unreachable!() };
        let backend = Backend::Gpu(gpu.with_tuning(headroom_engine::plan::Tuning::safe()));
        let model = StandIn::tiny("llama", &[TensorType::Q8_0]).build()?;
        let (settings, cancel) = (Settings::with_context(256), Cancel::default());
        Ok(Session::load(&model, &backend, &settings, &cancel, &mut |_| {})?.report().chunk)
    }

    #[tokio::test]
    async fn chunks_start_at_the_tiers_size() {
        let home = tempfile::tempdir().unwrap();
        let worker = Worker::start(home.path().to_owned()).unwrap();
        let chunk = |family| worker.run(move |backends| first_chunk(backends, family));
        assert_eq!(chunk(Family::Android).await, Ok(32));
        assert!(matches!(chunk(Family::Desktop).await, Ok(64 | 128)));
    }

    #[derive(Clone, Copy, Debug, PartialEq)]
    enum Destroy {
        Never,
        InLoad,
        InDecode,
    }

    fn reply(backends: &mut Backends, destroy: Destroy) -> Result<Vec<u32>> {
        let backend = backends.get(&Target { device: Device::Gpu(0), ..Target::default() })?;
        let Backend::Gpu(gpu) = &backend else { unreachable!() };
        let at = |moment| {
            if destroy == moment {
                gpu.destroy();
            }
        };
        let model = StandIn::tiny("llama", &[TensorType::Q8_0]).build()?;
        let (settings, cancel) = (Settings::with_context(32), Cancel::default());
        let in_upload = &mut |load: crate::Load| {
            if load.value > 0.0 {
                at(Destroy::InLoad);
            }
        };
        let mut session = Session::load(&model, &backend, &settings, &cancel, in_upload)?;
        let mut tokens = Vec::new();
        session.generate(&[1], 12, &Sampling::GREEDY, &mut |token| {
            tokens.push(token);
            if tokens.len() == 3 {
                at(Destroy::InDecode);
            }
            ControlFlow::Continue(())
        })?;
        Ok(tokens)
    }

    #[tokio::test]
    async fn a_lost_device_fails_its_job_and_the_next_runs_on_a_new_one() {
        trace::start();
        let home = tempfile::tempdir().unwrap();
        let worker = Worker::start(home.path().to_owned()).unwrap();
        let run = |destroy| worker.run(move |backends| reply(backends, destroy));
        let whole = run(Destroy::Never).await.unwrap();
        for destroy in [Destroy::InLoad, Destroy::InDecode] {
            let error = run(destroy).await.unwrap_err();
            assert_eq!(error.code, ErrorCode::DeviceLost, "{destroy:?}: {error}");
            assert!(error.message.contains("Destroyed"), "{destroy:?}: {error}");
            assert!(
                error.log.len() <= 16 && error.log.iter().any(|line| line.contains("using a GPU"))
            );
            assert_eq!(run(Destroy::Never).await.unwrap(), whole);
        }
    }
}
