<script lang="ts">
  import Button from "../components/Button.svelte";
  import Problem from "../components/Problem.svelte";
  import Read from "../components/Read.svelte";
  import Screen from "../components/Screen.svelte";
  import PlanningNote from "../models/PlanningNote.svelte";
  import { device } from "../state/device.svelte";
  import Budgets from "./Budgets.svelte";
  import Hardware from "./Hardware.svelte";
  import PlanFor from "./PlanFor.svelte";
  import Processors from "./Processors.svelte";
  import Recommended from "./Recommended.svelte";
</script>

<Screen title="Device">
  <PlanningNote />
  <Problem title="The saved choices can't be read" error={device.preferences.error}>
    <Button onclick={() => device.prefer({})}>Start afresh</Button>
  </Problem>
  <Recommended />
  <Problem title="The change was not made" error={device.change.error} />
  <div class="columns">
    <section class="card" aria-labelledby="budgets">
      <h2 id="budgets">Memory budgets</h2>
      <Read from={device.capacity} what="the free memory">
        {#snippet children(capacity)}<Budgets {capacity} />{/snippet}
      </Read>
    </section>
    <section class="card" aria-labelledby="hardware">
      <h2 id="hardware">This device</h2>
      <Read from={device.card} what="the hardware">
        {#snippet children(card)}<Hardware {card} />{/snippet}
      </Read>
    </section>
  </div>
  <div class="columns">
    {#if device.card.data}<Processors card={device.card.data} />{/if}
    <PlanFor />
  </div>
</Screen>
