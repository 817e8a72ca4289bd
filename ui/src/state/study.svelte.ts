import { Channel } from "@tauri-apps/api/core";

import { commands } from "../bindings";
import type { Selection, StudyOptions, StudyState } from "../bindings";
import { Action } from "../calls.svelte";
import type { Outcome } from "../outcome";
import { calmly } from "./calm";
import { device, TARGET } from "./device.svelte";
import { library } from "./library.svelte";

const DISMISSED = "dismissed-study-v1";

const revisionOf = (state: StudyState | null) => state?.runs.map(({ id, status }) => id + status).join();

/** The study that is being chosen, and the core's latest. */
class Study {
  kind = $state<Selection["kind"]>("quick");
  picks = $state.raw<string[]>([]);
  options = $state<StudyOptions>({
    target: TARGET,
    prompt_tokens: null,
    generated_tokens: null,
    depths: null,
    repetitions: null,
    cpu_too: false,
  });
  selection: Selection = $derived(
    this.kind === "picked" ? { kind: this.kind, models: this.picks } : { kind: this.kind },
  );

  running = new Action();
  control = new Action();
  isCancelling = $state(false);
  #state = $state.raw<StudyState | null>(null);
  #hasRun = $state(false);
  #dismissed = $state(localStorage.getItem(DISMISSED));

  /** From the press of Start, which comes before the core has a queue to show. */
  isLive = $derived(this.running.busy || this.#isUnderWay(this.#state));
  /** Null once the user has moved on from it. */
  latest = $derived.by(() => {
    if (this.isLive) return this.#isUnderWay(this.#state) ? this.#state : null;
    return this.#state?.runs[0]?.study === this.#dismissed ? null : this.#state;
  });
  /** The run during which the app died, until the study is taken up again. */
  interrupted = $derived(
    this.#hasRun ? undefined : this.latest?.runs.filter(({ status }) => status === "interrupted").pop(),
  );
  /** Changes whenever a run starts or ends. */
  revision = $derived(revisionOf(this.#state));

  watch(): void {
    const onChange = (state: StudyState | null) => {
      const hasEnded = this.#isUnderWay(this.#state) && !this.#isUnderWay(state);
      // A long queue is drawn again only when a run starts or ends, since drawing competes with what is timed.
      const kept = this.#state && revisionOf(this.#state) === revisionOf(state) ? this.#state.runs : undefined;
      this.#state = state && { ...state, runs: kept ?? state.runs };
      this.#hasRun ||= this.#isUnderWay(state);
      if (hasEnded) {
        this.isCancelling = false;
        device.refresh();
        library.storage.reload();
      }
    };
    void this.control.run(commands.watchStudy(new Channel(calmly(onChange))));
  }

  pick(model: string, isPicked: boolean): void {
    this.picks = [...this.picks.filter((other) => other !== model), ...(isPicked ? [model] : [])];
    this.kind = "picked";
    if (!this.isLive) this.dismiss();
  }

  start(): Promise<void> {
    return this.#run(commands.startStudy(this.selection, this.options));
  }

  resume(): Promise<void> {
    return this.#run(commands.resumeStudy());
  }

  retry(): Promise<void> {
    return this.latest?.phase === "stopped" ? this.resume() : this.start();
  }

  cancel(): void {
    this.isCancelling = true;
    void commands.cancelStudy();
  }

  dismiss(): void {
    this.running.error = undefined;
    this.#dismissed = this.#state?.runs[0]?.study ?? this.#dismissed;
    if (this.#dismissed) localStorage.setItem(DISMISSED, this.#dismissed);
  }

  /** There is a study that the user has moved on from. */
  get canGoBack(): boolean {
    return this.#state !== null;
  }

  goBack(): void {
    this.#dismissed = null;
    localStorage.removeItem(DISMISSED);
  }

  async #run(command: Promise<Outcome<null>>): Promise<void> {
    await this.running.run(command);
    this.#hasRun ||= !this.running.error;
    this.isCancelling = false;
  }

  #isUnderWay(state: StudyState | null): boolean {
    return state?.phase === "running" || state?.phase === "paused";
  }
}

export const study = new Study();
