<script lang="ts">
  import { type Chart, commands, type Comparison } from "../bindings";
  import { Reading } from "../calls.svelte";
  import Legend from "../components/Legend.svelte";
  import Read from "../components/Read.svelte";
  import Segments from "../components/Segments.svelte";
  import { counted } from "../format";
  import { view } from "../state/results.svelte";
  import { study } from "../state/study.svelte";
  import { seriesColour } from "./colours";
  import Figure from "./Figure.svelte";

  const COMPARISONS: Record<Comparison, { name: string; subject: string; lack: string }> = {
    models: { name: "Models", subject: "On", lack: "No run has finished yet." },
    size: { name: "Size", subject: "", lack: "No finished run has its model's size." },
    depth: { name: "Depth", subject: "On", lack: "No run was timed with tokens already in its context." },
    cpu_and_gpu: {
      name: "CPU, GPU",
      subject: "On",
      lack: "No model has run on both. A study on a GPU can run on the CPU too.",
    },
    devices: { name: "Devices", subject: "For", lack: "No run has finished yet." },
  };
  const options = Object.entries(COMPARISONS).map(([kind, { name }]) => [kind as Comparison, name] as const);

  const chart = new Reading<Chart>();
  $effect(() => {
    const { filter, comparison, subject } = view;
    void [study.revision, view.changes];
    chart.load(() => commands.chartRuns(filter, comparison, subject));
  });
</script>

<section class="card" aria-label="Plots">
  <div class="columns controls">
    <Segments label="Compare" {options} bind:value={view.comparison} />
    {#if chart.data?.subject}
      {const { comparison, subjects, subject } = $derived(chart.data)}
      <label class="row">
        <span class="label">{COMPARISONS[comparison].subject}</span>
        <select class="grow" bind:value={() => subject, (chosen) => (view.subject = chosen)}>
          {#each subjects as name (name)}<option>{name}</option>{/each}
        </select>
      </label>
    {/if}
  </div>
  <Read from={chart} what="the plots">
    {#snippet children({ comparison, series, decode, prefill, left_out })}
      {#if decode.length + prefill.length === 0}
        <p class="well soft">{COMPARISONS[comparison].lack}</p>
      {:else}
        {#if series.some(Boolean)}<Legend keys={series.map((name, index) => [name, seriesColour(index)])} />{/if}
        <div class="columns figures">
          <Figure phase="decode" marks={decode} {comparison} {series} />
          <Figure phase="prefill" marks={prefill} {comparison} {series} />
        </div>
        <p class="label">
          The newest finished run of each, with one standard deviation either way.
          {#if comparison === "size"}Touch or point at a dot for its model.{/if}
          {#if left_out > 0}There is no room for {counted(left_out, "older run")}: narrow the results above.{/if}
        </p>
      {/if}
    {/snippet}
  </Read>
</section>

<style>
  .controls {
    --column: 24rem;
  }

  .figures {
    gap: var(--space-5) 2.5rem;
  }
</style>
