<script lang="ts">
  const { facts }: { facts: [name: string, value: string][] } = $props();
</script>

<dl>
  {#each facts as [name, value] (name)}
    <div>
      <dt class="label">{name}</dt>
      <dd>{value}</dd>
    </div>
  {/each}
</dl>

<style>
  dl {
    display: grid;
    grid-template-columns: repeat(auto-fill, minmax(min(8rem, 100%), 1fr));
    gap: var(--space-3) var(--space-4);
  }

  dd {
    font-weight: 550;
  }
</style>
