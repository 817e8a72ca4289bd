<script lang="ts">
  import Button from "../components/Button.svelte";
  import Problem from "../components/Problem.svelte";
  import Screen from "../components/Screen.svelte";
  import { study } from "../state/study.svelte";
  import Ended from "./Ended.svelte";
  import Live from "./Live.svelte";
  import Presets from "./Presets.svelte";
</script>

<Screen title="Study">
  {#snippet actions()}
    {#if !study.isLive && !study.latest && study.canGoBack}<Button onclick={() => study.goBack()}>
        Last study
      </Button>{/if}
  {/snippet}
  <Problem title="The study could not go on" error={study.running.error} retry={() => study.retry()} />
  <Problem title="The study can't be followed" error={study.control.error} />
  {#if study.isLive}
    <Live state={study.latest} />
  {:else if study.latest}
    <Ended state={study.latest} />
  {:else}
    <Presets />
  {/if}
</Screen>
