<script lang="ts">
  import { CHAT_DEFAULTS, type ChatSettings } from "../bindings";
  import Button from "../components/Button.svelte";
  import NumberField from "../components/NumberField.svelte";
  import { chat } from "../state/chat.svelte";
  import { navigation } from "../state/navigation.svelte";

  /** The core's 32-bit 0.8 can arrive as 0.800000012. */
  const tidy = (value: unknown) =>
    typeof value === "number" && !Number.isInteger(value) ? Number(value.toPrecision(6)) : value;
  const copyOf = (given: ChatSettings): ChatSettings => JSON.parse(JSON.stringify(given), (_, value) => tidy(value));

  let settings = $state(copyOf(chat.conversation.settings));

  function apply(): void {
    chat.change({ settings: $state.snapshot(settings) });
    navigation.close();
  }
</script>

<form class="stack" onsubmit={apply}>
  <label class="field">
    <span class="label">What the model is told first</span>
    <textarea rows="2" dir="auto" bind:value={settings.system}></textarea>
  </label>
  <div class="columns short">
    <NumberField label="Temperature" step="any" required bind:value={settings.sampling.temperature} />
    <NumberField label="Top-k (0 is off)" required bind:value={settings.sampling.top_k} />
    <NumberField label="Top-p (1 is off)" step="any" required bind:value={settings.sampling.top_p} />
    <NumberField label="Min-p (0 is off)" step="any" required bind:value={settings.sampling.min_p} />
    <NumberField label="Repetition penalty" step="any" required bind:value={settings.sampling.repetition_penalty} />
    <NumberField label="Seed (0 is random)" required bind:value={settings.sampling.seed} />
    <NumberField label="Longest reply" min="1" required bind:value={settings.limit} />
    <NumberField label="Context" min="1" placeholder="To fit" bind:value={settings.context} />
  </div>
  <div class="row">
    <Button kind="primary">Apply</Button>
    <Button onclick={() => (settings = copyOf(CHAT_DEFAULTS))}>Defaults</Button>
  </div>
</form>
