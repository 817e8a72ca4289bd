<script lang="ts">
  import type { Snippet } from "svelte";

  const { title, text, children }: { title: string; text: string; children?: Snippet } = $props();
</script>

<div class="empty">
  <div class="levels" aria-hidden="true"><i></i><i></i><i></i><i></i></div>
  <h2>{title}</h2>
  <p class="soft">{text}</p>
  {#if children}<div class="row">{@render children()}</div>{/if}
</div>

<style>
  .empty {
    display: grid;
    justify-items: center;
    gap: var(--space-3);
    max-width: 27rem;
    margin: auto;
    padding-block: clamp(1rem, 8vh, 5rem);
    text-align: center;
    text-wrap: balance;
  }

  .row {
    justify-content: center;
  }

  .levels {
    display: grid;
    gap: 4px;
    margin-bottom: var(--space-2);
    padding-inline: 5px;
    border-inline: 3px solid var(--text);
  }

  i {
    width: 2.5rem;
    height: 0.6rem;
    border-radius: 3px;
    background: var(--line);
  }

  i:last-child {
    background: var(--weights);
  }
</style>
