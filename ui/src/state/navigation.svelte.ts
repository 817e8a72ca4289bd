// Every screen and sheet is an entry in the history, so that Android's back button closes or leaves it.

const SCREENS = ["device", "models", "study", "results", "chat", "settings"] as const;
export type Screen = (typeof SCREENS)[number];

interface Place {
  screen: Screen;
  sheet?: string;
  /** What the sheet is about. */
  subject?: string;
}

const current = (): Place => history.state ?? { screen: SCREENS[0] };

class Navigation {
  place = $state.raw(current());

  constructor() {
    addEventListener("popstate", () => (this.place = current()));
  }

  go(screen: Screen, sheet?: string, subject?: string): void {
    if (screen === this.place.screen && !sheet) return this.close();
    // A sheet that was left is not one to come back to.
    if (this.place.sheet) history.replaceState({ screen, sheet, subject }, "");
    else history.pushState({ screen, sheet, subject }, "");
    this.place = current();
  }

  open(sheet: string, subject?: string): void {
    this.go(this.place.screen, sheet, subject);
  }

  close = (): void => {
    if (!this.place.sheet) return;
    this.place = { screen: this.place.screen };
    history.back();
  };
}

export const navigation = new Navigation();
