<script lang="ts">
  import NumberField from "../components/NumberField.svelte";
  import Option from "../components/Option.svelte";
  import { device } from "../state/device.svelte";
  import { study } from "../state/study.svelte";

  const { options } = study;

  function setDepths({ currentTarget: field }: { currentTarget: HTMLInputElement }): void {
    if (field.validity.valid) options.depths = field.value.match(/\d+/g)?.map(Number) ?? null;
  }
</script>

{#if typeof device.card.data?.default_adapter === "number"}
  <Option checked={options.cpu_too} onchange={(checked) => (options.cpu_too = checked)}>
    Run on the CPU too, to compare
  </Option>
{/if}
<details>
  <summary>Change the tests</summary>
  <div class="columns short">
    <NumberField label="Prompt tokens" placeholder="Default" bind:value={options.prompt_tokens} />
    <NumberField label="Generated tokens" placeholder="Default" bind:value={options.generated_tokens} />
    <NumberField label="Repetitions" placeholder="Default" min="1" bind:value={options.repetitions} />
    <label class="field">
      <span class="label">Depths</span>
      <input
        type="text"
        pattern={String.raw`\s*(\d{1,9}(,?\s+|\s*$))*`}
        title="Whole numbers with spaces between them, such as 0 2048"
        placeholder="Default"
        defaultValue={options.depths?.join(" ") ?? ""}
        oninput={setDepths}
      />
    </label>
  </div>
</details>
