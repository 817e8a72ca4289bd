<script lang="ts">
  import { onDestroy } from "svelte";

  import { commands } from "../bindings";
  import Button from "../components/Button.svelte";
  import Meter from "../components/Meter.svelte";
  import Problem from "../components/Problem.svelte";
  import { counted, duration, shortName } from "../format";
  import { batch } from "../state/batch.svelte";
  import { chat } from "../state/chat.svelte";
  import { study } from "../state/study.svelte";
  import Reply from "./Reply.svelte";

  const { answering, prompts, rows, progress, summary } = $derived(batch);

  onDestroy(commands.cancelBatch);
</script>

<label class="field">
  <span class="label">
    One prompt a line. {shortName(chat.conversation.model)} answers them side by side, and the replies are not saved.
  </span>
  <textarea rows="5" dir="auto" bind:value={batch.text}></textarea>
</label>
<div>
  <Button
    kind="primary"
    wary
    disabled={!batch.text.trim() || study.isLive}
    onclick={answering.busy ? commands.cancelBatch : () => batch.run(chat.conversation)}
  >
    {answering.busy ? "Stop" : "Answer all"}
  </Button>
</div>
{#if answering.busy}<Meter label={progress?.label ?? "Starting"} value={progress?.fraction ?? null} />{/if}
<Problem title="The prompts were not answered" error={answering.error} />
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
