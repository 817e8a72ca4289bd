<script lang="ts">
  import Play from "@lucide/svelte/icons/play";

  import type { StudyState } from "../bindings";
  import Button from "../components/Button.svelte";
  import { counted, sentence, shortName } from "../format";
  import RunDetails from "../results/RunDetails.svelte";
  import { runName } from "../results/runs";
  import { navigation } from "../state/navigation.svelte";
  import { study } from "../state/study.svelte";
  import Queue from "./Queue.svelte";

  const { state }: { state: StudyState } = $props();
  const isStopped = $derived(state.phase === "stopped");
  const done = $derived(state.runs.filter(({ status }) => status === "done").length);
  const sole = $derived(state.runs.length === 1 && !isStopped ? state.runs[0] : undefined);

  function title(): string {
    if (study.interrupted) return "Headroom closed during this study";
    if (isStopped) return "The study was stopped";
    return done > 0 ? "Measured on this device" : "Nothing could be measured";
  }
</script>

<section class="card ink" aria-labelledby="ending">
  <div class="stack tight">
    <h2 id="ending" tabindex="-1" {@attach (heading) => heading.focus({ preventScroll: true })}>{title()}</h2>
    <p class="soft">
      {#if study.interrupted}
        It was running {runName(study.interrupted)}.
        {#if study.interrupted.reason}{sentence(study.interrupted.reason)}{/if}
      {/if}
      {done} of {counted(state.runs.length, "run")} measured{done > 0 ? ", checked and saved" : ""}.
    </p>
    {#each state.choices as { model, use_gpu, reason } (model)}
      <p><strong>Use the {use_gpu ? "GPU" : "CPU"} for {shortName(model)}.</strong> {reason}</p>
    {/each}
  </div>
  <div class="row">
    {#if isStopped}
      <Button kind="primary" icon={Play} wary onclick={() => study.resume()}>Go on with the rest</Button>
    {:else if done > 0}
      <Button kind="primary" wary onclick={() => navigation.go("results")}>Compare</Button>
    {/if}
    <Button wary onclick={() => study.dismiss()}>New study</Button>
  </div>
</section>
{#if sole}
  <div class="card"><RunDetails id={sole.id} /></div>
{:else}
  <Queue runs={state.runs} />
{/if}

<style>
  section {
    display: flex;
    flex-wrap: wrap;
    align-items: center;
  }

  .stack {
    flex: 1 1 22rem;
  }

  h2 {
    font-size: clamp(1.375rem, 1rem + 1.4vw, 2rem);
  }
</style>
