<script lang="ts">
  import { Channel } from "@tauri-apps/api/core";
  import { onDestroy } from "svelte";

  import { type BatchRow, type BatchSummary, commands, type Progress, type Prompt } from "../bindings";
  import { Action } from "../calls.svelte";
  import Button from "../components/Button.svelte";
  import Meter from "../components/Meter.svelte";
  import Problem from "../components/Problem.svelte";
  import { counted, duration, shortName } from "../format";
  import { chat } from "../state/chat.svelte";
  import { study } from "../state/study.svelte";
  import Reply from "./Reply.svelte";

  const action = new Action();
  let text = $state("");
  let prompts = $state.raw<Prompt[]>([]);
  let rows = $state<BatchRow[]>([]);
  let progress = $state.raw<Progress>();
  let summary = $state.raw<BatchSummary>();

  async function run(): Promise<void> {
    [rows, progress, summary] = [[], undefined, undefined];
    prompts = (await action.run(commands.readPrompts(text))) ?? [];
    if (action.error) return;
    const { model, settings } = chat.conversation;
    const onProgress = new Channel<Progress>((latest) => (progress = latest));
    const onRow = new Channel<BatchRow>((row) => rows.push(row));
    summary = await action.run(commands.runBatch(model, settings, prompts, onProgress, onRow));
  }

  onDestroy(commands.cancelBatch);
</script>

<label class="field">
  <span class="label">
    One prompt a line. {shortName(chat.conversation.model)} answers them side by side, and the replies are not saved.
  </span>
  <textarea rows="5" dir="auto" bind:value={text}></textarea>
</label>
<div>
  <Button
    kind="primary"
    wary
    disabled={!text.trim() || study.isLive}
    onclick={action.busy ? commands.cancelBatch : run}
  >
    {action.busy ? "Stop" : "Answer all"}
  </Button>
</div>
{#if action.busy}<Meter label={progress?.label ?? "Starting"} value={progress?.fraction ?? null} />{/if}
<Problem title="The prompts were not answered" error={action.error} />
{#if summary}
  <p role="status">
    {counted(summary.decode.tokens, "token")} decoded in {duration(summary.decode.seconds)}, {counted(
      summary.parallel,
      "prompt",
    )} at a time.
  </p>
{/if}
{#each rows as row (row.index)}
  <div class="well stack tight">
    <strong dir="auto">{prompts[row.index]?.text}</strong>
    <Reply text={row.finish === "stop" ? row.text : `${row.text}…`} />
  </div>
{/each}
