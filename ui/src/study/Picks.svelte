<script lang="ts">
  import Button from "../components/Button.svelte";
  import Option from "../components/Option.svelte";
  import { shortName } from "../format";
  import { navigation } from "../frame/navigation.svelte";
  import { library } from "../models/library.svelte";
  import { study } from "./state.svelte";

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
