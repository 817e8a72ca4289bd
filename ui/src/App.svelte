<script lang="ts">
  import Chat from "./chat/Chat.svelte";
  import Device from "./device/Device.svelte";
  import Models from "./models/Models.svelte";
  import VariantSheet from "./models/VariantSheet.svelte";
  import Results from "./results/Results.svelte";
  import RunSheet from "./results/RunSheet.svelte";
  import Settings from "./settings/Settings.svelte";
  import { device } from "./state/device.svelte";
  import { library } from "./state/library.svelte";
  import { navigation } from "./state/navigation.svelte";
  import { study } from "./state/study.svelte";
  import Study from "./study/Study.svelte";
  import StudyStrip from "./study/StudyStrip.svelte";
  import Tabs from "./Tabs.svelte";

  const SCREENS = { device: Device, models: Models, study: Study, results: Results, chat: Chat, settings: Settings };
  const screen = $derived(navigation.place.screen);
  const Shown = $derived(SCREENS[screen]);

  device.refresh();
  library.watch();
  study.watch();
  $effect(() => {
    void screen;
    library.storage.reload();
  });

  // An iPhone's keyboard covers the page instead of resizing it.
  let covered = $state(0);
  visualViewport?.addEventListener("resize", function () {
    covered = Math.max(0, Math.round(document.documentElement.clientHeight - this.height * this.scale));
    if (covered > 0) scrollTo(0, 0);
  });
  $effect(() => document.documentElement.style.setProperty("--keyboard", `${covered}px`));
</script>

<div class={["frame", { covered: covered > 100 }]}>
  <Tabs />
  <main>
    {#key screen}<div class="scroller"><Shown /></div>{/key}
    {#if screen !== "study"}<StudyStrip />{/if}
    <VariantSheet />
    <RunSheet />
  </main>
</div>

<style>
  .frame {
    position: fixed;
    inset: 0 0 var(--keyboard, 0);
    display: flex;
    flex-direction: column-reverse;
  }

  main {
    display: flex;
    flex: 1;
    flex-direction: column;
    min-height: 0;
    padding: env(safe-area-inset-top) env(safe-area-inset-right) 0 env(safe-area-inset-left);
  }

  .scroller {
    position: relative;
    flex: 1;
    overflow-y: auto;
    overscroll-behavior: contain;
  }

  @media (min-width: 45rem) {
    .frame {
      flex-direction: row;
    }

    main {
      padding-bottom: env(safe-area-inset-bottom);
      padding-left: 0;
    }
  }

  /* Above a keyboard there is no room for the tab bar. */
  @media (max-width: 44.99rem) {
    .covered > :global(nav) {
      display: none;
    }

    @media (max-height: 32rem) and (pointer: coarse) {
      .frame:has(:global(textarea:focus)) > :global(nav) {
        display: none;
      }
    }
  }
</style>
