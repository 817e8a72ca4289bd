<script lang="ts">
  import type { Capacity } from "../bindings";
  import Button from "../components/Button.svelte";
  import Facts from "../components/Facts.svelte";
  import { bytes, sentence, words } from "../format";
  import { device } from "../state/device.svelte";
  import { study } from "../state/study.svelte";

  const { capacity }: { capacity: Capacity } = $props();
  const { budget, tier } = $derived(capacity);
  const budgets = $derived([
    ["GPU", budget.gpu_mib, budget.gpu_source],
    ["Host", budget.host_mib, budget.host_source],
  ] as const);
  const facts = $derived.by(() => {
    const known: [string, string][] = [["Tier", words(tier)]];
    if (budget.gpu_mib > 0)
      known.push(["GPU and host memory", budget.strategy === "unified" ? "One pool" : "Separate"]);
    return known;
  });
</script>

<dl class="columns short">
  {#each budgets as [name, mib, source] (name)}
    <div>
      <dt class="label">{name}</dt>
      <dd class="size">{mib === 0 ? "None" : bytes(mib * 2 ** 20)}</dd>
      <dd class="label">{sentence(source)}</dd>
    </div>
  {/each}
</dl>
<Facts {facts} />
{#if !device.handset}
  <div class="row">
    <Button disabled={device.change.busy || study.isLive} onclick={() => device.measureAgain()}>Look again</Button>
    {#if device.preferences.data?.lowered?.length}
      <Button onclick={() => device.prefer({ lowered: [] })}>Reset the lowered budget</Button>
    {/if}
  </div>
{/if}

<style>
  .size {
    font-size: var(--text-xl);
    font-weight: 680;
    line-height: 1.15;
  }
</style>
