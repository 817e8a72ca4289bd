//! One reply to one prompt, from a model that is loaded for it.

use super::prompt::{Prompter, check_prompt};
use crate::fit::{DEFAULT_CONTEXT, Room};
use crate::job::Backends;
use crate::{
    FitOptions, Generation, Headroom, Monitor, Reply, Report, Result, Stage, Target, model,
};

#[derive(Clone, Debug)]
pub struct GenerateRequest {
    pub model: String,
    pub target: Target,
    pub prompt: String,
    /// Continues the prompt as it is, without the chat template.
    pub raw: bool,
    pub options: FitOptions,
    /// Runs a model that does not fit.
    pub force: bool,
    pub reply: Reply,
}

#[derive(Clone, Debug)]
pub struct Generated {
    pub generation: Generation,
    pub context: u32,
    pub report: Report,
}

impl Headroom {
    /// Passes on the text as it comes. `on_text` holds up the next token, so it must be quick.
    pub async fn generate(
        &self,
        request: GenerateRequest,
        monitor: &Monitor,
        on_text: impl FnMut(&str) + Send + 'static,
    ) -> Result<Generated> {
        request.reply.validate()?;
        let (path, monitor) = (self.locate(&request.model, monitor).await?, monitor.clone());
        let job = move |backends: &mut Backends| {
            let model = model::open(&path)?;
            let prompter = Prompter::new(&model, request.raw)?;
            let (asked, longest) = (request.options.context, model.spec().trained_context);
            let tokens =
                prompter.encode(&request.prompt, asked.unwrap_or(DEFAULT_CONTEXT.min(longest)))?;
            let settings = Room::find(backends, &request.target)?.admit(
                &model,
                request.options,
                request.force,
            )?;
            let context = settings.context;
            check_prompt(tokens.len(), context, longest)?;
            let mut session =
                model::load(&model, &backends.get(&request.target)?, &settings, &monitor)?;
            monitor.report(Stage::Generation, "Reading the prompt", 0.0);
            let generation = request.reply.draw(
                &mut session,
                &prompter.tokenizer,
                request.prompt,
                &tokens,
                on_text,
            )?;
            Ok(Generated { generation, context, report: session.report() })
        };
        self.worker.run(job).await
    }
}
