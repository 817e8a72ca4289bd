import type { Comparison, Filter, PageRequest } from "../bindings";

/** What the results are narrowed to and ordered by. It outlasts a visit to another screen. */
class View {
  model = $state("");
  device = $state("");
  filter: Filter = $derived({ model: this.model.trim() || null, device: this.device.trim() || null });
  request = $state<PageRequest>({ column: "date", descending: true, failure: null, page: 0 });
  comparison = $state<Comparison>("models");
  subject = $state<string | null>(null);
  /** Counts the imports and deletions, after which all is read again. */
  changes = $state(0);
}

export const view = new View();
