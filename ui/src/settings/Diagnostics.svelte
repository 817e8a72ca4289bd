<script lang="ts">
  import { commands } from "../bindings";
  import { Action } from "../calls.svelte";
  import Button from "../components/Button.svelte";
  import Problem from "../components/Problem.svelte";

  const saving = new Action();
  let isSaved = $state(false);

  async function save(): Promise<void> {
    isSaved = Boolean(await saving.run(commands.exportDiagnostics()));
  }
</script>

<section class="card" aria-labelledby="diagnostics">
  <h2 id="diagnostics">Diagnostics</h2>
  <p class="soft">
    One file for a report of a fault: the hardware, the latest failures, the log, and a trace for Perfetto. It holds no
    token, user name, folder or conversation.
  </p>
  <Problem title="The file was not saved" error={saving.error} />
  <div class="row">
    <Button disabled={saving.busy} onclick={save}>Export diagnostics</Button>
    <strong role="status">{isSaved ? "Saved." : ""}</strong>
  </div>
</section>
