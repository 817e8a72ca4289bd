//! Conversations. The caller keeps the messages, and the engine thread keeps the model and its
//! cache until another job needs the device.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Instant;

use headroom_engine::{Cancel, Session};
use headroom_text::{ChatTemplate, Message, Role, Tokenizer};

use super::Draft;
use super::prompt::{check_bulk, check_message, check_prompt};
use crate::fit::Room;
use crate::job::Backends;
use crate::{
    Error, ErrorCode, FitOptions, Generation, Headroom, Monitor, Reply, Report, Result, Stage,
    Target, model,
};

/// The tokens that a CPU reads between two looks at whether to stop.
const CPU_CHUNK: usize = 64;
/// A template may word the start of a reply otherwise once it is history, so recurrent state is
/// kept from this far before a prompt's end.
const UNSETTLED_TOKENS: usize = 8;
/// Old turns are forgotten once less than this part of the context is left for a reply.
const REPLY_PART: u32 = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct ChatModel {
    pub name: String,
    pub target: Target,
    pub options: FitOptions,
    /// Runs a model that does not fit.
    pub force: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Exchange {
    pub user: String,
    pub assistant: String,
}

#[derive(Clone, Debug)]
pub struct ChatRequest {
    pub model: ChatModel,
    pub system: Option<String>,
    /// Oldest first.
    pub history: Vec<Exchange>,
    pub message: String,
    pub reply: Reply,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ChatReady {
    pub context: u32,
    pub report: Report,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ChatReply {
    pub generation: Generation,
    pub context: u32,
    /// The prompt's tokens that were in the cache already.
    pub reused_tokens: u32,
    /// How many of the oldest exchanges were left out to make room. Leave them out of the next
    /// request too, so that it can reuse the cache.
    pub forgotten: u32,
}

impl Headroom {
    /// Loads the model ahead of the first message.
    pub async fn open_chat(&self, model: ChatModel, monitor: &Monitor) -> Result<ChatReady> {
        let ready = |chat: &mut Chat, _: &Monitor| {
            Ok(ChatReady { context: chat.context, report: chat.session.report() })
        };
        self.with_chat(model, monitor, ready).await
    }

    /// Passes on the text as it comes. Cancelling `monitor` ends a reply that has begun with
    /// [`crate::Finish::Cancelled`], and keeps the cache.
    pub async fn chat(
        &self,
        request: ChatRequest,
        monitor: &Monitor,
        on_text: impl FnMut(&str) + Send + 'static,
    ) -> Result<ChatReply> {
        request.reply.validate()?;
        check_message(&request.message)?;
        let model = request.model.clone();
        self.with_chat(model, monitor, |chat, monitor| chat.answer(request, monitor, on_text)).await
    }

    /// Frees the chat's model.
    pub async fn close_chat(&self) -> Result<()> {
        let close = |backends: &mut Backends| {
            backends.resident = None;
            Ok(())
        };
        self.worker.run(close).await
    }

    async fn with_chat<T: Send + 'static>(
        &self,
        model: ChatModel,
        monitor: &Monitor,
        work: impl FnOnce(&mut Chat, &Monitor) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (path, monitor) = (self.locate(&model.name, monitor).await?, monitor.clone());
        let job = move |backends: &mut Backends| {
            monitor.check()?;
            let kept = backends.resident.take().and_then(|kept| kept.downcast::<Chat>().ok());
            let mut chat = match kept.filter(|chat| chat.model == model && chat.path == path) {
                Some(chat) => chat,
                None => Box::new(Chat::load(backends, model, &path, &monitor)?),
            };
            let outcome = work(&mut chat, &monitor);
            // After any other failure the cache can't be trusted.
            let is_refusal = |error: &Error| {
                use ErrorCode::{Cancelled, ContextFull, InvalidRequest};
                matches!(error.code, Cancelled | ContextFull | InvalidRequest)
            };
            if outcome.as_ref().err().is_none_or(is_refusal) {
                backends.resident = Some(chat);
            }
            outcome
        };
        self.worker.run(job).await
    }
}

struct Chat {
    model: ChatModel,
    path: PathBuf,
    tokenizer: Tokenizer,
    template: ChatTemplate,
    session: Session,
    context: u32,
    longest_context: u32,
    /// The cache holds the first of these, as many as the session's position says.
    tokens: Vec<u32>,
}

impl Chat {
    fn load(
        backends: &mut Backends,
        choice: ChatModel,
        path: &Path,
        monitor: &Monitor,
    ) -> Result<Self> {
        let model = model::open(path)?;
        let metadata = &model.file().header().metadata;
        let tokenizer = Tokenizer::from_metadata(metadata)?;
        let template = ChatTemplate::from_metadata(metadata)?;
        let settings =
            Room::find(backends, &choice.target)?.admit(&model, choice.options, choice.force)?;
        // A session never works again once cancelled, and this one outlives the job that loads it.
        let cancel = Cancel::default();
        let mut report = |load| {
            monitor.load(load);
            if monitor.check().is_err() {
                cancel.cancel();
            }
        };
        let backend = backends.get(&choice.target)?;
        let session = Session::load(&model, &backend, &settings, &cancel, &mut report)?;
        cancel.check()?;
        Ok(Self {
            model: choice,
            path: path.to_owned(),
            tokenizer,
            template,
            session,
            context: settings.context,
            longest_context: model.spec().trained_context,
            tokens: Vec::new(),
        })
    }

    fn answer(
        &mut self,
        request: ChatRequest,
        monitor: &Monitor,
        mut on_text: impl FnMut(&str),
    ) -> Result<ChatReply> {
        let start = Instant::now();
        let (forgotten, prompt) = self.prompt(&request)?;
        // The last token is always read, since the reply's first is drawn from its logits.
        let pairs = self.tokens.iter().zip(&prompt[..prompt.len() - 1]);
        let shared = pairs.take_while(|(cached, wanted)| cached == wanted).count();
        let reused_tokens = self.session.rewind(0, shared as u32);
        self.tokens.clone_from(&prompt);
        self.read_up_to_last_chunk(&request.reply, monitor)?;

        let mut draft = Draft::new(&request.reply, &self.tokenizer, prompt);
        let generation = draft.write(&mut self.session, request.message, start, |text| {
            on_text(text);
            monitor.check().map_or(ControlFlow::Break(()), ControlFlow::Continue)
        })?;
        self.tokens = draft.tokens;
        Ok(ChatReply { generation, context: self.context, reused_tokens, forgotten })
    }

    /// The tokens to reply to, after how many of the oldest exchanges they leave out. Forgetting
    /// voids the cache, so it frees half of the context at once.
    fn prompt(&self, request: &ChatRequest) -> Result<(u32, Vec<u32>)> {
        check_bulk(&self.tokenizer, &request.message, self.context)?;
        let without = |forgotten: usize| {
            let system = request.system.iter().map(|text| Message::new(Role::System, text));
            let past = request.history[forgotten..].iter().flat_map(|past| {
                [
                    Message::new(Role::User, &past.user),
                    Message::new(Role::Assistant, &past.assistant),
                ]
            });
            let last = Message::new(Role::User, &request.message);
            let messages: Vec<_> = system.chain(past).chain([last]).collect();
            self.template.encode(&self.tokenizer, &messages)
        };
        let (mut forgotten, mut tokens) = (0, without(0)?);
        let for_reply = request.reply.limit.min(self.context / REPLY_PART);
        if tokens.len() > (self.context - for_reply) as usize {
            let over_half = |&count: &usize| {
                without(count).is_ok_and(|tokens| tokens.len() > self.context as usize / 2)
            };
            forgotten = (0..request.history.len()).collect::<Vec<_>>().partition_point(over_half);
            tokens = without(forgotten)?;
        }
        check_prompt(tokens.len(), self.context, self.longest_context)?;
        Ok((forgotten as u32, tokens))
    }

    /// In pieces, so that a long prompt shows progress and can be stopped.
    fn read_up_to_last_chunk(&mut self, reply: &Reply, monitor: &Monitor) -> Result<()> {
        let first = self.session.position(0) as usize;
        let unread = &self.tokens[first..];
        let marked =
            self.session.needs_mark().then(|| unread.len().saturating_sub(UNSETTLED_TOKENS));
        loop {
            monitor.check()?;
            let done = self.session.position(0) as usize - first;
            let fraction = done as f32 / unread.len() as f32;
            monitor.report(Stage::Generation, "Reading the prompt", fraction);
            let Report { gpu_layers, layers, chunk, .. } = self.session.report();
            let end = done + if gpu_layers == layers { chunk as usize } else { CPU_CHUNK };
            let end = end.min(marked.unwrap_or(end));
            if end >= unread.len() || end == done {
                return Ok(self.session.mark()?);
            }
            self.session.feed(0, &unread[done..end], &reply.sampling)?;
        }
    }
}
