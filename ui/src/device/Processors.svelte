<script lang="ts">
  import type { DeviceCard } from "../bindings";
  import Option from "../components/Option.svelte";
  import { bytes, counted, listed, words } from "../format";
  import { device } from "../state/device.svelte";
  import { study } from "../state/study.svelte";

  const { card }: { card: DeviceCard } = $props();
</script>

<section class="card" aria-labelledby="processors">
  <h2 id="processors">Models run on</h2>
  <fieldset class="stack tight" aria-labelledby="processors" disabled={study.isLive}>
    {#each card.adapters as { name, backend, ...adapter }, index (index)}
      <Option
        group="processor"
        checked={card.default_adapter === index}
        onchange={() => device.prefer({ processor: { kind: "gpu", name, backend } })}
      >
        <strong>{name}</strong>
        <span class="label">{listed(`${words(adapter.kind)} GPU`, backend, adapter.driver, ...adapter.features)}</span>
        <span class="label">
          Buffers up to {bytes(adapter.max_buffer_bytes)}, bindings up to {bytes(adapter.max_binding_bytes)}
        </span>
      </Option>
    {/each}
    <Option
      group="processor"
      checked={card.default_adapter === null}
      onchange={() => device.prefer({ processor: { kind: "cpu" } })}
    >
      <strong>{card.cpu ?? "The CPU"}</strong>
      <span class="label">{listed("CPU", card.cores !== null && counted(card.cores, "core"), card.architecture)}</span>
    </Option>
  </fieldset>
  {#if card.adapters.length === 0}<p class="label">
      No GPU was found. If there is one, install its driver and open Headroom again.
    </p>{/if}
  {#if study.isLive}<p class="label">This can't change during a study.</p>{/if}
</section>
