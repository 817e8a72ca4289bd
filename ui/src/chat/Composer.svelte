<script lang="ts">
  import ArrowUp from "@lucide/svelte/icons/arrow-up";
  import Square from "@lucide/svelte/icons/square";

  import { commands } from "../bindings";
  import Button from "../components/Button.svelte";
  import { chat } from "../state/chat.svelte";
  import { study } from "../state/study.svelte";

  const canSend = $derived(chat.draft.trim() !== "" && !chat.replying.busy && !study.isLive);
  const rows = $derived(Math.min(chat.draft.split("\n").length + Math.floor(chat.draft.length / 60), 5));

  function send(): void {
    if (!canSend) return;
    void chat.send(chat.draft);
    chat.draft = "";
  }

  // On a touch keyboard, Return is the only way to start a line.
  function onkeydown(event: KeyboardEvent): void {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
    event.preventDefault();
    send();
  }
</script>

<!-- Pressing the button leaves the focus in the field, so the keyboard stays and nothing moves under the finger. -->
<div role="presentation" onmousedown={(event) => event.target instanceof HTMLTextAreaElement || event.preventDefault()}>
  <textarea
    aria-label="Message"
    placeholder={study.isLive ? "Chat waits for the study to end" : "Message"}
    dir="auto"
    {rows}
    {onkeydown}
    bind:value={chat.draft}></textarea>
  <Button
    kind="primary"
    icon={chat.replying.busy ? Square : ArrowUp}
    label={chat.replying.busy ? "Stop" : "Send"}
    wary
    disabled={!chat.replying.busy && !canSend}
    onclick={chat.replying.busy ? commands.stopReply : send}
  />
</div>

<style>
  div {
    display: flex;
    align-items: end;
    gap: var(--space-2);
  }

  textarea {
    padding-block: 0.625rem;
    resize: none;
  }
</style>
