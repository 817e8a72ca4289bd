<script lang="ts">
  import Trash from "@lucide/svelte/icons/trash";

  import Confirm from "../components/Confirm.svelte";
  import Problem from "../components/Problem.svelte";
  import Read from "../components/Read.svelte";
  import { moment } from "../format";
  import { chat } from "../state/chat.svelte";
  import { navigation } from "../state/navigation.svelte";

  async function open(id: number): Promise<void> {
    await chat.open(id);
    if (!chat.filing.error) navigation.close();
  }
</script>

<Problem title="That did not work" error={chat.filing.error} />
<Read from={chat.saved} what="the conversations">
  {#snippet children(saved)}
    <fieldset disabled={chat.replying.busy} aria-label="Saved conversations">
      <ul class="ruled">
        {#each saved as { id, title } (id)}
          <li class="row">
            <button type="button" class="grow" aria-current={id === chat.conversation.id} onclick={() => open(id)}>
              <span class="title">{title ?? "Unreadable"}</span> <span class="label">{moment(id)}</span>
            </button>
            <Confirm
              icon={Trash}
              label="Delete {title ?? 'this conversation'}"
              verb="Delete"
              question="Delete this conversation?"
              onconfirm={() => chat.delete(id)}
            />
          </li>
        {:else}
          <li class="soft">Each conversation is saved here, on this device.</li>
        {/each}
      </ul>
    </fieldset>
  {/snippet}
</Read>

<style>
  button {
    display: grid;
    padding-block: var(--space-2);
  }

  .title {
    overflow: hidden;
    text-overflow: ellipsis;
    white-space: nowrap;
  }

  [aria-current="true"] .title {
    color: var(--good);
    font-weight: 650;
  }
</style>
