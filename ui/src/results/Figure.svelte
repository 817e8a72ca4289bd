<script lang="ts">
  import type { Comparison, Mark } from "../bindings";
  import { listed, rate, words } from "../format";

  interface Props {
    phase: "decode" | "prefill";
    comparison: Comparison;
    series: string[];
    marks: Mark[];
  }

  const { phase, comparison, series, marks }: Props = $props();
  const tests = $derived([...new Set(marks.filter(({ depth }) => depth === 0).map(({ test }) => test))]);
  let width = $state(0);
</script>

<figure bind:clientWidth={width}>
  <figcaption>
    <strong style:color="var(--{phase})">{words(phase)}</strong>
    <span class="label">{listed("tokens a second", tests.join(", "))}</span>
  </figcaption>
  {#await import("./plots") then { draw }}
    {#if marks.length === 0}
      <p class="soft">Not timed</p>
    {:else if width > 0}
      <div
        aria-hidden="true"
        {@attach (box) => box.replaceChildren(draw({ phase, comparison, series, marks, width }))}
      ></div>
    {/if}
  {/await}
  <ul class="screen-reader-only">
    {#each marks as { label, series, test, tokens_per_second }, index (index)}
      <li>{listed(label, series !== label && series, test)}: {rate(tokens_per_second)}</li>
    {/each}
  </ul>
</figure>

<style>
  figure {
    position: relative;
  }

  figcaption {
    margin-bottom: var(--space-2);
  }

  div :global(svg) {
    display: block;
    max-width: 100%;
    overflow: visible;
    font-family: inherit;
    font-size: var(--text-s);
  }
</style>
