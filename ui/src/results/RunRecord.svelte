<script lang="ts">
  import type { Run } from "../bindings";
  import Badge from "../components/Badge.svelte";
  import Facts from "../components/Facts.svelte";
  import Problem from "../components/Problem.svelte";
  import { bytes, count, duration, listed, moment, rate, sentence } from "../format";
  import Agreement from "./Agreement.svelte";
  import RunReport from "./RunReport.svelte";
  import { outcomeBadge, runName } from "./runs";
  import Speeds from "./Speeds.svelte";

  const { run }: { run: Run } = $props();
  const { device, generation } = $derived(run);
  const planned = $derived(run.planned_total_bytes ?? run.planned_bytes);
  const memory = $derived([
    ["Planned", planned, "var(--edge)"],
    ["Measured peak", run.measured_bytes, "var(--weights)"],
  ] as const);
  const most = $derived(Math.max(planned ?? 0, run.measured_bytes ?? 0));
</script>

<div>
  <p class="row">
    <strong>{runName({ model: run.model.name, variant: run.model.variant })}</strong>
    <Badge {...outcomeBadge(run)} />
  </p>
  <p class="label">{listed(device.gpu ?? device.cpu, device.backend, moment(run.started_at ?? run.created_at))}</p>
</div>

{#if run.valid === false}
  <Problem title="These speeds do not count" error={{ message: run.reason ?? "The output was wrong" }} />
{:else if run.failure}
  <Problem title="The run failed" error={{ message: run.reason ?? "No reason was recorded" }} />
{:else if run.reason}
  <p>{sentence(run.reason)}</p>
{/if}

{#if run.tests.length > 0}
  <Speeds tests={run.tests.map((test) => ({ ...test, seconds: test.samples.map(({ seconds }) => seconds) }))} />
  {#if Number(run.settings.sequences) > 1}
    <p class="label">Each speed is the total of {count(run.settings.sequences)} sequences that ran at once.</p>
  {/if}
{/if}
{#each run.skipped_depths as { depth, reason }, index (index)}
  <p class="label">Not timed after {count(depth)} tokens. {sentence(reason)}</p>
{/each}
{#if run.report?.fallback}<p class="label">Slower kernels were used. {sentence(run.report.fallback)}</p>{/if}

{#if generation}
  {const speed = $derived(generation.tokens_per_second)}
  <Facts
    facts={[
      ["Load time", duration(run.load_seconds)],
      ["First token", duration(generation.first_token_seconds)],
      ["Reply speed", speed === null ? "too short to time" : `${rate(speed)} tokens/s`],
    ]}
  />
{/if}

<Agreement checks={run.agreement} />

{#if most > 0}
  <div class="stack tight">
    <h3>Memory</h3>
    {#each memory as [name, size, colour] (name)}
      <p class="memory">
        <span class="label">{name}</span>
        <span><i class="segmented" style:width="{(100 * (size ?? 0)) / most}%" style:background={colour}></i></span>
        <strong>{bytes(size)}</strong>
      </p>
    {/each}
  </div>
{/if}

<div class="ruled">
  {#if generation}
    <details>
      <summary>The model's reply</summary>
      <blockquote class="well verbatim" dir="auto">{generation.text}</blockquote>
    </details>
  {/if}
  <details>
    <summary>Report</summary>
    <RunReport {run} />
  </details>
  {#if run.log.length > 0}
    <details>
      <summary>Log</summary>
      <p class="well label verbatim">{run.log.join("\n")}</p>
    </details>
  {/if}
</div>

<style>
  .memory {
    display: grid;
    grid-template-columns: min(6rem, 30%) 1fr min(4.75rem, 30%);
    align-items: center;
    gap: var(--space-2);
  }

  .memory strong {
    text-align: end;
  }

  i {
    display: block;
    height: 0.875rem;
  }

  details[open] {
    padding-bottom: var(--space-3);
  }
</style>
