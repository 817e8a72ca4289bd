<script lang="ts">
  import type { Run, RunMemory } from "../bindings";
  import Facts from "../components/Facts.svelte";
  import { bytes, count, listed, UNKNOWN, words, yesOrNo } from "../format";

  const { run }: { run: Run } = $props();
  const { device, engine, settings, report } = $derived(run);
  const thermal = $derived([...new Set(run.tests.flatMap(({ samples }) => samples.map(({ thermal }) => thermal)))]);

  const inWords = (memory: RunMemory) =>
    listed(...Object.entries(memory).map(([part, size]) => size > 0 && `${part} ${bytes(size)}`)) || "None";

  function reported(): [string, string][] {
    if (!report) return [];
    return [
      ["Back ends", listed(...report.backends)],
      ["Layers on the GPU", `${report.gpu_layers} of ${report.layers}`],
      ["Graph splits", count(report.graph_splits)],
      ["On the CPU", report.cpu_operations ? listed(...report.cpu_operations.map(words)) || "Nothing" : UNKNOWN],
      ["Flash attention", yesOrNo(report.flash_attention)],
      ["Dispatches a token", count(report.dispatches_per_token)],
      ["Submissions a token", count(report.submissions_per_token)],
      ["GPU memory", inWords(report.gpu_memory)],
      ["Host memory", inWords(report.host_memory)],
      ["Allocated on the GPU", bytes(report.allocated_bytes)],
    ];
  }

  const facts: [string, string][] = $derived([
    ["Engine", listed(engine.name, engine.version)],
    ["Hardware", listed(device.model, device.cpu)],
    ["System", listed(device.os, device.architecture)],
    ["Driver", listed(device.driver)],
    ["Context", count(settings.context)],
    ["Threads", count(settings.threads)],
    ["Cache keys, values", listed(settings.cache_keys, settings.cache_values)],
    ["Thermal state", listed(...thermal)],
    ...reported(),
  ]);
</script>

<div class="stack">
  <Facts facts={facts.filter(([, value]) => value && value !== UNKNOWN)} />
  {#if report?.kernels.length}<p class="label">Kernels: {report.kernels.join("; ")}</p>{/if}
</div>
