// The two ways in which a screen calls the core: to show something, and to do something.

import { Channel } from "@tauri-apps/api/core";

import type { Error as CoreError, Progress } from "./bindings";
import { type Outcome, outcomeOf } from "./outcome";

export const unwatched = () => new Channel<Progress>();

/** Keeps its last answer while it asks again. Of the requests made meanwhile, only the latest is sent. */
export class Reading<T> {
  data = $state.raw<T>();
  error = $state.raw<CoreError>();
  #ask?: () => Promise<Outcome<T>>;
  #isAsking = false;
  #isStale = false;

  load(ask: () => Promise<Outcome<T>>): void {
    this.#ask = ask;
    this.reload();
  }

  reload = (): void => {
    this.#isStale = true;
    if (!this.#isAsking) void this.#catchUp();
  };

  async #catchUp(): Promise<void> {
    this.#isAsking = true;
    while (this.#ask && this.#isStale) {
      this.#isStale = false;
      const outcome = await outcomeOf(this.#ask());
      if (outcome.status === "ok") [this.data, this.error] = [outcome.data, undefined];
      else [this.data, this.error] = [undefined, outcome.error];
    }
    this.#isAsking = false;
  }
}

/** Something that the user asked for. Cancelling it is no error. */
export class Action {
  busy = $state(false);
  error = $state.raw<CoreError>();

  /** Gives `undefined` if it failed. */
  async run<T>(command: Promise<Outcome<T>>): Promise<T | undefined> {
    [this.busy, this.error] = [true, undefined];
    const outcome = await outcomeOf(command);
    this.busy = false;
    if (outcome.status === "ok") return outcome.data;
    if (outcome.error.code !== "cancelled") this.error = outcome.error;
    return undefined;
  }
}
