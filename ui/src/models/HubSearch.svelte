<script lang="ts">
  import Search from "@lucide/svelte/icons/search";
  import { onMount } from "svelte";

  import { commands } from "../bindings";
  import { Reading } from "../calls.svelte";
  import Button from "../components/Button.svelte";
  import Read from "../components/Read.svelte";
  import { bytes, compact, listed, shortName } from "../format";
  import type { Outcome } from "../outcome";
  import { navigation } from "../state/navigation.svelte";

  interface Line {
    title: string;
    detail: string;
    choose: () => void;
  }

  let { words }: { words: string } = $props();
  let lines = $state.raw<Reading<Line[]>>();

  function show<T>(ask: () => Promise<Outcome<T[]>>, line: (found: T) => Line): void {
    lines = new Reading();
    lines.load(() => ask().then((found) => (found.status === "ok" ? { ...found, data: found.data.map(line) } : found)));
  }

  const showVariants = (repo: string) =>
    show(
      () => commands.hubVariants(repo),
      ({ name, bytes: size, checkpoint_bytes }) => ({
        title: shortName(name),
        detail: listed(
          bytes(size),
          checkpoint_bytes !== null && `converted from a download of ${bytes(checkpoint_bytes)}`,
        ),
        choose: () => navigation.open("variant", name),
      }),
    );

  function search(): void {
    const asked = words.trim();
    if (asked.includes("/")) return showVariants(asked);
    show(
      () => commands.searchHub(asked),
      ({ repo, downloads, licence }) => ({
        title: repo,
        detail: listed(`${compact(downloads)} downloads a month`, licence),
        choose: () => showVariants(repo),
      }),
    );
  }

  onMount(() => {
    if (words) search();
  });
</script>

<h3>From the hub</h3>
<form class="row" onsubmit={search}>
  <input
    type="search"
    class="grow"
    aria-label="Words, a repository or its address"
    placeholder="Words, owner/repo or an address"
    autocapitalize="off"
    spellcheck="false"
    required
    bind:value={words}
  />
  <Button kind="primary" icon={Search} label="Search the hub" />
</form>
{#if lines}
  <Read from={lines} what="the hub">
    {#snippet children(found)}
      <ul class="ruled">
        {#each found as { title, detail, choose } (title)}
          <li>
            <button type="button" onclick={choose}><strong>{title}</strong> <span class="label">{detail}</span></button>
          </li>
        {:else}
          <li class="soft">The hub has no GGUF model by that name.</li>
        {/each}
      </ul>
    {/snippet}
  </Read>
{/if}

<style>
  button {
    display: grid;
    width: 100%;
    padding-block: var(--space-2);
  }
</style>
