<script lang="ts">
  import { count } from "../format";
  import { device } from "../state/device.svelte";

  const STOPS = [null, ...Array.from({ length: 9 }, (_, step) => 512 * 2 ** step)];
  const text = $derived(device.context === null ? "chosen to fit" : `${count(device.context)} tokens`);
</script>

<label class="row">
  <span><span class="label">Context</span> <strong>{text}</strong></span>
  <input
    type="range"
    class="grow"
    max={STOPS.length - 1}
    aria-label="Context"
    aria-valuetext={text}
    bind:value={() => STOPS.indexOf(device.context), (stop) => device.judgeAt(STOPS[stop] ?? null)}
  />
</label>

<style>
  label {
    row-gap: 0;
  }

  label > span {
    display: grid;
    width: 7.5rem;
    line-height: 1.2;
  }
</style>
