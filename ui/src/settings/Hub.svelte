<script lang="ts">
  import { commands, type HubAccount } from "../bindings";
  import { Action, Reading } from "../calls.svelte";
  import Button from "../components/Button.svelte";
  import Problem from "../components/Problem.svelte";

  const HINTS = { environment: "Set by HF_TOKEN", saved: "Saved" };

  const account = new Reading<HubAccount>();
  account.load(commands.hubAccount);
  const saving = new Action();
  let endpoint = $derived(account.data?.endpoint ?? "");
  let token = $state("");
  let news = $state("");

  async function save(given: string | null): Promise<void> {
    news = "";
    if ((await saving.run(commands.setHubAccount(endpoint, given))) === undefined) return;
    [token, news] = ["", "Saved."];
    account.reload();
  }
</script>

<form class="card" aria-labelledby="hub" onsubmit={() => save(token || null)}>
  <h2 id="hub">Model hub</h2>
  <label class="field">
    <span class="label">Access token, for gated and private models</span>
    <input
      type="password"
      autocomplete="off"
      placeholder={account.data?.token ? HINTS[account.data.token] : "None"}
      bind:value={token}
    />
  </label>
  <label class="field">
    <span class="label">Endpoint{account.data?.endpoint_is_fixed ? ", set by HF_ENDPOINT" : ""}</span>
    <input type="url" placeholder="The default" readonly={account.data?.endpoint_is_fixed} bind:value={endpoint} />
  </label>
  <p class="label">A token goes only to the endpoint that it was saved with.</p>
  <Problem title="The hub is not set" error={saving.error ?? account.error} />
  <div class="row">
    <Button label="Save the hub">Save</Button>
    {#if account.data?.token === "saved"}<Button onclick={() => save("")}>Remove the token</Button>{/if}
    <strong role="status">{news}</strong>
  </div>
</form>
