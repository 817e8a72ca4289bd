<script lang="ts">
  import Sheet from "../components/Sheet.svelte";
  import { shortName } from "../format";
  import { navigation } from "../state/navigation.svelte";
  import Variant from "./Variant.svelte";
</script>

<Sheet name="variant" title={shortName(navigation.place.subject ?? "Model")}>
  {#snippet children(model)}<Variant {model} />{/snippet}
</Sheet>
