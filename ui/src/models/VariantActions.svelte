<script lang="ts">
  import Download from "@lucide/svelte/icons/download";
  import Gauge from "@lucide/svelte/icons/gauge";
  import MessageCircle from "@lucide/svelte/icons/message-circle";
  import Trash from "@lucide/svelte/icons/trash";

  import type { Fit } from "../bindings";
  import Button from "../components/Button.svelte";
  import Confirm from "../components/Confirm.svelte";
  import Problem from "../components/Problem.svelte";
  import { chat } from "../state/chat.svelte";
  import { library } from "../state/library.svelte";
  import { navigation } from "../state/navigation.svelte";
  import { study } from "../state/study.svelte";
  import DownloadRow from "./DownloadRow.svelte";
  import { removalQuestion } from "./removal";
  import { isRefused } from "./verdicts";

  const { model, fit }: { model: string; fit: Fit } = $props();
  const isThis = ({ name }: { name: string }) => name.toLowerCase() === model.toLowerCase();
  const entry = $derived(library.storage.data?.entries.find((entry) => isThis(entry) && entry.path !== null));
  const download = $derived(library.downloads.find((known) => isThis(known) && known.state.kind !== "done"));

  function talk(name: string): void {
    chat.begin(name);
    navigation.go("chat");
  }

  function measure(): void {
    study.pick(model, true);
    navigation.go("study");
  }

  async function remove(): Promise<void> {
    await library.remove(model);
    if (!library.change.error) navigation.close();
  }
</script>

<Problem title="The library was not changed" error={library.change.error} />
{#if library.lastAdded === model}<Problem
    title="The download did not start"
    error={library.adding.error}
    retry={() => library.download(model)}
  />
{/if}
{#if download}<DownloadRow {download} />{/if}
<div class="row">
  {#if fit.verdict !== "unsupported"}
    {#if entry}
      <Button kind="primary" icon={MessageCircle} disabled={chat.replying.busy} onclick={() => talk(entry.name)}>
        Chat
      </Button>
    {:else if !download && isRefused(fit)}
      <Confirm
        icon={Download}
        verb="Download anyway"
        question="It does not fit this device. Download it all the same?"
        onconfirm={() => library.download(model)}
      />
    {:else if !download}
      <Button kind="primary" icon={Download} onclick={() => library.download(model)}>Download</Button>
    {/if}
    {#if !isRefused(fit)}<Button icon={Gauge} onclick={measure}>Add to a study</Button>{/if}
  {/if}
  {#if entry}<Confirm icon={Trash} verb="Remove" question={removalQuestion(entry)} onconfirm={remove} />{/if}
</div>
