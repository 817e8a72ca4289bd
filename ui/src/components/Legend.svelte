<script lang="ts">
  const { keys }: { keys: [text: string, colour: string][] } = $props();
</script>

<ul class="row label">
  {#each keys as [text, colour] (text)}
    <li><i style:background={colour}></i>{text}</li>
  {/each}
</ul>

<style>
  ul {
    gap: var(--space-1) var(--space-3);
  }

  i {
    display: inline-block;
    width: 0.6rem;
    height: 0.6rem;
    margin-inline-end: 0.375rem;
    border-radius: 2px;
    forced-color-adjust: none;
  }
</style>
