<script lang="ts">
  import type { Preferences } from "../bindings";
  import Button from "../components/Button.svelte";
  import NumberField from "../components/NumberField.svelte";
  import Problem from "../components/Problem.svelte";
  import { device } from "../state/device.svelte";

  const { preferences }: { preferences: Preferences | undefined } = $props();
  let gpu_mib = $derived(preferences?.gpu_mib ?? null);
  let host_mib = $derived(preferences?.host_mib ?? null);
  let news = $state("");

  async function save(change: Partial<Preferences>): Promise<void> {
    news = "";
    await device.prefer(change);
    if (!device.change.error) news = "Saved.";
  }
</script>

<form class="card" aria-labelledby="override" onsubmit={() => save({ gpu_mib, host_mib })}>
  <h2 id="override">Memory budgets</h2>
  <div class="columns short">
    <NumberField label="GPU, in MiB" placeholder="As found" bind:value={gpu_mib} />
    <NumberField label="Host, in MiB" placeholder="As found" bind:value={host_mib} />
  </div>
  <p class="label">Every verdict follows these. With more than the device has, the system may close Headroom.</p>
  {#each preferences?.lowered ?? [] as { limit, reason } (limit)}<p>{reason}.</p>{/each}
  <Problem title="The budgets are not set" error={device.change.error ?? device.preferences.error} />
  <div class="row">
    <Button label="Save the budgets">Save</Button>
    <Button onclick={() => save({ gpu_mib: null, host_mib: null, lowered: [] })}>Reset</Button>
    <strong role="status">{news}</strong>
  </div>
</form>
