<script lang="ts">
  import type { ModelFits, VariantFit } from "../bindings";
  import { compact, counted, listed, nameOf } from "../format";
  import VariantRow from "./VariantRow.svelte";
  import { isRefused } from "./verdicts";

  interface Props {
    model: ModelFits;
    /** Those of its variants that the search leaves. */
    variants: VariantFit[];
    licence: string | undefined;
  }

  const { model, variants, licence }: Props = $props();
  const lead = $derived(variants.find((variant) => variant.model === model.best_variant) ?? variants[0]);
  const fitting = $derived(model.variants.filter((variant) => !isRefused(variant)).length);
  let open = $state(false);
</script>

<section class="card" aria-label={model.name}>
  <div class="row spread">
    <h2>{model.name}</h2>
    <p class="label">{listed(model.parameters !== null && `${compact(model.parameters)} parameters`, licence)}</p>
  </div>
  <ul class="ruled">
    {#each open || !lead ? variants : [lead] as variant (variant.model)}
      <VariantRow {variant} title={nameOf(variant.model).variant} />
    {/each}
  </ul>
  {#if variants.length > 1}
    <button type="button" class="label" aria-expanded={open} onclick={() => (open = !open)}>
      <strong>{open ? "Show fewer" : `Show ${counted(variants.length, "variant")}`}</strong>
      · {fitting} of {model.variants.length} fit
    </button>
  {/if}
</section>

<style>
  section {
    gap: 0;
    padding-block: var(--space-4) var(--space-1);
  }

  .row {
    row-gap: 0;
  }

  ul {
    margin-top: var(--space-1);
  }

  button {
    border-top: 1px solid var(--line);
  }

  strong {
    color: var(--text);
  }
</style>
