<script lang="ts">
  import Read from "../components/Read.svelte";
  import Screen from "../components/Screen.svelte";
  import { device } from "../state/device.svelte";
  import { library } from "../state/library.svelte";
  import BudgetOverride from "./BudgetOverride.svelte";
  import Diagnostics from "./Diagnostics.svelte";
  import Hub from "./Hub.svelte";
  import Storage from "./Storage.svelte";
</script>

<Screen title="Settings">
  <div class="columns">
    <div class="stack">
      <Hub />
      <BudgetOverride preferences={device.preferences.data} />
    </div>
    <div class="stack">
      <section class="card" aria-labelledby="storage">
        <h2 id="storage">Storage</h2>
        <Read from={library.storage} what="the library">
          {#snippet children(storage)}<Storage {storage} />{/snippet}
        </Read>
      </section>
      <Diagnostics />
    </div>
  </div>
</Screen>
