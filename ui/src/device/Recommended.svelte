<script lang="ts">
  import Gauge from "@lucide/svelte/icons/gauge";

  import Badge from "../components/Badge.svelte";
  import Button from "../components/Button.svelte";
  import Meter from "../components/Meter.svelte";
  import Problem from "../components/Problem.svelte";
  import { nameOf, shortName } from "../format";
  import Headroom from "../models/Headroom.svelte";
  import { device } from "../state/device.svelte";
  import { navigation } from "../state/navigation.svelte";

  const recommended = $derived(device.listing.data?.recommended);
  const isLooking = $derived(!device.listing.data && !device.listing.error);
  const fit = $derived(device.variants.find(({ model }) => model === recommended?.model));
</script>

<section class="card ink" aria-label="Recommendation">
  <div class="stack tight">
    <p class="soft">The best fit for {device.handset ? "that" : "this"} device</p>
    {#if recommended}
      {const name = $derived(nameOf(recommended.model))}
      <h2 class="row"><span class="figure">{name.title}</span> <Badge tone="good" text={name.variant} /></h2>
      <p class="soft">{recommended.reason}</p>
    {:else if isLooking}
      <h2 class="figure soft">Finding it…</h2>
      <p class="soft">
        Headroom is checking how much memory is free here, and how fast it can be read. This takes a few seconds.
      </p>
    {:else if device.listing.data}
      <h2 class="figure">No model leaves room</h2>
      <p class="soft">None is both small and fast enough to recommend. Models has each one's verdict.</p>
    {/if}
  </div>
  {#if fit}
    <Headroom {fit} />
  {:else if isLooking}
    <div class="looking"><Meter label="Finding the best fit" value={null} /></div>
  {/if}
  <Problem title="Headroom could not find what fits" error={device.listing.error} retry={() => device.refresh()} />
  <div class="row actions">
    <Button kind="primary" icon={Gauge} onclick={() => navigation.go("study")}>Measure this device</Button>
    {#if recommended}
      {const faster = $derived(recommended.faster)}
      <Button onclick={() => navigation.open("variant", recommended.model)}>See this model</Button>
      {#if faster}
        <Button onclick={() => navigation.open("variant", faster)}>Faster: {shortName(faster)}</Button>
      {/if}
    {/if}
  </div>
</section>

<style>
  section {
    --meter: 2.5rem;
    --segment: 6px;
    gap: var(--space-5);
  }

  /* As tall as what will replace it, so that the buttons stay where they are. */
  .looking {
    padding-block: 2.66rem 1.64rem;
  }

  h2 {
    gap: var(--space-2) var(--space-3);
  }

  .figure {
    font-size: clamp(1.625rem, 1rem + 3vw, 3rem);
  }

  @media (max-width: 30rem) {
    .actions > :global(*) {
      flex: 1 1 100%;
    }
  }
</style>
