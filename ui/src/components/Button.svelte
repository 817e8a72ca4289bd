<script lang="ts">
  import type { Component, Snippet } from "svelte";

  interface Props {
    kind?: "primary" | "plain" | "quiet" | "danger";
    icon?: Component;
    /** Its name, where it has no text or the text needs its context. */
    label?: string;
    /** Unlike the attribute, this leaves the keyboard's focus where it is. */
    disabled?: boolean;
    /** It takes another button's place, so it ignores the second click of a double one. */
    wary?: boolean;
    /** Without this it submits its form. */
    onclick?: () => unknown;
    children?: Snippet;
  }

  const { kind = "plain", icon: Icon, label, disabled = false, wary = false, onclick, children }: Props = $props();

  function press(event: MouseEvent): void {
    if (disabled || (wary && event.detail > 1)) event.preventDefault();
    else onclick?.();
  }
</script>

<button
  type={onclick ? "button" : "submit"}
  class={[kind, { bare: !children }]}
  aria-label={label}
  title={children ? undefined : label}
  aria-disabled={disabled}
  onclick={press}
>
  {#if Icon}<Icon />{/if}
  {@render children?.()}
</button>

<style>
  button {
    display: inline-flex;
    flex: none;
    align-items: center;
    justify-content: center;
    gap: var(--space-2);
    min-width: var(--touch);
    max-width: 100%;
    padding: var(--space-2) var(--space-4);
    border: 1px solid var(--edge);
    border-radius: var(--radius-s);
    font-weight: 620;
    line-height: 1.2;
    vertical-align: middle;
    transition: scale var(--motion);
  }

  button:active {
    scale: 0.97;
  }

  .bare {
    padding: 0;
  }

  .primary {
    border-color: var(--signal-edge);
    background: var(--signal);
    color: var(--ink);
  }

  .quiet {
    border-color: transparent;
  }

  .danger {
    border-color: var(--bad);
    color: var(--bad);
  }

  [aria-disabled="true"] {
    opacity: 0.45;
    cursor: default;
  }
</style>
