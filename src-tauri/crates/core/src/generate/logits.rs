//! A model's raw output, for comparison with other engines.

use headroom_engine::Settings;

use crate::{Error, ErrorCode, Headroom, Monitor, Report, Result, Stage, Target, model};

#[derive(Clone, Debug)]
pub struct LogitsRequest {
    pub model: String,
    pub target: Target,
    pub tokens: Vec<u32>,
    /// The rows of each step, exactly. One takes the decode kernels.
    pub chunk: u32,
}

impl Headroom {
    /// Passes on the logits after each token, in order.
    pub async fn logits(
        &self,
        request: LogitsRequest,
        monitor: &Monitor,
        mut each: impl FnMut(&[f32]) -> Result<()> + Send + 'static,
    ) -> Result<Report> {
        let LogitsRequest { model: name, target, tokens, chunk } = request;
        let (path, monitor) = (self.locate(&name, monitor).await?, monitor.clone());
        self.worker
            .run(move |backends| {
                let model = model::open(&path)?;
                let (count, longest) = (tokens.len(), model.spec().trained_context);
                if count > longest as usize {
                    let fault = format!(
                        "{count} tokens don't fit the model's context of {longest}. Give fewer"
                    );
                    return Err(Error::new(ErrorCode::ContextFull, fault));
                }
                let settings = Settings {
                    chunk: Some(chunk),
                    all_logits: true,
                    ..Settings::with_context(count.max(1) as u32)
                };
                let mut session =
                    model::load(&model, &backends.get(&target)?, &settings, &monitor)?;
                for step in tokens.chunks(chunk as usize) {
                    let mut taken = Ok(());
                    session
                        .logits(step, &mut |row| taken = taken.clone().and_then(|()| each(row)))?;
                    taken?;
                    let done = session.position(0) as f32 / count as f32;
                    monitor.report(Stage::Generation, "Computing logits", done);
                }
                Ok(session.report())
            })
            .await
    }
}
