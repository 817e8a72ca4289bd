<!-- A button for what can't be undone. It asks in place, and says what will be lost. -->
<script lang="ts">
  import type { Component } from "svelte";

  import Button from "./Button.svelte";

  interface Props {
    verb: string;
    question: string;
    /** With a label, only the icon is shown at first. */
    label?: string;
    icon?: Component;
    onconfirm: () => unknown;
  }

  const { verb, question, label, icon, onconfirm }: Props = $props();
  let asking = $state(false);
  let wasAsked = false;

  const focusLast = (parent: HTMLElement) => [...parent.querySelectorAll("button")].pop()?.focus();
  const ask = () => (asking = wasAsked = true);

  function confirm(): void {
    asking = false;
    onconfirm();
  }
</script>

{#if asking}
  <div class="asking well row" role="group" aria-label={question} {@attach focusLast}>
    <p>{question}</p>
    <Button kind="danger" wary onclick={confirm}>{verb}</Button>
    <Button wary onclick={() => (asking = false)}>No</Button>
  </div>
{:else}
  <span {@attach (parent) => (wasAsked ? focusLast(parent) : undefined)}>
    {#if label}
      <Button kind="quiet" {icon} {label} onclick={ask} />
    {:else}
      <Button {icon} onclick={ask}>{verb}</Button>
    {/if}
  </span>
{/if}

<style>
  .asking {
    flex-basis: 100%;
  }

  p {
    flex: 1 1 14rem;
  }
</style>
