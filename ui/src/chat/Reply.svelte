<script lang="ts" module>
  let markdown = $state.raw<typeof import("./markdown")>();
</script>

<script lang="ts">
  import { splitReasoning } from "./reasoning";

  const { text }: { text: string } = $props();
  const { reasoning, answer } = $derived(splitReasoning(text));
  if (!markdown) void import("./markdown").then((loaded) => (markdown = loaded));
</script>

{#if reasoning}
  <details>
    <summary class="label">Reasoning</summary>
    <p class="soft verbatim" dir="auto">{reasoning}</p>
  </details>
{/if}
<div class="reply" dir="auto" {@attach (box) => markdown?.draw(box, answer)}></div>

<style>
  details {
    padding-inline-start: var(--space-3);
    border-inline-start: 2px solid var(--line);
  }

  .reply {
    display: grid;
    gap: var(--space-3);
    line-height: 1.5;

    :global {
      ol,
      ul {
        padding-inline-start: 1.75rem;
        list-style: revert;
      }

      pre {
        padding: var(--space-3);
        border: 1px solid var(--line);
        border-radius: var(--radius-s);
        background: var(--surface);
        white-space: pre-wrap;
      }

      code {
        font-family: ui-monospace, monospace;
        font-size: 0.875em;
      }

      blockquote {
        padding-inline-start: var(--space-3);
        border-inline-start: 2px solid var(--edge);
      }

      table {
        border-collapse: collapse;
      }

      td,
      th {
        padding: var(--space-1) var(--space-2);
        border: 1px solid var(--line);
      }
    }
  }
</style>
