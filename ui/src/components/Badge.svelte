<script lang="ts" module>
  export type Tone = "good" | "warn" | "bad" | "text-soft";
</script>

<script lang="ts">
  const { tone, text }: { tone: Tone; text: string } = $props();
</script>

<span class="badge" style:color="var(--{tone})">{text}</span>

<style>
  .badge {
    display: inline-block;
    flex: none;
    max-width: 100%;
    padding: 0.125rem 0.5rem;
    border-radius: 0.4rem;
    background: color-mix(in srgb, currentColor 11%, transparent);
    font-size: var(--text-s);
    font-weight: 620;
  }
</style>
