<script lang="ts">
  import type { StudyPlan } from "../bindings";
  import { bytes, counted, sentence, shortName } from "../format";

  const SHOWN = 6;

  const { plan }: { plan: StudyPlan } = $props();
</script>

{#snippet queue(models: StudyPlan["queue"])}
  <ol class="ruled">
    {#each models as { model, bytes: size, warning } (model)}
      <li>
        <p class="row spread"><span class="grow">{shortName(model)}</span> <span class="label">{bytes(size)}</span></p>
        {#if warning}<p class="label warning">{sentence(warning)}</p>{/if}
      </li>
    {/each}
  </ol>
{/snippet}

<div>
  <h2>What will run</h2>
  {@render queue(plan.queue.slice(0, SHOWN))}
  {#if plan.queue.length === 0}<p class="soft">Nothing in this set fits.</p>{/if}
  {#if plan.queue.length > SHOWN}
    <details>
      <summary>{plan.queue.length - SHOWN} more</summary>
      {@render queue(plan.queue.slice(SHOWN))}
    </details>
  {/if}
  {#if plan.left_out.length > 0}
    <details>
      <summary>{counted(plan.left_out.length, "model")} left out</summary>
      <ul class="ruled">
        {#each plan.left_out as { model, reason } (model)}
          <li>
            {shortName(model)}
            <p class="label">{reason}</p>
          </li>
        {/each}
      </ul>
    </details>
  {/if}
</div>

<style>
  h2 {
    margin-bottom: var(--space-2);
  }

  li {
    padding-block: var(--space-2);
  }

  .warning {
    color: var(--bad);
  }
</style>
