// The state, Stop and arming, which every screen shows.
import { ask, byId } from "../shared/page.js";
import * as cameras from "./cameras.js";
import * as drive from "./drive.js";
import * as jobs from "./jobs.js";
import { Link } from "./link.js";
import * as nozzles from "./nozzles.js";
import * as setup from "./setup.js";
import { baseName, holdable, reporting, say, write } from "./widgets.js";

const LIVE = 800; // ms from asking for a state until it is no longer shown
const ARMING = 1500; // ms, as in the stylesheet
const WORDS = { offline: "No link", silent: "No sprayer", latched: "Stopped" };

let state = null;
let expiry, armingTimer, armingFor;

const link = new Link(
  "controls",
  LIVE,
  () => ({ do: "next", tick: state?.tick ?? 0, ...nozzles.held() }),
  (text, askedAt) => {
    clearTimeout(expiry);
    expiry = setTimeout(() => show(null), askedAt + LIVE - performance.now());
    show(JSON.parse(text));
  },
);
nozzles.start(() => link.send({ do: "release" }));

function jobOf(status) {
  if (status.mode === "fallow") return "Fallow: sprays every plant";
  const height = status.crop_height === null ? "" : `, ${Math.round(100 * status.crop_height)} cm`;
  return `Selective: ${status.crop || "no crop named"}${height}`;
}

function show(next) {
  state = next;
  const status = state?.status;
  const name = status?.state ?? (state ? "silent" : "offline");
  const job = status ? jobOf(status) : "";
  const model = state?.model && baseName(state.model) !== status?.crop && `model ${baseName(state.model)}`;
  document.body.dataset.state = name;
  document.body.classList.toggle("armed", Boolean(status?.armed));
  write("state", WORDS[name] ?? name);
  write("job", state ? [state.valves?.real === false && "Dry run", job, model].filter(Boolean).join(" · ") : "It may still be spraying");
  write("arm-job", job);
  write("busy", state?.busy ? `${state.busy}…` : "");
  byId("busy").hidden = !state?.busy;
  byId("arm").disabled = !status || status.armed || name === "firing" || Boolean(state.busy);
  if (byId("arm").disabled || job !== armingFor) endArming();
  for (const screen of [drive, cameras, nozzles, setup, jobs]) screen.show(state);
}

const arm = reporting(async () => {
  endArming();
  await ask("arm", { tick: state.tick, mode: state.status.mode, crop: state.status.crop });
});
const endArming = holdable(
  byId("arm"),
  () => {
    armingFor = byId("arm-job").textContent;
    armingTimer = setTimeout(arm, ARMING);
  },
  () => clearTimeout(armingTimer),
);

// By both ways, since either may be the one that still works.
function stop() {
  link.send({ do: "stop" });
  endArming();
  nozzles.release();
  say("");
  ask("stop", {}).catch((error) => say(`The stop was not confirmed: use the emergency stop. ${error.message}`));
}
// As the finger lands. A key or a screen reader only clicks.
byId("stop").addEventListener("pointerdown", stop);
byId("stop").addEventListener("click", (event) => event.detail === 0 && stop());
byId("message").addEventListener("click", () => say(""));
// Timers may not run while a phone sleeps.
document.addEventListener("visibilitychange", () => show(null));

function open(name) {
  nozzles.release();
  for (const tab of document.querySelectorAll("[data-screen]")) {
    tab.setAttribute("aria-selected", tab.dataset.screen === name);
    byId(tab.dataset.screen).hidden = tab.dataset.screen !== name;
  }
  say("");
  document.querySelector("main").scrollTop = 0;
  ({ setup, jobs, camera: cameras })[name]?.open();
}
for (const tab of document.querySelectorAll("[data-screen]")) tab.addEventListener("click", () => open(tab.dataset.screen));
open("drive");
show(null);
