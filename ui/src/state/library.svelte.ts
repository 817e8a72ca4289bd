import { Channel } from "@tauri-apps/api/core";

import { commands } from "../bindings";
import type { Download, ImportFrom, ImportMode, ImportReport, Progress, Storage } from "../bindings";
import { Action, Reading } from "../calls.svelte";
import { device } from "./device.svelte";
import { navigation } from "./navigation.svelte";

const filesIn = ({ entries }: Storage) => entries.flatMap(({ path, bytes }) => (path ? [path, bytes] : [])).join();

/** The models that are here, and those on their way. */
class Library {
  storage = new Reading<Storage>();
  downloads = $state.raw<Download[]>([]);
  adding = new Action();
  lastAdded = $state("");
  change = new Action();

  importing = new Action();
  importMode = $state<ImportMode>("copy");
  importProgress = $state.raw<Progress>();
  importReport = $state.raw<ImportReport>();
  #lastImport = Promise.resolve();

  /** The names of the models that can be run. */
  runnable = $derived(this.storage.data?.entries.filter(({ path }) => path !== null).map(({ name }) => name) ?? []);

  watch(): void {
    this.storage.load(async () => {
      const outcome = await commands.storage();
      const known = this.storage.data;
      if (known && outcome.status === "ok" && filesIn(outcome.data) !== filesIn(known)) device.listing.reload();
      return outcome;
    });
    // The command line and the user change the same folder.
    addEventListener("focus", this.storage.reload);
    const done = (list: Download[]) => list.filter(({ state }) => state.kind === "done").length;
    const onChange = (list: Download[]) => {
      if (done(list) > done(this.downloads)) this.refresh();
      this.downloads = list;
    };
    void commands.watchDownloads(new Channel(onChange));
    void commands.watchDrops(new Channel(() => this.import({ kind: "drop" })));
  }

  refresh(): void {
    this.storage.reload();
    device.listing.reload();
  }

  download(name: string): Promise<unknown> {
    this.lastAdded = name;
    return this.adding.run(commands.addDownload(name));
  }

  async cancel(name: string): Promise<void> {
    await this.change.run(commands.cancelDownload(name));
    this.storage.reload();
  }

  async remove(name: string): Promise<void> {
    await this.change.run(commands.removeModel(name));
    this.refresh();
  }

  /** Waits its turn, since the core cancels an import when another starts. */
  import(from: ImportFrom, mode = this.importMode): void {
    navigation.go("models");
    this.#lastImport = this.#lastImport.then(async () => {
      this.importProgress = this.importReport = undefined;
      const onProgress = new Channel<Progress>((progress) => (this.importProgress = progress));
      this.importReport = await this.importing.run(commands.importModels(from, mode, onProgress));
      this.refresh();
    });
  }
}

export const library = new Library();
