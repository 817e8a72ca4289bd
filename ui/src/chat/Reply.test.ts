import { render, waitFor } from "@testing-library/svelte";
import { expect, test } from "vitest";

import { draw } from "./markdown";
import { splitReasoning } from "./reasoning";
import Reply from "./Reply.svelte";

test("a reply is formatted, but can add no markup, image or link", async () => {
  const inert = [
    '<img src="x">',
    "<script>1</script>",
    "![a](//x/a.png)",
    "[b](javascript:1)",
    "<http://x>",
    "[c]: //x",
  ];
  const { container } = render(Reply, { text: ["**bold**", ...inert].join("\n\n") });

  await waitFor(() => expect(container.querySelector("strong")?.textContent).toBe("bold"));
  expect(new Set([...container.querySelectorAll(".reply *")].map(({ tagName }) => tagName))).toEqual(
    new Set(["P", "STRONG"]),
  );
  for (const text of inert) expect(container.textContent).toContain(text);
});

test("a growing reply looks as if drawn at once, and keeps what is finished", () => {
  const reply =
    "Title\n===\n\nSome **bold** text\n\n3. one\n4. `two`\n\n5. loose\n\na | b\n--|--\n1 | 2\n\n```js\nx\n```";
  const grown = document.createElement("div");
  let bold;
  for (let length = 0; length <= reply.length; length++) {
    const fresh = document.createElement("div");
    for (const box of [grown, fresh]) draw(box, reply.slice(0, length));
    expect(grown.innerHTML).toBe(fresh.innerHTML);
    bold ??= grown.querySelector("strong");
  }
  expect(bold.textContent).toBe("bold");
  expect(grown.contains(bold)).toBe(true);
});

test("reasoning is folded", () => {
  const { container } = render(Reply, { text: "<think>Hm</think>Yes" });
  expect(container.querySelector("details:not([open]) p").textContent).toBe("Hm");
});

test.each([
  ["\n<think>\nHm\n</think>\n\nYes", "Hm", "Yes"],
  ["<think>Still at it", "Still at it", ""],

  ["Write <think> and </think> around it", "", "Write <think> and </think> around it"],
])("%j is parted", (reply, reasoning, answer) => expect(splitReasoning(reply)).toEqual({ reasoning, answer }));
