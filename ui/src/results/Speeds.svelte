<script lang="ts">
  import type { Timed } from "./runs";
  import SpeedPanel from "./SpeedPanel.svelte";

  const { tests }: { tests: Timed[] } = $props();
  const of = (keep: (test: Timed) => boolean) => tests.filter(keep).sort((a, b) => a.depth - b.depth);
  const mixed = $derived(of(({ prompt, generated }) => prompt > 0 && generated > 0));
</script>

<div class="columns">
  <SpeedPanel name="Decode" meaning="writing a reply" colour="var(--decode)" tests={of(({ prompt }) => prompt === 0)} />
  <SpeedPanel
    name="Prefill"
    meaning="reading a prompt"
    colour="var(--prefill)"
    tests={of(({ generated }) => generated === 0)}
  />
  {#if mixed.length > 0}<SpeedPanel
      name="Both"
      meaning="reading, then writing"
      colour="var(--text)"
      tests={mixed}
    />{/if}
</div>

<style>
  .columns {
    --column: 17rem;
    gap: var(--space-2);
  }
</style>
