<script lang="ts">
  import { commands } from "../bindings";
  import Button from "../components/Button.svelte";
  import Meter from "../components/Meter.svelte";
  import Problem from "../components/Problem.svelte";
  import { listed, sentence, shortName } from "../format";
  import { library } from "../state/library.svelte";
  import DownloadRow from "./DownloadRow.svelte";
  import { transferText } from "./transfer";

  const unfinished = $derived(library.downloads.filter(({ state }) => state.kind !== "done"));
  const report = $derived(library.importReport);
</script>

<Problem title="The library was not changed" error={library.change.error} />
<Problem
  title="The download did not start"
  error={library.adding.error}
  retry={() => library.download(library.lastAdded)}
/>
<Problem title="Nothing was imported" error={library.importing.error} />

{#if unfinished.length > 0}
  <section class="card" aria-label="Downloads">
    {#each unfinished as download (download.name)}<DownloadRow {download} />{/each}
  </section>
{/if}

{#if library.importing.busy && library.importProgress}
  {const { label, fraction, transfer } = $derived(library.importProgress)}
  <section class="card tight" aria-label="Import">
    <div class="row">
      <p class="grow">{listed(label, transfer && transferText(transfer))}</p>
      <Button onclick={commands.cancelImport}>Cancel</Button>
    </div>
    <Meter {label} value={fraction} />
  </section>
{:else if report && Object.values(report).flat().length > 0}
  <section class="card tight" aria-label="Import">
    <div class="row">
      <p class="grow" role="status">
        <strong>Imported {report.imported.map(({ name }) => shortName(name)).join(", ") || "nothing"}</strong>
      </p>
      <Button onclick={() => (library.importReport = undefined)}>Done</Button>
    </div>
    {#each report.passed_over as { message }, index (index)}<p class="label">{sentence(message)}</p>{/each}
    {#each report.failed as error, index (index)}<Problem title="Not imported" {error} />{/each}
  </section>
{/if}
