import { expect, test } from "vitest";

import { bytes, duration, moment, percent, rate, sentence } from "./format";

test("a figure that is missing reads unknown, never zero", () => {
  for (const format of [bytes, duration, percent, rate]) expect(format(null)).toBe("unknown");
  expect(moment("no date")).toBe("unknown");
});

test("a deviation has its mean's decimals", () => {
  expect([rate(12345.6), rate(78.9, 12345.6)]).toEqual(["12,346", "79"]);
  expect([rate(45.26), rate(0.44, 45.26)]).toEqual(["45.3", "0.4"]);
  expect(rate(0.456)).toBe("0.46");
});

test("only the whole is 100%, and every exact percentage is itself", () => {
  expect(percent(511 / 512)).toBe("99%");
  for (let whole = 0; whole <= 100; whole++) {
    expect(percent(whole / 100)).toBe(`${whole}%`);
    expect(percent(Math.fround(whole / 100))).toBe(`${whole}%`);
  }
});

test("sizes and times take a unit that suits them", () => {
  expect([bytes(138 * 2 ** 20), bytes(23.5 * 2 ** 30)]).toEqual(["138 MiB", "23.5 GiB"]);
  expect([duration(0.0042), duration(0.25), duration(3)]).toEqual(["4.2 ms", "250 ms", "3.00 s"]);
});

test("a message becomes a sentence, but a name at its start keeps its spelling", () => {
  expect(sentence("no GPU was found. Install a driver")).toBe("No GPU was found. Install a driver.");
  expect(sentence("model.gguf: it is cut short.")).toBe("model.gguf: it is cut short.");
});
