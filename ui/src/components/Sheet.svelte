<!-- Rises from the bottom of a phone, and floats on a wide window. -->
<script lang="ts">
  import X from "@lucide/svelte/icons/x";
  import type { Snippet } from "svelte";

  import { navigation } from "../state/navigation.svelte";
  import Button from "./Button.svelte";

  interface Props {
    /** What `navigation.open` takes it by. */
    name: string;
    title: string;
    children: Snippet<[subject: string]>;
  }

  const { name, title, children }: Props = $props();
  const isOpen = $derived(navigation.place.sheet === name);
  const subject = $derived(navigation.place.subject ?? "");
  // Selecting text can end with a click on the backdrop too.
  let isOnBackdrop = false;
</script>

<dialog
  aria-label={title}
  onclose={() => isOpen && navigation.close()}
  onpointerdown={(event) => (isOnBackdrop = event.target === event.currentTarget)}
  onclick={(event) => isOnBackdrop && event.target === event.currentTarget && navigation.close()}
  {@attach (dialog) => (isOpen ? dialog.showModal() : dialog.close())}
>
  {#if isOpen}
    <div class="stack">
      <div class="heading">
        <!-- svelte-ignore a11y_autofocus (a dialog must take the focus) -->
        <h2 tabindex="-1" autofocus>{title}</h2>
        <Button kind="quiet" icon={X} label="Close" onclick={navigation.close} />
      </div>
      {#key subject}{@render children(subject)}{/key}
    </div>
  {/if}
</dialog>

<style>
  dialog {
    bottom: var(--keyboard, 0);
    width: 100%;
    max-width: 44rem;
    max-height: calc(100% - var(--keyboard, 0px) - env(safe-area-inset-top) - 1.5rem);
    margin: auto auto 0;
    padding: 0;
    border: 1px solid var(--line);
    border-radius: var(--radius-l) var(--radius-l) 0 0;
    background: var(--surface);
    color: var(--text);
    overscroll-behavior: contain;
    animation: arrive var(--motion);
  }

  dialog::backdrop {
    background: rgb(3 12 14 / 62%);
  }

  .stack {
    padding: 0 var(--gutter) max(var(--gutter), env(safe-area-inset-bottom));
  }

  .heading {
    position: sticky;
    z-index: 1;
    top: 0;
    display: flex;
    align-items: center;
    justify-content: space-between;
    margin: 0 calc(-1 * var(--space-2)) calc(-1 * var(--space-2));
    padding: var(--space-3) 0 var(--space-1) var(--space-2);
    background: var(--surface);
  }

  @media (min-width: 45rem) {
    dialog {
      max-height: calc(84% - var(--keyboard, 0px));
      /* Not centred, so that nothing moves under a finger as its content arrives. */
      margin: 10vh auto auto;
      border-radius: var(--radius-l);
    }
  }
</style>
