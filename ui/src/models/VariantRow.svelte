<script lang="ts">
  import HardDrive from "@lucide/svelte/icons/hard-drive";

  import type { VariantFit } from "../bindings";
  import Badge from "../components/Badge.svelte";
  import { bytes } from "../format";
  import { navigation } from "../state/navigation.svelte";
  import MemoryBar from "./MemoryBar.svelte";
  import { speedOf } from "./speed";
  import { VERDICTS } from "./verdicts";

  const { variant, title }: { variant: VariantFit; title: string } = $props();
  const speed = $derived(speedOf(variant));
</script>

<li>
  <button type="button" onclick={() => navigation.open("variant", variant.model)}>
    <span class="name">
      <strong>{title}</strong>
      <span class="label">{bytes(variant.bytes)}</span>
      {#if variant.stored}<HardDrive role="img" aria-label="On this device" />{/if}
    </span>
    <span class="verdict"><Badge {...VERDICTS[variant.verdict]} /></span>
    {#if variant.share === null}
      <span class="reason label">{variant.reason}</span>
    {:else}
      <span class="bar"><MemoryBar fit={variant} /></span>
      <span class="speed label">
        {#if speed}{speed.isMeasured ? "measured" : "about"} <strong>{speed.text}</strong> tokens/s{/if}
      </span>
    {/if}
  </button>
</li>

<style>
  li {
    container-type: inline-size;
  }

  button {
    display: grid;
    grid-template: "name verdict" "bar speed" / minmax(0, 1fr) minmax(42%, auto);
    align-items: center;
    gap: var(--space-1) var(--space-3);
    width: 100%;
    padding-block: 0.625rem;
  }

  .name {
    display: flex;
    flex-wrap: wrap;
    grid-area: name;
    align-items: center;
    gap: 0 var(--space-2);
  }

  .name :global(svg) {
    width: 1rem;
    color: var(--good);
  }

  .verdict {
    grid-area: verdict;
    text-align: end;
  }

  .bar {
    grid-area: bar;
  }

  .reason {
    grid-area: bar / bar / speed / speed;
  }

  .speed {
    grid-area: speed;
    text-align: end;
  }

  .speed strong {
    color: var(--text);
    font-size: var(--text-m);
  }

  @container (min-width: 38rem) {
    button {
      grid-template: "name bar speed verdict" / minmax(0, 4fr) minmax(0, 5fr) 10rem 6.5rem;
    }
  }
</style>
