<script lang="ts">
  import Trash from "@lucide/svelte/icons/trash";

  import type { Storage, StoredKind } from "../bindings";
  import Confirm from "../components/Confirm.svelte";
  import Problem from "../components/Problem.svelte";
  import { bytes, listed, shortName } from "../format";
  import { removalQuestion } from "../models/removal";
  import { library } from "../state/library.svelte";

  const KINDS: Record<StoredKind, string> = {
    model: "",
    in_place: "your own file, used in place",
    missing: "your file has moved",
    checkpoint: "kept to convert other types from",
    partial: "unfinished",
  };

  const { storage }: { storage: Storage } = $props();
</script>

<p>
  <strong class="used">{bytes(storage.used_bytes)}</strong>
  <span class="soft">used, {bytes(storage.free_bytes)} free</span>
</p>
<Problem title="The library was not changed" error={library.change.error} />
<ul class="ruled">
  {#each storage.entries as entry (entry.name + entry.kind)}
    <li class="row">
      <p class="grow">
        {shortName(entry.name)} <span class="label">{listed(bytes(entry.bytes), KINDS[entry.kind])}</span>
      </p>
      <Confirm
        icon={Trash}
        label="Remove {shortName(entry.name)}"
        verb="Remove"
        question={removalQuestion(entry)}
        onconfirm={() => library.remove(entry.name)}
      />
    </li>
  {:else}
    <li class="soft">No model is stored yet.</li>
  {/each}
</ul>

<style>
  .used {
    font-size: var(--text-xl);
    line-height: 1;
  }

  li {
    padding-block: var(--space-2);
  }

  .grow {
    display: grid;
  }
</style>
