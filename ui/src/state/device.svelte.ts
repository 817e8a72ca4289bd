import { commands } from "../bindings";
import type {
  Capacity,
  DeviceCard,
  FitOptions,
  Handset,
  Listing,
  Measured,
  Preferences,
  Probe,
  Target,
  VariantFit,
  Viewpoint,
} from "../bindings";
import { Action, Reading, unwatched } from "../calls.svelte";
import { outcomeOf } from "../outcome";

/** The processor that the preferences name. */
export const TARGET: Target = { device: { kind: "auto" }, webgpu_limits: false, binding_limit: null };

export const fitOptions = (context: number | null): FitOptions => ({
  context,
  gpu_layers: null,
  cache: { keys: "f16", values: "f16" },
});

/** This device, or the one that is planned for, and what fits it. */
class Device {
  card = new Reading<DeviceCard>();
  capacity = new Reading<Capacity>();
  listing = new Reading<Listing>();
  measured = new Reading<Measured[]>();
  preferences = new Reading<Preferences>();
  change = new Action();
  handset = $state.raw<Handset | null>(null);
  /** With null, each model's is chosen to fit. */
  context = $state<number | null>(null);

  variants = $derived.by((): VariantFit[] => {
    const { catalogue = [], library = [] } = this.listing.data ?? {};
    return [...catalogue.flatMap(({ variants }) => variants), ...library];
  });

  viewpoint(probe: Probe = "once"): Viewpoint {
    return { handset: this.handset, target: TARGET, probe };
  }

  refresh(): void {
    this.card.load(async () => {
      const outcome = await outcomeOf(commands.deviceCard());
      if (outcome.status === "ok") {
        const { adapters, default_adapter } = outcome.data;
        this.measured.load(() => commands.measuredSpeeds(adapters[default_adapter ?? -1]?.name ?? null));
      }
      return outcome;
    });
    this.preferences.load(commands.preferences);
    this.planFor(this.handset);
  }

  planFor(handset: Handset | null): void {
    this.handset = handset;
    this.capacity.load(() => commands.capacity(this.viewpoint()));
    this.judgeAt(this.context);
  }

  judgeAt(context: number | null): void {
    this.context = context;
    this.listing.load(() => commands.modelVerdicts(fitOptions(this.context), this.viewpoint(), unwatched()));
  }

  async prefer(change: Partial<Preferences>): Promise<void> {
    const kept = this.preferences.data ?? { processor: null, gpu_mib: null, host_mib: null };
    await this.change.run(commands.setPreferences({ ...kept, ...change }));
    this.refresh();
  }

  async measureAgain(): Promise<void> {
    if ((await this.change.run(commands.forgetRates())) === undefined) return;
    await this.change.run(commands.capacity(this.viewpoint("again")));
    this.refresh();
  }
}

export const device = new Device();
