<script lang="ts">
  import type { HTMLInputAttributes } from "svelte/elements";

  let { label, value = $bindable(), ...rest }: { label: string; value: number | null } & HTMLInputAttributes = $props();
</script>

<label class="field">
  <span class="label">{label}</span>
  <input type="number" min="0" max={2 ** 32 - 1} {...rest} bind:value />
</label>
