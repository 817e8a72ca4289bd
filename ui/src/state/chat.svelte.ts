import { Channel } from "@tauri-apps/api/core";

import { CHAT_DEFAULTS, commands } from "../bindings";
import type { ChatSettings, Conversation, ConversationTitle, Progress } from "../bindings";
import { Action, Reading } from "../calls.svelte";
import { library } from "./library.svelte";

/** How often a growing reply is drawn. Each token would take time from the model. */
const DRAW_EVERY_MS = 80;

const blank = (model: string, settings: ChatSettings): Conversation => ({
  id: null,
  model,
  settings,
  turns: [],
  forgotten: 0,
});

class Chat {
  #conversation = $state.raw(blank("", CHAT_DEFAULTS));
  conversation: Conversation = $derived({
    ...this.#conversation,
    model: this.#conversation.model || (library.runnable[0] ?? ""),
  });
  saved = new Reading<ConversationTitle[]>();
  filing = new Action();

  #forced?: string;
  draft = $state("");
  replying = new Action();
  /** The message that is being answered, or that failed, with its reply so far. */
  pending = $state.raw<{ message: string; text: string; progress?: Progress }>();

  begin(model = this.conversation.model): void {
    this.#show(blank(model, this.conversation.settings));
  }

  change(change: Partial<Conversation>): void {
    // Another model or context may have room for the turns that were forgotten.
    this.#conversation = { ...this.conversation, ...change, forgotten: 0 };
  }

  async open(id: number): Promise<void> {
    const found = await this.filing.run(commands.conversation(id));
    if (found) this.#show(found);
  }

  async delete(id: number): Promise<void> {
    await this.filing.run(commands.deleteConversation(id));
    if (id === this.conversation.id) this.begin();
    this.saved.reload();
  }

  /** With `anyway`, this model runs from now on although it does not fit. */
  async send(message: string, anyway = false): Promise<void> {
    if (anyway) this.#forced = this.conversation.model;
    const force = this.#forced === this.conversation.model;
    this.pending = { message, text: "" };
    let [text, progress]: [string, Progress?] = [""];
    const draw = () => {
      if (text !== this.pending?.text || progress !== this.pending.progress) this.pending = { message, text, progress };
    };
    const timer = setInterval(draw, DRAW_EVERY_MS);
    const onProgress = new Channel<Progress>((latest) => (progress = latest));
    const onText = new Channel<string>((piece) => (text += piece));
    const answered = await this.replying.run(commands.converse(this.conversation, message, force, onProgress, onText));
    clearInterval(timer);
    if (this.replying.error) return draw();

    this.pending = undefined;
    // Only a first reply changes the list, for which every saved conversation is read.
    if (this.conversation.id === null) this.saved.reload();
    if (answered) this.#conversation = answered;
    else this.draft ||= message;
  }

  /** Hands a message that failed back to be edited. */
  takeBack(): void {
    this.draft = [this.pending?.message, this.draft].filter(Boolean).join("\n");
    this.#show(this.conversation);
  }

  #show(conversation: Conversation): void {
    this.#conversation = conversation;
    this.pending = this.replying.error = undefined;
  }
}

export const chat = new Chat();
