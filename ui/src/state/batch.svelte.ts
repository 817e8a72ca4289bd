import { Channel } from "@tauri-apps/api/core";

import { commands } from "../bindings";
import type { BatchRow, BatchSummary, Conversation, Progress, Prompt } from "../bindings";
import { Action } from "../calls.svelte";

/** The list of prompts and its replies, which a stray tap beside their sheet must not lose. */
class Batch {
  text = $state("");
  prompts = $state.raw<Prompt[]>([]);
  rows = $state<BatchRow[]>([]);
  progress = $state.raw<Progress>();
  summary = $state.raw<BatchSummary>();
  answering = new Action();

  async run({ model, settings }: Conversation): Promise<void> {
    [this.rows, this.progress, this.summary] = [[], undefined, undefined];
    this.prompts = (await this.answering.run(commands.readPrompts(this.text))) ?? [];
    if (this.answering.error) return;
    const onProgress = new Channel<Progress>((latest) => (this.progress = latest));
    const onRow = new Channel<BatchRow>((row) => this.rows.push(row));
    this.summary = await this.answering.run(commands.runBatch(model, settings, this.prompts, onProgress, onRow));
  }
}

export const batch = new Batch();
