<!-- The whole bar is the budget. Of a plan that is larger, the part past the budget is marked. -->
<script lang="ts">
  import type { Fit } from "../bindings";
  import { percent } from "../format";
  import { partsOf } from "./verdicts";

  const { fit }: { fit: Fit } = $props();
  const share = $derived(fit.share ?? 0);
</script>

<span class="bar segmented" role="img" aria-label="{percent(fit.share)} of the budget">
  <span class="plan" style:width="{100 * Math.min(share, 1)}%">
    {#each partsOf(fit) as { name, size } (name)}
      <span style:flex={size / 1024} style:background="var(--{name})"></span>
    {/each}
  </span>
  {#if share > 1}<span class="over" style:left="{100 / share}%"></span>{/if}
</span>

<style>
  .bar {
    position: relative;
    display: flex;
    height: var(--meter, 0.875rem);
    background: var(--line);
  }

  .plan {
    display: flex;
    min-width: var(--segment, 4px);
    transition: width var(--motion);
  }

  .over {
    position: absolute;
    inset: 0;
    background: var(--bad);
  }
</style>
