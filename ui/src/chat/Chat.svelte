<script lang="ts">
  import List from "@lucide/svelte/icons/list-ordered";
  import History from "@lucide/svelte/icons/messages-square";
  import Sliders from "@lucide/svelte/icons/sliders-horizontal";
  import SquarePen from "@lucide/svelte/icons/square-pen";
  import { onDestroy } from "svelte";

  import { commands } from "../bindings";
  import Button from "../components/Button.svelte";
  import Empty from "../components/Empty.svelte";
  import Read from "../components/Read.svelte";
  import Screen from "../components/Screen.svelte";
  import Sheet from "../components/Sheet.svelte";
  import { shortName } from "../format";
  import { chat } from "../state/chat.svelte";
  import { library } from "../state/library.svelte";
  import { navigation } from "../state/navigation.svelte";
  import Batch from "./Batch.svelte";
  import Composer from "./Composer.svelte";
  import Sampling from "./Sampling.svelte";
  import Saved from "./Saved.svelte";
  import Thread from "./Thread.svelte";

  chat.saved.load(commands.conversations);
  // The other screens' verdicts and studies should have the memory.
  onDestroy(() => chat.replying.busy || commands.closeChat());
  const { model } = $derived(chat.conversation);
  const isHere = $derived(library.runnable.includes(model));
  const { busy } = $derived(chat.replying);
</script>

<Screen title="Chat" fills>
  {#snippet actions()}
    <span class="narrow">
      <Button kind="quiet" icon={History} label="Saved conversations" onclick={() => navigation.open("saved")} />
    </span>
    <Button
      kind="quiet"
      icon={List}
      label="Many prompts at once"
      disabled={busy || !isHere}
      onclick={() => navigation.open("batch")}
    />
    <Button
      kind="quiet"
      icon={Sliders}
      label="Reply settings"
      disabled={busy}
      onclick={() => navigation.open("sampling")}
    />
    <Button kind="quiet" icon={SquarePen} label="New conversation" disabled={busy} onclick={() => chat.begin()} />
  {/snippet}
  <div class="panes">
    <div class="talk">
      <Read from={library.storage} what="the library">
        {#if model}
          <select aria-label="Model" disabled={busy} bind:value={() => model, (model) => chat.change({ model })}>
            {#if !isHere}<option value={model}>{shortName(model)} (removed)</option>{/if}
            {#each library.runnable as name (name)}<option value={name}>{shortName(name)}</option>{/each}
          </select>
          <Thread />
          {#if isHere}
            <Composer />
          {:else}
            <p class="well">This model is no longer here. Choose another, or get it again in Models.</p>
          {/if}
        {:else}
          <Empty title="No model here yet" text="Download or import one. After that, chat needs no network.">
            <Button kind="primary" onclick={() => navigation.go("models")}>Find a model</Button>
          </Empty>
        {/if}
      </Read>
    </div>
    <section class="card tight" aria-labelledby="saved">
      <h2 id="saved">Conversations</h2>
      <Saved />
    </section>
  </div>
</Screen>
<Sheet name="saved" title="Conversations"><Saved /></Sheet>
<Sheet name="sampling" title="Reply settings"><Sampling /></Sheet>
<Sheet name="batch" title="Many prompts at once"><Batch /></Sheet>

<style>
  .panes {
    display: flex;
    flex: 1;
    gap: var(--space-5);
    min-height: 0;
  }

  .talk {
    display: flex;
    flex: 1;
    flex-direction: column;
    gap: var(--space-3);
  }

  section {
    display: none;
    width: 18rem;
    padding: var(--space-4);
    overflow-y: auto;
  }

  @media (min-width: 66rem) {
    section {
      display: grid;
    }

    .narrow {
      display: none;
    }
  }
</style>
