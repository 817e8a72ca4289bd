<script lang="ts">
  import type { Snippet } from "svelte";

  import { commands, type Error as CoreError } from "../bindings";
  import { sentence } from "../format";
  import { navigation } from "../state/navigation.svelte";
  import Button from "./Button.svelte";

  interface Props {
    title: string;
    /** Without one, nothing is shown. */
    error: (Pick<CoreError, "message"> & Partial<CoreError>) | null | undefined;
    retry?: () => unknown;
    children?: Snippet;
  }

  const { title, error, retry, children }: Props = $props();
</script>

{#if error?.code === "metered" && retry}
  <div class="well row" role="alert">
    <p class="grow">{sentence(error.message)}</p>
    <Button kind="primary" onclick={() => commands.allowMetered().then(retry)}>Download over it</Button>
  </div>
{:else if error}
  <div class="problem well stack tight" role="alert">
    <strong>{title}</strong>
    <p>{sentence(error.message)}</p>
    {#if error.code === "download_failed" && !navigator.onLine}
      <p>This device is offline. Verdicts, results and the models that are here all still work.</p>
    {/if}
    <div class="row">
      {#if retry}<Button onclick={retry}>Try again</Button>{/if}
      {#if error.code === "access_denied"}<Button onclick={() => navigation.go("settings")}>Set a token</Button>{/if}
      {#if error.code === "no_space"}<Button onclick={() => navigation.go("settings")}>See storage</Button>{/if}
      {@render children?.()}
    </div>
  </div>
{/if}

<style>
  .problem {
    background: color-mix(in srgb, var(--bad) 9%, var(--surface));
  }

  strong {
    color: var(--bad);
  }

  .row:not(:has(:global(*))) {
    display: none;
  }
</style>
