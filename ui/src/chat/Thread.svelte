<script lang="ts">
  import type { Finish, Generation } from "../bindings";
  import Button from "../components/Button.svelte";
  import Confirm from "../components/Confirm.svelte";
  import Empty from "../components/Empty.svelte";
  import Meter from "../components/Meter.svelte";
  import Problem from "../components/Problem.svelte";
  import { counted, duration, listed, rate } from "../format";
  import { chat } from "../state/chat.svelte";
  import Reply from "./Reply.svelte";

  const ENDINGS: Record<Finish, string> = {
    stop: "",
    limit: "cut at the reply's limit",
    context_full: "the context is full",
    cancelled: "stopped",
  };

  const { turns, forgotten } = $derived(chat.conversation);
  let isAtEnd = true;

  const figures = ({ tokens_per_second, first_token_seconds, generated_tokens, finish }: Generation) =>
    listed(
      tokens_per_second !== null && `${rate(tokens_per_second)} tokens/s`,
      `first token in ${duration(first_token_seconds)}`,
      counted(generated_tokens, "token"),
      ENDINGS[finish],
    );

  /** Follows the text as it grows, unless the user has scrolled up to read. */
  function follow(thread: HTMLElement): () => void {
    let top = 0;
    const observer = new ResizeObserver(() => isAtEnd && (thread.scrollTop = thread.scrollHeight));
    [thread, ...thread.children].forEach((box) => observer.observe(box));
    thread.onscroll = () => {
      isAtEnd =
        thread.scrollHeight - thread.scrollTop - thread.clientHeight < 8 || (isAtEnd && thread.scrollTop >= top);
      top = thread.scrollTop;
    };
    return () => observer.disconnect();
  }

  $effect(() => {
    if (chat.replying.busy) isAtEnd = true;
  });
</script>

<!-- svelte-ignore a11y_no_noninteractive_tabindex (the keyboard must be able to scroll it) -->
<div class="thread" role="log" aria-label="Conversation" aria-busy={chat.replying.busy} tabindex="0" {@attach follow}>
  <div class="stack">
    {#each turns as turn, index (index)}
      {#if index === forgotten && index > 0}<p class="label forgotten">
          The model no longer has room for what is above.
        </p>{/if}
      <p class="message ink verbatim" dir="auto">{turn.prompt}</p>
      <div class="stack tight">
        <Reply text={turn.text} />
        <p class="label figures">{figures(turn)}</p>
      </div>
    {/each}
    {#if chat.pending}
      {const { message, text, progress } = $derived(chat.pending)}
      <p class="message ink verbatim" dir="auto">{message}</p>
      <div class="stack tight">
        {#if text}
          <Reply {text} />
        {:else if chat.replying.busy}
          <Meter label={progress?.label ?? "Starting"} value={progress?.fraction || null} />
          <p class="label">{progress?.label ?? "Starting"}…</p>
        {/if}
      </div>
      <Problem
        title={text ? "The reply was not kept" : "There is no reply"}
        error={chat.replying.error}
        retry={() => chat.send(message)}
      >
        <Button onclick={() => chat.takeBack()}>Edit the message</Button>
        {#if chat.replying.error?.code === "out_of_memory"}
          <Confirm
            verb="Run it anyway"
            question="The system may close Headroom, or other apps, to find the memory."
            onconfirm={() => chat.send(message, true)}
          />
        {/if}
      </Problem>
    {:else if turns.length === 0}
      <Empty
        title="Ask anything"
        text="The model runs here, so nothing that you write leaves this device. Each reply shows its speed."
      />
    {/if}
  </div>
</div>

<style>
  .thread {
    position: relative;
    flex: 1;
    min-height: 0;
    overflow-y: auto;
    outline-offset: -2px;
  }

  .message {
    justify-self: end;
    max-width: 85%;
    padding: 0.625rem var(--space-4);
    border-radius: var(--radius-l) var(--radius-l) 0.3rem;
  }

  .figures {
    color: var(--decode);
    font-weight: 580;
  }

  .forgotten {
    border-top: 1px dashed var(--edge);
    text-align: center;
  }
</style>
