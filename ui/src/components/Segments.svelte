<script lang="ts" generics="T">
  interface Props {
    label: string;
    options: readonly (readonly [value: T, text: string])[];
    value: T;
  }

  let { label, options, value = $bindable() }: Props = $props();
  const name = $props.id();
</script>

<div role="radiogroup" aria-label={label}>
  {#each options as [option, text] (text)}
    <label class={["choice", { chosen: option === value }]}>
      <input type="radio" {name} checked={option === value} onchange={() => (value = option)} />{text}
    </label>
  {/each}
</div>

<style>
  div {
    display: flex;
    flex-wrap: wrap;
    border-radius: var(--radius-s);
    background: var(--well);
  }

  label {
    display: grid;
    flex: auto;
    place-items: center;
    padding-inline: clamp(0.375rem, 1.5vw, 0.875rem);
    border-radius: var(--radius-s);
    font-size: clamp(0.8125rem, 3vw, 0.9375rem);
    font-weight: 580;
    transition: background var(--motion);
  }

  .chosen {
    outline: 1px solid transparent;
    background: var(--text);
    color: var(--surface);
  }
</style>
