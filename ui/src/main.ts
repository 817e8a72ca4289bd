import "@fontsource-variable/bricolage-grotesque/opsz.css";
import "./styles/tokens.css";
import "./styles/base.css";
import "./styles/controls.css";

import { mount } from "svelte";

import App from "./App.svelte";

// No form leaves the page.
addEventListener("submit", (event) => event.preventDefault());

mount(App, { target: document.body });
