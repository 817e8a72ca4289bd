<script lang="ts">
  import { commands, type DeviceCard } from "../bindings";
  import Facts from "../components/Facts.svelte";
  import { bytes, count, UNKNOWN, words, yesOrNo } from "../format";

  const VITALS_EVERY_MS = 10_000;

  const { card }: { card: DeviceCard } = $props();
  let vitals = $derived(card.vitals);
  $effect(() => {
    const timer = setInterval(async () => (vitals = await commands.vitals()), VITALS_EVERY_MS);
    return () => clearInterval(timer);
  });

  function appleFacts(): [string, string][] {
    if (!card.apple) return [];
    const { chip, gpu_cores, neural_engine, translated, unified_memory_bytes } = card.apple;
    const variant = chip && chip.variant !== "base" ? ` ${words(chip.variant)}` : "";
    return [
      ["Chip", chip ? `${words(chip.series)}${chip.generation}${variant}` : UNKNOWN],
      ["GPU cores", count(gpu_cores)],
      ["Unified memory", bytes(unified_memory_bytes)],
      ["Neural Engine", yesOrNo(neural_engine)],
      ["Under Rosetta", yesOrNo(translated)],
    ];
  }
</script>

<Facts
  facts={[
    ["Hardware", card.model ?? UNKNOWN],
    ["System", card.os ?? UNKNOWN],
    ["Memory", bytes(card.ram_bytes)],
    ["Free storage", bytes(card.free_storage_bytes)],
    ["Thermal state", vitals.thermal ? words(vitals.thermal) : UNKNOWN],
    ["On battery", yesOrNo(vitals.on_battery)],
    ["Saving power", yesOrNo(vitals.low_power)],
    ...appleFacts(),
  ]}
/>
