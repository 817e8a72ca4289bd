<script lang="ts">
  import ArrowDownUp from "@lucide/svelte/icons/arrow-down-up";

  import { commands, type RunPage } from "../bindings";
  import { Reading } from "../calls.svelte";
  import Button from "../components/Button.svelte";
  import Empty from "../components/Empty.svelte";
  import Problem from "../components/Problem.svelte";
  import Read from "../components/Read.svelte";
  import Screen from "../components/Screen.svelte";
  import { navigation } from "../state/navigation.svelte";
  import { view } from "../state/results.svelte";
  import { study } from "../state/study.svelte";
  import Charts from "./Charts.svelte";
  import RunTable from "./RunTable.svelte";
  import ShareSheet from "./ShareSheet.svelte";

  const page = new Reading<RunPage>();
  const damaged = new Reading<string[]>();
  const isNarrowed = $derived(Boolean(view.model || view.device));
  // The fields stay once used, or clearing one would take it away before the runs are back.
  let wasNarrowed = $state(false);

  $effect(() => {
    const [filter, request] = [view.filter, $state.snapshot(view.request)];
    void [study.revision, view.changes];
    page.load(() => commands.listRuns(filter, request).finally(() => damaged.load(commands.damagedResults)));
    if (isNarrowed) wasNarrowed = true;
  });
</script>

<Screen title="Results">
  {#snippet actions()}
    <Button icon={ArrowDownUp} onclick={() => navigation.open("share")}>Share</Button>
  {/snippet}
  {#each damaged.data ?? [] as path (path)}
    <Problem
      title="The results were damaged"
      error={{ message: `Every run that could be read was kept. This note stays until you move or delete ${path}` }}
    />
  {/each}
  <Read from={page} what="the results">
    {#snippet children(runs)}
      {#if runs.total > 0 || wasNarrowed}
        <div class="row">
          <input
            type="search"
            class="grow"
            aria-label="Only this model"
            placeholder="Any model"
            bind:value={view.model}
          />
          <input
            type="search"
            class="grow"
            aria-label="Only this device"
            placeholder="Any device"
            bind:value={view.device}
          />
        </div>
      {/if}
      {#if runs.total > 0}
        <Charts />
        <RunTable {runs} />
      {:else if isNarrowed}
        <Empty title="No run matches" text="Try a shorter part of the name." />
      {:else}
        <Empty
          title="No results yet"
          text="Run a study here, or import results from another device or from llama-bench."
        >
          <Button kind="primary" onclick={() => navigation.go("study")}>Run a study</Button>
          <Button onclick={() => navigation.open("share")}>Import</Button>
        </Empty>
      {/if}
    {/snippet}
  </Read>
</Screen>
<ShareSheet total={page.data?.total ?? 0} {isNarrowed} />
