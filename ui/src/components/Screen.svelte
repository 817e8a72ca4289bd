<script lang="ts">
  import Settings from "@lucide/svelte/icons/settings";
  import type { Snippet } from "svelte";

  import { navigation } from "../state/navigation.svelte";
  import Button from "./Button.svelte";

  interface Props {
    title: string;
    /** Takes the window's height, and leaves scrolling to its content. */
    fills?: boolean;
    actions?: Snippet;
    children: Snippet;
  }

  const { title, fills = false, actions, children }: Props = $props();
</script>

<svelte:head><title>{title} · Headroom</title></svelte:head>

<div class={["screen", { fills }]}>
  <header class="row">
    <h1 tabindex="-1" {@attach (heading) => heading.focus()}>{title}</h1>
    {@render actions?.()}
    {#if navigation.place.screen !== "settings" && !fills}
      <span class="settings">
        <Button kind="quiet" icon={Settings} label="Settings" onclick={() => navigation.go("settings")} />
      </span>
    {/if}
  </header>
  {@render children()}
</div>

<style>
  .screen {
    display: flex;
    flex-direction: column;
    gap: var(--space-4);
    max-width: 72rem;
    margin-inline: auto;
    padding: calc(var(--gutter) * 0.75) var(--gutter) var(--gutter);
    animation: arrive var(--motion);
  }

  .fills {
    height: 100%;
    padding-bottom: var(--space-3);
  }

  header {
    flex: none;
    min-height: var(--touch);
  }

  h1 {
    margin-inline-end: auto;
  }

  @media (min-width: 45rem) {
    .settings {
      display: none;
    }
  }
</style>
