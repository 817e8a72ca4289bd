<!-- A memory bar with its figures, and a dimension line over the room that is left. -->
<script lang="ts">
  import type { Fit } from "../bindings";
  import Legend from "../components/Legend.svelte";
  import { bytes, count, words } from "../format";
  import MemoryBar from "./MemoryBar.svelte";
  import { partsOf } from "./verdicts";

  const { fit }: { fit: Fit } = $props();
</script>

{#if fit.share !== null}
  {const over = $derived(fit.share > 1)}
  {const room = $derived(over ? 1 - 1 / fit.share : 1 - fit.share)}
  <div class="stack tight">
    <p class={["dimension", { over }]}>
      <strong>{count(100 * Math.abs(1 - fit.share))}% {over ? "over budget" : "headroom"}</strong>
      <span style:width="{100 * room}%"></span>
    </p>
    <MemoryBar {fit} />
    <Legend keys={partsOf(fit).map(({ name, size }) => [`${words(name)} ${bytes(size)}`, `var(--${name})`])} />
  </div>
{/if}

<style>
  .dimension {
    display: grid;
    justify-items: end;
    color: var(--good);
    font-size: var(--text-l);
  }

  :global(.ink) .dimension {
    color: var(--signal);
  }

  .dimension.over {
    color: var(--bad);
  }

  span {
    height: 0.5rem;
    border: 1.5px solid;
    border-bottom: 0;
    transition: width var(--motion);
  }
</style>
