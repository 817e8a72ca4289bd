<script lang="ts">
  import ChevronLeft from "@lucide/svelte/icons/chevron-left";
  import ChevronRight from "@lucide/svelte/icons/chevron-right";

  import type { Column, FailureKind, RunPage, Speed } from "../bindings";
  import Badge from "../components/Badge.svelte";
  import Button from "../components/Button.svelte";
  import Segments from "../components/Segments.svelte";
  import { count, counted, listed, moment, rate, words } from "../format";
  import { navigation } from "../state/navigation.svelte";
  import { view } from "../state/results.svelte";
  import { outcomeBadge, runName } from "./runs";

  const COLUMNS: Column[] = ["model", "device", "date", "decode", "prefill"];

  const { runs }: { runs: RunPage } = $props();
  const { request } = view;
  const order = $derived(request.descending ? "descending" : "ascending");

  function sortBy(column: Column): void {
    request.descending = column === request.column ? !request.descending : column !== "model" && column !== "device";
    [request.column, request.page] = [column, 0];
  }

  function showOnly(failure: FailureKind | null): void {
    [request.failure, request.page] = [failure, 0];
  }

  $effect(() => {
    if (request.failure && !runs.failures.some(([kind]) => kind === request.failure)) showOnly(null);
  });
</script>

{#snippet sorter(column: Column)}
  <button
    type="button"
    class={["label", column === request.column && ["sorted", order]]}
    onclick={() => sortBy(column)}
  >
    {words(column)}
  </button>
{/snippet}

{#snippet speed(figure: Speed | null)}
  <td class="speed">
    {#if figure}
      <strong>{rate(figure.tokens_per_second)}</strong>
      <span class="label">± {rate(figure.deviation, figure.tokens_per_second)}</span>
    {:else}
      <span class="soft">–</span>
    {/if}
  </td>
{/snippet}

<section class="card tight" aria-labelledby="runs">
  <div class="row spread">
    <h2 id="runs">{counted(runs.total, "run")}</h2>
    {#if runs.failures.length > 0}
      <Segments
        label="Failures by kind"
        options={[
          [null, "All"],
          ...runs.failures.map(([kind, many]) => [kind, `${words(kind)} (${count(many)})`] as const),
        ]}
        bind:value={() => request.failure, showOnly}
      />
    {/if}
  </div>
  <table aria-label="Runs, with speeds in tokens a second">
    <thead>
      <tr>
        {#each COLUMNS as column (column)}
          <th scope="col" class={column} aria-sort={column === request.column ? order : undefined}>
            {@render sorter(column)}
            <!-- A phone shows the date under the model. -->
            {#if column === "model"}<span class="narrow">{@render sorter("date")}</span>{/if}
          </th>
        {/each}
      </tr>
    </thead>
    <tbody>
      {#each runs.rows as { run, decode, prefill } (run.id)}
        {const processor = $derived(listed(run.device, run.backend))}
        <tr>
          <th scope="row">
            <button type="button" onclick={() => navigation.open("run", run.id)}>
              {runName(run)}
              <Badge {...outcomeBadge(run)} />
              <span class="label narrow">{listed(processor, moment(run.created_at))}</span>
            </button>
          </th>
          <td class="device">
            {processor} <span class="label">{listed(run.engine, run.imported && "imported")}</span>
          </td>
          <td class="date label">{moment(run.created_at)}</td>
          {@render speed(decode)}
          {@render speed(prefill)}
        </tr>
      {/each}
    </tbody>
  </table>
  {#if runs.pages > 1}
    <div class="row spread">
      <Button
        icon={ChevronLeft}
        label="Previous page"
        disabled={runs.page === 0}
        onclick={() => (request.page = runs.page - 1)}
      />
      <p class="label" role="status">Page {count(runs.page + 1)} of {count(runs.pages)}</p>
      <Button
        icon={ChevronRight}
        label="Next page"
        disabled={runs.page + 1 === runs.pages}
        onclick={() => (request.page = runs.page + 1)}
      />
    </div>
  {/if}
</section>

<style>
  section {
    container-type: inline-size;
  }

  table {
    width: 100%;
    border-collapse: collapse;
    table-layout: fixed;
    font-size: 0.9375rem;
  }

  th,
  td {
    padding: 0;
  }

  tbody tr {
    border-top: 1px solid var(--line);
  }

  button {
    width: 100%;
  }

  tbody button {
    padding: var(--space-2) var(--space-2) var(--space-2) 0;
    font-weight: 600;
  }

  .sorted {
    color: var(--text);
    font-weight: 680;
  }

  .ascending::after {
    content: " ↑";
  }

  .descending::after {
    content: " ↓";
  }

  .decode,
  .prefill {
    width: 23%;
  }

  .speed,
  :is(.decode, .prefill) button {
    text-align: end;
  }

  td .label,
  .narrow {
    display: block;
  }

  .device,
  .date {
    display: none;
  }

  .model {
    text-align: start;
  }

  .model button {
    width: auto;
    min-width: 4rem;
  }

  .model .narrow {
    display: inline;
  }

  @container (min-width: 38rem) {
    .device,
    .date {
      display: table-cell;
      padding: var(--space-1) var(--space-2);
    }

    th.device {
      width: 25%;
    }

    th.date {
      width: 17%;
    }

    .decode,
    .prefill {
      width: 11%;
    }

    .narrow,
    .model .narrow {
      display: none;
    }
  }
</style>
