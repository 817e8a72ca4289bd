<script lang="ts">
  import Play from "@lucide/svelte/icons/play";

  import { commands, type Selection, type StudyPlan } from "../bindings";
  import { Reading, unwatched } from "../calls.svelte";
  import Button from "../components/Button.svelte";
  import Option from "../components/Option.svelte";
  import Read from "../components/Read.svelte";
  import { bytes, counted, listed, roughly } from "../format";
  import { study } from "../state/study.svelte";
  import Method from "./Method.svelte";
  import Picks from "./Picks.svelte";
  import Plan from "./Plan.svelte";

  const PRESETS = [
    ["quick", "Quick", "One small model, for a first answer."],
    ["standard", "Standard", "The same set on every device."],
    ["all_that_fit", "All that fit", "Every variant there is room for."],
    ["picked", "Your own", "The models that you pick."],
  ] as const;

  const plans = {
    quick: new Reading<StudyPlan>(),
    standard: new Reading<StudyPlan>(),
    all_that_fit: new Reading<StudyPlan>(),
    picked: new Reading<StudyPlan>(),
  };
  const isEmpty = $derived(study.kind === "picked" && study.picks.length === 0);

  function plan(selection: Selection): void {
    const options = $state.snapshot(study.options);
    plans[selection.kind].load(() => commands.planStudy(selection, options, unwatched()));
  }

  $effect(() => (["quick", "standard", "all_that_fit"] as const).forEach((kind) => plan({ kind })));
  $effect(() => {
    if (study.picks.length > 0) plan({ kind: "picked", models: study.picks });
  });

  const cost = ({ queue, download_bytes, seconds }: StudyPlan) =>
    listed(
      counted(queue.length, "model"),
      download_bytes > 0 ? `${bytes(download_bytes)} to download` : "nothing to download",
      seconds !== null && `about ${roughly(seconds)}`.replaceAll(" ", "\u00a0"),
    );

  function costOf(kind: Selection["kind"]): string {
    if (kind === "picked" && study.picks.length === 0) return "None picked yet";
    const { data, error } = plans[kind];
    return data ? cost(data) : error ? "Can't be planned" : "Working it out…";
  }
</script>

<form class="stack" onsubmit={() => study.start()}>
  <p class="soft">A study times each model on this device, and checks its output before it trusts the speed.</p>
  <div class="columns">
    <div class="stack tight presets" role="radiogroup" aria-label="Preset">
      {#each PRESETS as [kind, title, text] (kind)}
        <Option group="preset" checked={study.kind === kind} onchange={() => (study.kind = kind)}>
          <strong class="title">{title}</strong>
          <span class="soft">{text}</span>
          <span class="cost">{costOf(kind)}</span>
        </Option>
      {/each}
    </div>
    <div class="card">
      {#if study.kind === "picked"}<Picks />{/if}
      {#if !isEmpty}
        <Read from={plans[study.kind]} what="the plan">
          {#snippet children(plan)}<Plan {plan} />{/snippet}
        </Read>
      {/if}
      <Method />
    </div>
  </div>
  <div class="start card ink">
    <p>
      <strong>{PRESETS.find(([kind]) => kind === study.kind)?.[1]}</strong>
      <span class="label">{costOf(study.kind)}</span>
    </p>
    <Button kind="primary" icon={Play} disabled={isEmpty || plans[study.kind].data?.queue.length === 0}>Start</Button>
  </div>
</form>

<style>
  .presets {
    --well: var(--surface);
    --radius-s: var(--radius-l);
  }

  .title {
    font-size: var(--text-l);
    line-height: 1.2;
  }

  .cost {
    margin-top: var(--space-1);
    font-size: var(--text-s);
    font-weight: 580;
  }

  .start {
    position: sticky;
    bottom: var(--space-2);
    display: flex;
    flex-wrap: wrap;
    align-items: center;
    gap: var(--space-2);
    padding: var(--space-3) var(--space-3) var(--space-3) var(--gutter);
  }

  /* In large text it would cover the choices. */
  @container (max-width: 17rem) {
    .start {
      position: static;
    }
  }

  form {
    container-type: inline-size;
  }

  .start p {
    display: grid;
    flex: 1 1 8rem;
  }
</style>
