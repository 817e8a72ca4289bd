// Loaded on first use, since Plot is larger than all the rest of the page.

import * as Plot from "@observablehq/plot";

import type { Comparison, Mark } from "../bindings";
import { bytes, compact, count, rate } from "../format";
import { seriesColour } from "./colours";

interface Drawing {
  phase: "decode" | "prefill";
  comparison: Comparison;
  series: string[];
  marks: Mark[];
  width: number;
}

const speed = (mark: Mark) => Number(mark.tokens_per_second);
const high = (mark: Mark) => speed(mark) + Number(mark.deviation);
// A logarithmic axis has no zero.
const low = (mark: Mark) => Math.max(speed(mark) - Number(mark.deviation), speed(mark) / 10);

/** Sizes follow the user's text size. */
const rem = () => parseFloat(getComputedStyle(document.documentElement).fontSize);

const colourOf =
  ({ phase, series }: Drawing) =>
  (mark: Mark) =>
    mark.series ? seriesColour(series.indexOf(mark.series)) : `var(--${phase})`;

/** Each name stands over its bar, which leaves long names a phone's whole width. */
function bars(drawing: Drawing): Plot.PlotOptions {
  const { marks, width } = drawing;
  const names = [...new Set(marks.map(({ label }) => label))];
  const series = Math.max(drawing.series.length, 1);
  // In rem: a name's line, then a bar for each series.
  const [line, bar, gap] = [1.3, 0.85, 0.2];
  const group = line + series * (bar + gap) + 0.45;
  const top = (mark: Mark) =>
    names.indexOf(mark.label) * group + line + drawing.series.indexOf(mark.series) * (bar + gap);
  const y = (mark: Mark) => top(mark) + bar / 2;
  const height = names.length * group;
  return {
    height: height * rem(),
    margin: 0,
    marginRight: 3.5 * rem(),
    x: { axis: null, domain: [0, Math.max(...marks.map(high))] },
    y: { axis: null, domain: [height, 0] },
    marks: [
      Plot.text(names, {
        y: (_, index) => index * group + line / 2,
        text: (name) => name,
        frameAnchor: "left",
        lineWidth: width / (0.8 * rem()),
        textOverflow: "ellipsis-middle",
      }),
      Plot.rect(marks, {
        x1: 0,
        x2: speed,
        y1: top,
        y2: (mark) => top(mark) + bar,
        fill: colourOf(drawing),
        fillOpacity: 0.78,
        rx: 3,
      }),
      Plot.ruleY(marks, { y, x1: low, x2: high, strokeWidth: 1.25, marker: "tick" }),
      Plot.text(marks, { x: high, y, text: (mark) => rate(speed(mark)), textAnchor: "start", dx: 7, fontWeight: 650 }),
    ],
  };
}

/** 1, 2 and 5 in each decade, or only 1 where there are many. */
function roundNumbersIn([least = 1, most = 1]: number[]): number[] {
  const decades = Array.from({ length: 10 }, (_, power) => 10 ** (power - 2));
  const steps = most / least > 1000 ? [1] : [1, 2, 5];
  return decades
    .flatMap((decade) => steps.map((step) => step * decade))
    .filter((tick) => tick >= least && tick <= most);
}

/** Against size, both axes are logarithmic, so that a speed bound by bandwidth is a straight line. */
function points(drawing: Drawing): Plot.PlotOptions {
  const { marks, comparison, width } = drawing;
  const bySize = comparison === "size";
  const x = (mark: Mark) => (bySize ? Number(mark.weight_bytes) / 2 ** 20 : mark.depth);
  const colour = colourOf(drawing);
  const title = (mark: Mark) => `${mark.label}\n${rate(speed(mark))} tokens/s`;
  const around = (values: number[]) => [Math.min(...values) / 1.6, Math.max(...values) * 1.6];
  const speeds = around(marks.map(speed));
  const speedTicks = bySize ? roundNumbersIn(speeds) : 4;
  const ticks = Math.max(2, width / (6 * rem()));
  const axis = { tickSize: 0, labelArrow: false, grid: true, type: bySize ? "log" : "linear" } as const;
  return {
    height: Math.min(0.8 * width, 20 * rem()),
    marginLeft: 2.5 * rem(),
    marginBottom: 2.5 * rem(),
    marginTop: 0.5 * rem(),
    x: bySize
      ? {
          ...axis,
          base: 2,
          ticks,
          label: "Size of the weights",
          domain: around(marks.map(x)),
          tickFormat: (size: number) => bytes(size * 2 ** 20),
        }
      : {
          ...axis,
          label: "Tokens already in the context",
          inset: 12,
          ticks: [...new Set(marks.map(x))],
          tickFormat: count,
        },
    y: bySize ? { type: "log", domain: speeds } : { zero: true, nice: true },
    marks: [
      Plot.gridY({ ticks: speedTicks }),
      Plot.axisY({ ticks: speedTicks, tickSize: 0, text: compact }),
      bySize ? null : Plot.line(marks, { x, y: speed, z: "series", stroke: colour, strokeWidth: 2 }),
      Plot.ruleX(marks, { x, y1: low, y2: high, stroke: colour, marker: "tick" }),
      Plot.dot(marks, { x, y: speed, fill: colour, r: 4.5, stroke: "var(--surface)", strokeWidth: 1 }),
      Plot.tip(marks, Plot.pointer({ x, y: speed, title, fill: "var(--surface)" })),
    ],
  };
}

export function draw(drawing: Drawing): Element {
  const options = drawing.comparison === "size" || drawing.comparison === "depth" ? points(drawing) : bars(drawing);
  return Plot.plot({ ...options, width: drawing.width, color: { type: "identity" } });
}
