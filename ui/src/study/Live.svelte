<script lang="ts">
  import Pause from "@lucide/svelte/icons/pause";
  import Play from "@lucide/svelte/icons/play";

  import { commands, type StudyState } from "../bindings";
  import Button from "../components/Button.svelte";
  import Meter from "../components/Meter.svelte";
  import { percent } from "../format";
  import { transferText } from "../models/transfer";
  import { runName } from "../results/runs";
  import Speeds from "../results/Speeds.svelte";
  import { study } from "../state/study.svelte";
  import Queue from "./Queue.svelte";

  const { state }: { state: StudyState | null } = $props();
  const runs = $derived(state?.runs.filter(({ status }) => status !== "skipped") ?? []);
  const current = $derived(runs.find(({ status }) => status === "running"));
  const left = $derived(runs.filter(({ status }) => status === "queued").length);
  const isPaused = $derived(state?.phase === "paused");
  const progress = $derived(state?.progress);
  const stage = $derived(
    study.isCancelling ? "Cancelling" : isPaused ? "Paused" : (progress?.label ?? "Getting ready"),
  );
</script>

<section class="card ink" aria-label="Progress">
  <div>
    <p class="soft">{current ? `Run ${runs.length - left} of ${runs.length}` : "Starting"}</p>
    <h2 tabindex="-1" {@attach (heading) => heading.focus({ preventScroll: true })}>
      {current ? runName(current) : "Preparing the queue"}
    </h2>
  </div>
  <div class="stack tight">
    <p class="row spread">
      <strong role="status">{stage}</strong>
      <span class="soft">
        {progress?.transfer ? transferText(progress.transfer) : progress ? percent(progress.fraction) : ""}
      </span>
    </p>
    <Meter label={stage} value={progress?.fraction ?? null} />
  </div>
  <div class="row">
    <Button
      kind={isPaused ? "primary" : "plain"}
      icon={isPaused ? Play : Pause}
      wary
      disabled={!state || study.isCancelling}
      onclick={() => study.control.run(commands.pauseStudy(!isPaused))}
    >
      {isPaused ? "Resume" : "Pause"}
    </Button>
    <Button wary disabled={study.isCancelling} onclick={() => study.cancel()}>Cancel</Button>
  </div>
</section>
<div class="card"><Speeds tests={state?.measurements.map((timed) => ({ ...timed, ...timed.test })) ?? []} /></div>
{#if state && state.runs.length > 1}<Queue runs={state.runs} />{/if}

<style>
  section {
    --meter: 1.75rem;
    --segment: 6px;
  }

  h2 {
    font-size: var(--text-xl);
  }
</style>
