<script lang="ts">
  import Copy from "@lucide/svelte/icons/copy";

  import { commands, type ExportFormat } from "../bindings";
  import { Action } from "../calls.svelte";
  import Button from "../components/Button.svelte";
  import Problem from "../components/Problem.svelte";
  import Sheet from "../components/Sheet.svelte";
  import { count, counted, listed } from "../format";
  import { device } from "../state/device.svelte";
  import { view } from "../state/results.svelte";

  const FORMATS = [
    ["json", "JSON"],
    ["csv", "CSV"],
    ["md", "Markdown"],
  ] as const;

  const { total, isNarrowed }: { total: number; isNarrowed: boolean } = $props();
  const action = new Action();
  let news = $state("");

  async function save(format: ExportFormat): Promise<void> {
    news = "";
    const saved = await action.run(commands.exportRuns(view.filter, format));
    if (typeof saved === "number") news = `Saved ${counted(saved, "run")}.`;
  }

  async function load(): Promise<void> {
    news = "";
    const found = await action.run(commands.importRuns());
    if (!found) return;
    const { added, updated, known } = found;
    news = listed(
      `Added ${counted(added, "run")}`,
      updated > 0 && `updated ${count(updated)}`,
      known > 0 && `already had ${count(known)}`,
    );
    view.changes++;
    device.listing.reload();
  }

  async function copy(): Promise<void> {
    news = "";
    const table = action.run(commands.runsAsMarkdown(view.filter));
    const blob = table.then((text) => (text ? new Blob([text], { type: "text/plain" }) : Promise.reject(action.error)));
    try {
      // WebKit allows this only within the tap, so the clipboard is given the promise.
      await navigator.clipboard.write([new ClipboardItem({ "text/plain": blob })]);
      news = `Copied ${counted(total, "run")}.`;
    } catch {
      action.error ??= { code: "internal", message: "the clipboard refused it. Export it as Markdown instead" };
    }
  }
</script>

<Sheet name="share" title="Share results">
  {#if total > 0}
    <div class="stack tight">
      <h3>Export {counted(total, isNarrowed ? "matching run" : "run")}</h3>
      <p class="label">
        JSON holds whole runs, for another device to import. No export holds a token or a folder's name.
      </p>
      <div class="row">
        {#each FORMATS as [format, name] (format)}
          <Button disabled={action.busy} onclick={() => save(format)}>{name}</Button>
        {/each}
        <Button icon={Copy} disabled={action.busy} onclick={copy}>Copy as Markdown</Button>
      </div>
    </div>
  {/if}
  <div class="stack tight">
    <h3>Import</h3>
    <p class="label">Headroom's JSON from any device, or llama-bench's JSON or CSV.</p>
    <div><Button disabled={action.busy} onclick={load}>Choose a file</Button></div>
  </div>
  <Problem title="That did not work" error={action.error} />
  <p role="status"><strong>{news}</strong></p>
</Sheet>
