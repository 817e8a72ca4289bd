<script lang="ts">
  import Button from "../components/Button.svelte";
  import Option from "../components/Option.svelte";
  import { shortName } from "../format";
  import { library } from "../state/library.svelte";
  import { navigation } from "../state/navigation.svelte";
  import { study } from "../state/study.svelte";

  const added = study.picks;
  const offered = $derived([...new Set([...library.runnable, ...added])]);
</script>

<fieldset aria-labelledby="picks">
  <h2 id="picks">Pick models</h2>
  {#each offered as model (model)}
    <Option checked={study.picks.includes(model)} onchange={(checked) => study.pick(model, checked)}>
      {shortName(model)}
    </Option>
  {/each}
</fieldset>
<div><Button onclick={() => navigation.go("models")}>Add from Models</Button></div>
