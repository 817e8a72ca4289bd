<script lang="ts">
  import type { RunSummary } from "../bindings";
  import Badge from "../components/Badge.svelte";
  import { listed, rate, sentence } from "../format";
  import { outcomeBadge, runName } from "../results/runs";
  import { navigation } from "../state/navigation.svelte";

  const { runs }: { runs: RunSummary[] } = $props();

  function detail({ reason, backend, speeds }: RunSummary): string {
    if (reason) return sentence(reason);
    const figures = speeds.map(({ test, tokens_per_second }) => `${test}: ${rate(tokens_per_second)}`);
    return listed(backend, ...figures);
  }
</script>

<section class="card tight" aria-labelledby="queue">
  <h2 id="queue">Queue</h2>
  <ol class="ruled">
    {#each runs as run (run.id)}
      <li>
        <button type="button" class="row" onclick={() => navigation.open("run", run.id)}>
          <strong class="grow">{runName(run)}</strong>
          <Badge {...outcomeBadge(run)} />
          {#if detail(run)}<span class="label">{detail(run)}</span>{/if}
        </button>
      </li>
    {/each}
  </ol>
</section>

<style>
  button {
    width: 100%;
    padding-block: var(--space-2);
    row-gap: 0;
  }

  .label {
    flex-basis: 100%;
  }
</style>
