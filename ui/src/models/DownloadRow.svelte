<script lang="ts">
  import Pause from "@lucide/svelte/icons/pause";
  import Play from "@lucide/svelte/icons/play";
  import X from "@lucide/svelte/icons/x";

  import { commands, type Download } from "../bindings";
  import Button from "../components/Button.svelte";
  import Confirm from "../components/Confirm.svelte";
  import Meter from "../components/Meter.svelte";
  import Problem from "../components/Problem.svelte";
  import { listed, shortName, words } from "../format";
  import { library } from "../state/library.svelte";
  import { study } from "../state/study.svelte";
  import { transferText } from "./transfer";

  const { download }: { download: Download } = $props();
  const { name, state, transfer } = $derived(download);
  const isMoving = $derived(state.kind === "active" || state.kind === "queued");
  const stage = $derived(words(state.kind === "active" ? state.stage : state.kind));
</script>

<div class="stack tight" role="group" aria-label="Download of {shortName(name)}">
  <div class="row">
    <div class="grow">
      <strong>{shortName(name)}</strong>
      <p class="label">
        {listed(stage, transfer && transferText(transfer), isMoving && study.isLive && "waits while a study times")}
      </p>
    </div>
    {#if state.kind !== "failed"}
      <Button
        icon={isMoving ? Pause : Play}
        label={isMoving ? "Pause" : "Resume"}
        onclick={() => (isMoving ? commands.pauseDownload(name) : library.download(name))}
      />
    {/if}
    <Confirm
      icon={X}
      label="Cancel the download"
      verb="Discard"
      question="Discard what has been downloaded?"
      onconfirm={() => library.cancel(name)}
    />
  </div>
  {#if state.kind === "failed"}
    <Problem title="The download failed" error={state.error} retry={() => library.download(name)} />
  {:else}
    <Meter
      label={stage}
      value={transfer?.total_bytes ? transfer.done_bytes / transfer.total_bytes : isMoving ? null : 0}
    />
  {/if}
</div>
