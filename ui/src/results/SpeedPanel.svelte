<script lang="ts">
  import { count, listed, rate } from "../format";
  import type { Timed } from "./runs";

  interface Props {
    name: string;
    meaning: string;
    colour: string;
    tests: Timed[];
  }

  const MOST_BARS = 12;

  const { name, meaning, colour, tests }: Props = $props();
  const ratesOf = ({ prompt, generated, seconds }: Timed) =>
    seconds.slice(-MOST_BARS).map((each) => (prompt + generated) / Number(each));
  // The depths share a scale that starts at zero, so their bars compare.
  const fastest = $derived(Math.max(...tests.flatMap(ratesOf)));
</script>

<div class="well" role="group" aria-label={name} style:--series={colour}>
  <h3>{name} <span class="label">{meaning}</span></h3>
  <ul>
    {#each tests as test, index (index)}
      {const { tokens_per_second: mean, deviation, depth, drift } = $derived(test)}
      {const rates = $derived(ratesOf(test))}
      <li>
        <div>
          <p>
            <strong>{rate(mean)}</strong>
            <span class="label">{rates.length === 1 ? "" : `± ${rate(deviation, mean)}`} tokens/s</span>
          </p>
          <p class="label">
            {listed(
              `${count(test.prompt + test.generated)} tokens ${depth === 0 ? "in an empty context" : `after ${count(depth)}`}`,
              Boolean(drift) && "drifting",
            )}
          </p>
        </div>
        <div class="repetitions" role="img" aria-label="Repetitions: {rates.map((each) => rate(each)).join('; ')}">
          {#each rates as each, place (place)}
            <span style:height="{(100 * each) / fastest}%"></span>
          {/each}
        </div>
      </li>
    {:else}
      <li>
        <div>
          <p><strong class="soft" aria-hidden="true">–</strong></p>
          <p class="label">Not timed</p>
        </div>
      </li>
    {/each}
  </ul>
</div>

<style>
  h3 {
    color: var(--series);
    font-size: var(--text-m);
  }

  li {
    display: flex;
    align-items: end;
    flex-wrap: wrap;
    justify-content: space-between;
    gap: var(--space-2);
    padding-top: var(--space-2);
  }

  li > :first-child {
    flex: 1 1 9rem;
  }

  li + li {
    margin-top: var(--space-2);
    border-top: 1px solid var(--line);
  }

  strong {
    font-size: var(--text-l);
    font-weight: 650;
    line-height: 1;
  }

  li:first-child strong {
    font-size: var(--text-figure);
  }

  .repetitions {
    display: flex;
    flex: 0 1 auto;
    align-items: end;
    gap: 3px;
    height: 2.5rem;
    margin-bottom: var(--space-1);
  }

  .repetitions span {
    width: 8px;
    min-height: 2px;
    border-radius: 2px;
    background: var(--series);
    forced-color-adjust: none;
  }
</style>
