<script lang="ts">
  interface Props {
    label: string;
    /** From 0 to 1, or null while the amount of work is unknown. */
    value: number | null;
    valueText?: string;
  }

  const { label, value, valueText }: Props = $props();
  const percent = $derived(value === null ? undefined : Math.round(value * 100));
</script>

<div class="meter segmented" role="progressbar" aria-label={label} aria-valuenow={percent} aria-valuetext={valueText}>
  <div class={["level", { unknown: value === null }]} style:width="{percent ?? 100}%"></div>
</div>

<style>
  .meter {
    height: var(--meter, 0.875rem);
    background: var(--line);
  }

  .level {
    height: 100%;
    background: var(--weights);
  }

  .unknown {
    opacity: 0.25;
  }

  @media (prefers-reduced-motion: no-preference) {
    /* Two repaints a second: a smooth animation would compete with what is being timed. */
    .unknown {
      animation: blink 1s steps(1) infinite;
    }
  }

  @keyframes blink {
    50% {
      opacity: 0.5;
    }
  }
</style>
