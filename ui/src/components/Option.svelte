<!-- A radio with a `group`, and otherwise a checkbox. -->
<script lang="ts">
  import Check from "@lucide/svelte/icons/check";
  import type { Snippet } from "svelte";

  interface Props {
    group?: string;
    checked: boolean;
    onchange: (checked: boolean) => unknown;
    children: Snippet;
  }

  const { group, checked, onchange, children }: Props = $props();
</script>

<label class={["choice", { checked, radio: group, well: group }]}>
  <input
    type={group ? "radio" : "checkbox"}
    name={group}
    {checked}
    onchange={(event) => onchange(event.currentTarget.checked)}
  />
  <span class="mark">
    {#if checked}<Check strokeWidth={3} />{/if}
  </span>
  <span class="text">{@render children()}</span>
</label>

<style>
  label {
    display: flex;
    align-items: center;
    gap: var(--space-3);
  }

  .radio {
    align-items: start;
    box-shadow: inset 0 0 0 1px var(--line);
  }

  .radio.checked {
    box-shadow: inset 0 0 0 1.5px var(--text);
  }

  .mark {
    display: grid;
    flex: none;
    place-items: center;
    width: 1.375rem;
    height: 1.375rem;
    border: 1.5px solid var(--edge);
    border-radius: 0.4rem;
  }

  .radio .mark {
    border-radius: 50%;
  }

  .checked .mark {
    border-color: var(--text);
    background: var(--text);
    color: var(--surface);
  }

  .mark :global(svg) {
    width: 0.875rem;
    height: 0.875rem;
  }

  .text {
    flex: 1;
  }

  .text > :global(*) {
    display: block;
  }
</style>
