<script lang="ts">
  import Button from "../components/Button.svelte";
  import { device } from "../state/device.svelte";
  import { FAMILIES, GB } from "./handsets";
</script>

{#if device.handset}
  {const { family, ram_bytes } = $derived(device.handset)}
  <div class="well row spread">
    <strong>Planning for an {FAMILIES[family]} with {Number(ram_bytes) / GB} GB</strong>
    <Button onclick={() => device.planFor(null)}>Back to this device</Button>
  </div>
{/if}

<style>
  .well {
    padding-block: var(--space-2);
    background: color-mix(in srgb, var(--scratch) 16%, var(--surface));
  }
</style>
