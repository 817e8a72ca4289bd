<!-- Keeps a study that is running, or was cut short, in sight on the other screens. -->
<script lang="ts">
  import ChevronRight from "@lucide/svelte/icons/chevron-right";

  import { navigation } from "../state/navigation.svelte";
  import { study } from "../state/study.svelte";
</script>

{#if study.isLive || study.interrupted}
  <button type="button" onclick={() => navigation.go("study")}>
    {#if !study.isLive}
      <strong>Headroom closed during a study</strong> <span>See what happened</span>
    {:else if study.latest?.phase === "paused"}
      <strong>The study is paused</strong> <span></span>
    {:else}
      <strong>A study is running</strong> <span>{study.latest?.progress?.label}</span>
    {/if}
    <ChevronRight />
  </button>
{/if}

<style>
  button {
    display: flex;
    flex: none;
    align-items: center;
    gap: var(--space-2);
    padding: var(--space-1) var(--gutter);
    background: var(--signal);
    color: var(--ink);
    outline-color: var(--ink);
    outline-offset: -4px;
  }

  span {
    flex: 1;
    overflow: hidden;
    font-size: var(--text-s);
    text-align: end;
    text-overflow: ellipsis;
    white-space: nowrap;
  }
</style>
