<script lang="ts">
  import Plus from "@lucide/svelte/icons/plus";

  import { commands, type VariantFit } from "../bindings";
  import Button from "../components/Button.svelte";
  import Empty from "../components/Empty.svelte";
  import Legend from "../components/Legend.svelte";
  import Option from "../components/Option.svelte";
  import Read from "../components/Read.svelte";
  import Screen from "../components/Screen.svelte";
  import { shortName, words } from "../format";
  import { device } from "../state/device.svelte";
  import { navigation } from "../state/navigation.svelte";
  import AddSheet from "./AddSheet.svelte";
  import ContextSlider from "./ContextSlider.svelte";
  import ModelCard from "./ModelCard.svelte";
  import PlanningNote from "./PlanningNote.svelte";
  import Transfers from "./Transfers.svelte";
  import VariantRow from "./VariantRow.svelte";
  import { isRefused, PARTS } from "./verdicts";

  let search = $state("");
  let onlyFitting = $state(false);
  let licences = $state.raw<Record<string, string>>({});
  void commands.catalogue().then(({ starter, models }) => {
    licences = Object.fromEntries([starter, ...models].map(({ name, licence }) => [name, licence]));
  });

  const terms = $derived(search.toLowerCase().split(/\s+/));
  const isShown = (variant: VariantFit) =>
    terms.every((term) => variant.model.toLowerCase().includes(term)) && !(onlyFitting && isRefused(variant));
  const stored = $derived(device.variants.filter((variant) => variant.stored && isShown(variant)));
</script>

<Screen title="Models">
  {#snippet actions()}
    <Button icon={Plus} onclick={() => navigation.open("add")}>Add</Button>
  {/snippet}
  <PlanningNote />
  <Transfers />
  <div class="columns filters">
    <div class="row">
      <input type="search" class="grow" aria-label="Search the models" placeholder="Search" bind:value={search} />
      <Option checked={onlyFitting} onchange={(checked) => (onlyFitting = checked)}>Only what fits</Option>
    </div>
    <ContextSlider />
  </div>
  <Read from={device.listing} what="the verdicts">
    {#snippet children({ catalogue })}
      <Legend
        keys={[...PARTS.map((part): [string, string] => [words(part), `var(--${part})`]), ["Headroom", "var(--line)"]]}
      />
      {#if stored.length > 0}
        <section class="card stored" aria-labelledby="stored">
          <h2 id="stored">On this device</h2>
          <ul class="ruled">
            {#each stored as variant (variant.model)}<VariantRow {variant} title={shortName(variant.model)} />{/each}
          </ul>
        </section>
      {/if}
      {#each catalogue as model (model.name)}
        {const variants = $derived(model.variants.filter(isShown))}
        {#if variants.length > 0}<ModelCard {model} {variants} licence={licences[model.name]} />{/if}
      {/each}
      {#if !device.variants.some(isShown)}
        <Empty title="No model matches" text="The catalogue is short, and the hub has many more.">
          <Button kind="primary" onclick={() => navigation.open("add", search.trim())}>Search the hub</Button>
        </Empty>
      {/if}
    {/snippet}
  </Read>
</Screen>
<AddSheet />

<style>
  .filters {
    gap: var(--space-2) 2.5rem;
  }

  .filters .row {
    column-gap: var(--space-4);
  }

  .stored {
    gap: var(--space-1);
    padding-block: var(--space-4) var(--space-2);
  }
</style>
