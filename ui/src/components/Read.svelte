<!-- What a reading holds, or that it is on its way, or why it failed. -->
<script lang="ts" generics="T">
  import type { Snippet } from "svelte";

  import type { Reading } from "../calls.svelte";
  import Meter from "./Meter.svelte";
  import Problem from "./Problem.svelte";

  interface Props {
    from: Reading<T>;
    /** Such as "the results". */
    what: string;
    children: Snippet<[T]>;
  }

  const { from, what, children }: Props = $props();
</script>

{#if from.data !== undefined}
  {@render children(from.data)}
{:else if from.error}
  <Problem title="Headroom could not read {what}" error={from.error} retry={from.reload} />
{:else}
  <div class="stack tight">
    <Meter label="Reading {what}" value={null} />
    <p class="label">Reading {what}…</p>
  </div>
{/if}
