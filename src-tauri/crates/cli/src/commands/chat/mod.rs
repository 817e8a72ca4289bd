mod input;

use headroom_core::{ChatModel, ChatReply, ChatRequest, ErrorCode, Exchange, Finish};
use input::Input;

use super::generation::{GenerationArgs, placement, seed_note, show_reply, tokens_at};
use crate::Result;
use crate::context::{Context, Sender};

const HELP: &str = "Ctrl-C stops a reply, /clear starts over, and /exit leaves. \
    End a line with \\ to go on in the next.";

#[derive(clap::Args)]
pub struct Args {
    /// A GGUF file, or owner/repo[:QUANT]
    #[arg(short, long)]
    model: String,
    /// [-sys] What the model is told before the conversation
    #[arg(long, alias = "sys", value_name = "TEXT", allow_hyphen_values = true)]
    system: Option<String>,
    #[command(flatten)]
    generation: GenerationArgs,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let model = ChatModel {
        name: args.model,
        target: args.generation.target.target(),
        options: args.generation.fit.options(),
        force: args.generation.force,
    };
    let (system, reply) = (args.system, args.generation.reply());
    reply.sampling.validate()?;
    let ready = context.headroom.open_chat(model.clone(), &context.monitor).await?;
    context.bar.note_fallback(&ready.report);
    let (place, seed) = (placement(&ready.report), seed_note(&reply.sampling));
    context.bar.note(&format!("{place}; context {}{seed}", ready.context));
    let mut input = Input::open()?;
    let is_typed = matches!(input, Input::Typed(_));
    if is_typed {
        context.bar.note(HELP);
    }

    let mut request =
        ChatRequest { model, system, history: Vec::new(), message: String::new(), reply };
    loop {
        let context = &context.renewed();
        let Some(message) = input.next(&context.monitor).await? else { return Ok(()) };
        request.message = message;
        match request.message.trim() {
            "" => {}
            "/exit" => return Ok(()),
            "/help" => context.bar.note(HELP),
            "/clear" => request.history.clear(),
            _ => match turn(&mut request, context).await {
                Err(error) => match error.downcast_ref().map(|e: &headroom_core::Error| e.code) {
                    Some(ErrorCode::Cancelled) => {
                        context.bar.note("stopped before the reply began")
                    }
                    // Someone at a keyboard can shorten the message. A script's next would mislead.
                    Some(ErrorCode::ContextFull) if is_typed => {
                        context.bar.note(&format!("error: {error}"));
                    }
                    _ => return Err(error),
                },
                Ok(reply) => context.bar.note(&closing_lines(&reply)),
            },
        }
    }
}

/// Shows the reply to `request`, and adds the exchange to its history.
async fn turn(request: &mut ChatRequest, context: &Context) -> Result<ChatReply> {
    let job = |send: Sender<String>| {
        let on_text = move |text: &str| _ = send.send(text.into());
        context.headroom.chat(request.clone(), &context.monitor, on_text)
    };
    let reply = show_reply(context, job).await?;
    request.history.drain(..reply.forgotten as usize);
    let (user, assistant) = (request.message.clone(), reply.generation.text.clone());
    request.history.push(Exchange { user, assistant });
    Ok(reply)
}

fn closing_lines(
    ChatReply { generation, context, reused_tokens, forgotten }: &ChatReply,
) -> String {
    let mut lines = format!(
        "prompt: {} tokens, {reused_tokens} from the cache; first token in {:.2} s; decode: {}",
        generation.prompt_tokens,
        generation.first_token_seconds,
        tokens_at(generation.generated_tokens.into(), generation.tokens_per_second),
    );
    if generation.finish == Finish::Cancelled {
        lines += "; stopped";
    }
    if *forgotten > 0 {
        lines += &format!(
            "\nnote: to make room, the model forgot the oldest {forgotten} of your messages and their replies"
        );
    }
    if generation.finish == Finish::ContextFull {
        lines += &format!(
            "\nnote: the context of {context} is full. Go on, and the oldest messages are forgotten; \
            /clear starts over; -c sets a longer context"
        );
    }
    lines
}
