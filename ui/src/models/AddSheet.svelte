<script lang="ts">
  import File from "@lucide/svelte/icons/file";
  import Folder from "@lucide/svelte/icons/folder";

  import { commands } from "../bindings";
  import Button from "../components/Button.svelte";
  import Option from "../components/Option.svelte";
  import Sheet from "../components/Sheet.svelte";
  import { bytes } from "../format";
  import { device } from "../state/device.svelte";
  import { library } from "../state/library.svelte";
  import HubSearch from "./HubSearch.svelte";

  const APPS = { hugging_face: "Hugging Face", lm_studio: "LM Studio" };
  const isDesktop = $derived(device.card.data?.family === "desktop");

  function useInPlace(path: string): void {
    library.import({ kind: "other_apps", paths: [path] }, "in_place");
  }
</script>

<Sheet name="add" title="Add a model">
  {#snippet children(words)}
    <HubSearch {words} />
    <h3>From your files</h3>
    <div class="row">
      <Button icon={File} onclick={() => library.import({ kind: "files" })}>Choose files</Button>
      {#if isDesktop}<Button icon={Folder} onclick={() => library.import({ kind: "folder" })}>
          Choose a folder
        </Button>{/if}
    </div>
    {#if isDesktop}
      <Option
        checked={library.importMode === "in_place"}
        onchange={(checked) => (library.importMode = checked ? "in_place" : "copy")}
      >
        Use files where they are, without a copy
        <span class="label">You can also drop GGUF files and folders on this window.</span>
      </Option>
      {#await commands.modelsInOtherApps() then found}
        {#if found.length > 0}<h3>From other apps</h3>{/if}
        {#each found as { app, path, bytes: size } (path)}
          {const name = $derived(path.split(/[\\/]/).pop())}
          <div class="row">
            <p class="grow">{name} <span class="label">{APPS[app]} · {bytes(size)}</span></p>
            <Button label="Use {name}" onclick={() => useInPlace(path)}>Use</Button>
          </div>
        {/each}
      {/await}
    {/if}
  {/snippet}
</Sheet>
