<script lang="ts">
  import { untrack } from "svelte";

  import { commands, type ModelFit } from "../bindings";
  import { Reading, unwatched } from "../calls.svelte";
  import Badge from "../components/Badge.svelte";
  import Button from "../components/Button.svelte";
  import Facts from "../components/Facts.svelte";
  import Read from "../components/Read.svelte";
  import { bytes, count, sentence, shortName, UNKNOWN } from "../format";
  import { device, fitOptions } from "../state/device.svelte";
  import { navigation } from "../state/navigation.svelte";
  import Headroom from "./Headroom.svelte";
  import PlanningNote from "./PlanningNote.svelte";
  import { speedOf } from "./speed";
  import VariantActions from "./VariantActions.svelte";
  import { isRefused, VERDICTS } from "./verdicts";

  const { model }: { model: string } = $props();

  // The list's verdict is shown at once, and an estimate gives way to the one from the file's header.
  const listed = $derived(device.variants.find((variant) => variant.model === model));
  const exact = new Reading<ModelFit>();
  const fit = $derived(listed?.stored ? listed : (exact.data ?? listed));
  $effect(() => {
    const [name, viewpoint] = [model, device.viewpoint()];
    // The list has already held the slider's context to the model's own.
    const options = fitOptions(device.context && untrack(() => listed?.context ?? null));
    exact.load(() => commands.fitModel(name, options, viewpoint, unwatched()));
  });
</script>

{#if fit}
  {const speed = $derived(speedOf(fit))}
  {const better = $derived(isRefused(fit) ? exact.data?.best_variant : null)}
  <p><Badge {...VERDICTS[fit.verdict]} /> {fit.reason}</p>
  <div class="meter"><Headroom {fit} /></div>
  <Facts
    facts={[
      ["File", bytes(fit.bytes)],
      [speed?.isMeasured ? "Measured decode" : "Forecast decode", speed ? `${speed.text} tokens/s` : UNKNOWN],
      ["Context", count(fit.context)],
      ["Longest that fits", fit.longest_context === null ? "None" : count(fit.longest_context)],
    ]}
  />
  <p class="label">
    {model}.
    {fit.estimate ? "Estimated without the file's header." : "Judged by the file's header."}
    {#if speed?.source}The speed is from {speed.source}.{/if}
    {#if fit.estimate && exact.error}{sentence(exact.error.message)}{/if}
  </p>
  {#if better}
    <div><Button onclick={() => navigation.open("variant", better)}>See {shortName(better)}, which fits</Button></div>
  {/if}
  {#if device.handset}
    <PlanningNote />
  {:else}
    <VariantActions {model} {fit} />
  {/if}
{:else}
  <Read from={exact} what="the model's header">{model}</Read>
{/if}

<style>
  .meter {
    --meter: 1.75rem;
  }
</style>
