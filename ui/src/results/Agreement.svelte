<script lang="ts">
  import type { RunAgreement } from "../bindings";
  import { count, percent, sentence, small } from "../format";

  const { checks }: { checks: RunAgreement[] } = $props();
</script>

{#if checks.length > 0}
  <div>
    <h3>Agreement with the reference</h3>
    <ul>
      {#each checks as check, index (index)}
        <li>
          <p>
            <strong class={{ wrong: check.fault }}>{check.fault ? "Wrong" : "Agrees"}</strong>
            {percent(check.top1_rate)} of {count(check.tokens)} tokens match
          </p>
          <p class="label">
            Depth {count(check.depth)} · mean KL {small(check.mean_kl)} · against
            {check.reference_on_gpu ? "the GPU's safe kernels" : "the f32 CPU"}
          </p>
          {#if check.fault}<p>{sentence(check.fault)}</p>{/if}
        </li>
      {/each}
    </ul>
  </div>
{/if}

<style>
  ul {
    display: grid;
    grid-template-columns: repeat(auto-fit, minmax(min(17rem, 100%), 1fr));
    gap: var(--space-2) var(--space-4);
    margin-top: var(--space-1);
  }

  strong {
    margin-right: var(--space-1);
    color: var(--good);
    font-weight: 650;
  }

  .wrong {
    color: var(--bad);
  }
</style>
