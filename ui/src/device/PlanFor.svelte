<script lang="ts">
  import type { Family } from "../bindings";
  import Segments from "../components/Segments.svelte";
  import { bytes, shortName } from "../format";
  import { FAMILIES, GB } from "../models/handsets";
  import { device } from "../state/device.svelte";

  const families = (["iphone", "ipad", "android"] as const).map((family) => [family, FAMILIES[family]] as const);
  const sizes = [4, 6, 8, 12, 16].map((size) => [size * GB, `${size} GB`] as const);

  function choose(family: Family | null, ram_bytes = device.handset?.ram_bytes ?? 8 * GB): void {
    device.planFor(family && { family, ram_bytes });
  }
</script>

<section class="card" aria-labelledby="plan-for">
  <h2 id="plan-for">Plan for another device</h2>
  <p class="soft">See the budgets and every verdict as they would be on a phone or tablet.</p>
  <Segments
    label="Device"
    options={[[null, "This one"], ...families]}
    bind:value={() => device.handset?.family ?? null, choose}
  />
  {#if device.handset}
    {const { family, ram_bytes } = $derived(device.handset)}
    <Segments label="Its memory" options={sizes} bind:value={() => ram_bytes ?? 0, (size) => choose(family, size)} />
    {#if device.listing.data}
      {const { capacity, recommended } = $derived(device.listing.data)}
      <p role="status">
        It has <strong>{bytes(capacity.budget.gpu_mib * 2 ** 20)}</strong> for a model.
        {#if recommended}The best fit is <strong>{shortName(recommended.model)}</strong>.{/if}
      </p>
    {/if}
  {/if}
</section>
