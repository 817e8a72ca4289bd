<script lang="ts">
  import Trash from "@lucide/svelte/icons/trash";

  import { commands } from "../bindings";
  import { Action } from "../calls.svelte";
  import Confirm from "../components/Confirm.svelte";
  import Problem from "../components/Problem.svelte";
  import Sheet from "../components/Sheet.svelte";
  import { device } from "../state/device.svelte";
  import { navigation } from "../state/navigation.svelte";
  import { view } from "../state/results.svelte";
  import RunDetails from "./RunDetails.svelte";

  const deleting = new Action();

  async function remove(id: string): Promise<void> {
    if ((await deleting.run(commands.deleteRuns([id]))) === undefined) return;
    view.changes++;
    device.measured.reload();
    navigation.close();
  }
</script>

<Sheet name="run" title="Run">
  {#snippet children(id)}
    <RunDetails {id} />
    <Problem title="The run was not deleted" error={deleting.error} />
    <div class="row" {@attach () => () => (deleting.error = undefined)}>
      <Confirm icon={Trash} verb="Delete" question="Delete this run for good?" onconfirm={() => remove(id)} />
    </div>
  {/snippet}
</Sheet>
