// How a run is named, and its outcome put in a word.

import type { RunSummary } from "../bindings";
import type { Tone } from "../components/Badge.svelte";
import { listed, shortName, words } from "../format";

export const runName = ({ model, variant }: Pick<RunSummary, "model" | "variant">) => listed(shortName(model), variant);

export function outcomeBadge({ status, failure, valid }: Pick<RunSummary, "status" | "failure" | "valid">): {
  text: string;
  tone: Tone;
} {
  if (failure) return { text: failure === "other" ? "Failed" : words(failure), tone: "bad" };
  if (valid === false) return { text: "Wrong output", tone: "bad" };
  if (status === "done") return valid ? { text: "Checked", tone: "good" } : { text: "Unchecked", tone: "text-soft" };
  return { text: words(status), tone: status === "running" || status === "interrupted" ? "warn" : "text-soft" };
}

/** A test as a speed panel shows it, live or from a record. */
export interface Timed {
  prompt: number;
  generated: number;
  depth: number;
  tokens_per_second: number | null;
  deviation: number | null;
  /** Of each repetition. */
  seconds: (number | null)[];
  drift?: number | boolean | null;
}
