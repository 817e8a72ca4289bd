// Times the window from inside the page, where the driver's own delays don't count.

/**
 * Milliseconds from using a control to the first frame in which `shown` has new text.
 * With a `value` the control is a field that is given it, by typing if it only adds to the text.
 * Otherwise it is clicked.
 */
export const timeUse = (app, control, shown, value = null) =>
  app.driver.executeScript(
    `const [control, shown, value] = arguments;
     const frame = () => new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
     const text = () => [...document.querySelectorAll(shown)].map((e) => e.value || e.ariaLabel || e.textContent).join("");
     const [before, start] = [text(), performance.now()];
     if (value === null) control.click();
     else if (control.value && value.startsWith(control.value)) {
       control.focus();
       document.execCommand("insertText", false, value.slice(control.value.length));
     } else Object.assign(control, { value }).dispatchEvent(new Event("input", { bubbles: true }));
     return (async () => {
       do {
         if (performance.now() - start > 30_000) throw new Error(shown + " never changed");
         await frame();
       } while (!text() || text() === before);
       return performance.now() - start;
     })();`,
    control,
    shown,
    value,
  );

/** Clicks a button that starts a job, and gives the longest that the page was busy at once while it read "Stop". */
export const longestStall = (app, control) =>
  app.driver.executeScript(
    `const [control] = arguments;
     const isBusy = () => (control.ariaLabel ?? control.textContent).trim() === "Stop";
     let [longest, last, wasBusy] = [0, performance.now(), false];
     control.click();
     return (async () => {
       // A timer, since asking for frames would keep the page drawing, and take time from the model.
       for (let after = 0; after < 10; after += Number(wasBusy && !isBusy())) {
         await new Promise((woken) => setTimeout(woken, 5));
         wasBusy ||= isBusy();
         [longest, last] = [Math.max(longest, performance.now() - last), performance.now()];
       }
       return longest;
     })();`,
    control,
  );

/** Waits for an element without polling, which would take time from what is measured. */
export const untilShown = (app, selector) =>
  app.driver.executeScript(
    `return new Promise((shown) => new MutationObserver(() => document.querySelector(arguments[0]) && shown())
       .observe(document.body, { subtree: true, childList: true }))`,
    selector,
  );

const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

/** Figures by row and column, printed as a Markdown table of their medians. */
export class Table {
  #rows = new Map();
  #columns = new Set();

  note(row, column, value) {
    this.#columns.add(column);
    if (!this.#rows.has(row)) this.#rows.set(row, {});
    (this.#rows.get(row)[column] ??= []).push(value);
  }

  print(title) {
    if (this.#rows.size === 0) return;
    const columns = [...this.#columns];
    const cell = (values) => (values ? Math.round(median(values)).toLocaleString("en") : "");
    const lines = [...this.#rows].map(([row, cells]) => [row, ...columns.map((column) => cell(cells[column]))]);
    const [head, ...body] = [[title, ...columns], ...lines].map((cells) => `| ${cells.join(" | ")} |`);
    console.log(["", head, `|---|${"--:|".repeat(columns.length)}`, ...body, ""].join("\n"));
  }
}
