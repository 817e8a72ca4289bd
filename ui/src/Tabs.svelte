<script lang="ts">
  import Boxes from "@lucide/svelte/icons/boxes";
  import ChartBar from "@lucide/svelte/icons/chart-bar";
  import Cpu from "@lucide/svelte/icons/cpu";
  import Gauge from "@lucide/svelte/icons/gauge";
  import MessageCircle from "@lucide/svelte/icons/message-circle";
  import Settings from "@lucide/svelte/icons/settings";

  import icon from "../../src-tauri/icons/icon.svg";
  import { words } from "./format";
  import { navigation } from "./state/navigation.svelte";

  const TABS = [
    ["device", Cpu],
    ["models", Boxes],
    ["study", Gauge],
    ["results", ChartBar],
    ["chat", MessageCircle],
    ["settings", Settings],
  ] as const;
</script>

<nav class="ink" aria-label="Screens">
  <p class="brand"><img src={icon} alt="" /><span>Headroom</span></p>
  {#each TABS as [screen, Icon] (screen)}
    <button
      type="button"
      class={screen}
      aria-current={screen === navigation.place.screen ? "page" : undefined}
      onclick={() => navigation.go(screen)}
    >
      <span class="icon"><Icon /></span>{words(screen)}
    </button>
  {/each}
</nav>

<style>
  nav {
    display: flex;
    padding: 6px env(safe-area-inset-right) max(6px, env(safe-area-inset-bottom)) env(safe-area-inset-left);
  }

  button {
    display: grid;
    flex: 1;
    justify-items: center;
    gap: 2px;
    border-radius: var(--radius-s);
    color: var(--text-soft);
    font-size: min(0.75rem, 4.4vw);
    font-weight: 550;
    white-space: nowrap;
  }

  .icon {
    display: grid;
    padding: 4px 16px;
    border-radius: 1rem;
    transition: background var(--motion);
  }

  [aria-current] {
    color: var(--text);
  }

  [aria-current] .icon {
    background: var(--well);
    color: var(--signal);
  }

  .brand,
  .brand span,
  .settings {
    display: none;
  }

  @media (min-width: 45rem) {
    nav {
      flex-direction: column;
      gap: var(--space-1);
      padding: max(1rem, env(safe-area-inset-top)) 0.75rem max(1rem, env(safe-area-inset-bottom))
        max(0.75rem, env(safe-area-inset-left));
      overflow-y: auto;
    }

    button {
      flex: none;
      padding-block: var(--space-2);
    }

    .brand {
      display: flex;
      align-items: center;
      justify-content: center;
      gap: var(--space-1);
      margin-bottom: var(--space-4);
      font-size: 1.3125rem;
      font-weight: 700;
      letter-spacing: -0.02em;
    }

    img {
      width: 2.5rem;
    }

    .settings {
      display: grid;
      margin-top: auto;
    }
  }

  @media (min-width: 66rem) {
    nav {
      width: 13rem;
      padding-top: max(1.5rem, env(safe-area-inset-top));
    }

    .brand {
      justify-content: start;
    }

    .brand span {
      display: inline;
    }

    button,
    .settings {
      display: flex;
      align-items: center;
      font-size: var(--text-m);
    }

    .icon {
      padding-inline: 0.625rem;
    }

    [aria-current] {
      background: var(--well);
    }
  }
</style>
