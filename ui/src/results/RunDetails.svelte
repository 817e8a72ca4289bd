<script lang="ts">
  import { commands, type Run } from "../bindings";
  import { Reading } from "../calls.svelte";
  import Read from "../components/Read.svelte";
  import { study } from "../state/study.svelte";
  import RunRecord from "./RunRecord.svelte";

  const { id }: { id: string } = $props();
  const found = new Reading<Run[]>();
  $effect(() => {
    const filter = { id };
    void study.revision;
    found.load(() => commands.readRuns(filter));
  });
</script>

<Read from={found} what="the run">
  {#snippet children([run])}
    {#if run}<RunRecord {run} />{:else}<p class="soft">This run has been deleted.</p>{/if}
  {/snippet}
</Read>
