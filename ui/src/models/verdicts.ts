// How the core's verdicts and memory plans are shown.

import type { Fit, Verdict } from "../bindings";
import type { Tone } from "../components/Badge.svelte";

export const VERDICTS: Record<Verdict, { text: string; tone: Tone }> = {
  fits: { text: "Fits", tone: "good" },
  tight: { text: "Tight", tone: "warn" },
  partial: { text: "Partly on GPU", tone: "warn" },
  no_space: { text: "No storage", tone: "bad" },
  too_large: { text: "Too large", tone: "bad" },
  unsupported: { text: "Unsupported", tone: "text-soft" },
};

export const isRefused = ({ verdict }: Fit) => !["fits", "tight", "partial"].includes(verdict);

export const PARTS = ["weights", "cache", "scratch"] as const;

export function partsOf({ plan, binds }: Fit): { name: string; size: number }[] {
  if (!plan) return [];
  const app = binds === "host_budget" ? plan.app_bytes : 0;
  return [
    { name: "weights", size: plan.weights_bytes },
    { name: "cache", size: plan.cache_bytes },
    { name: "scratch", size: plan.scratch_bytes + plan.slack_bytes + app },
  ];
}
