// Fire, prime and flush, while a button is held. The sprayer decides whether anything opens.
import { byId } from "../shared/page.js";
import { holdable, list, showBoom, write } from "./widgets.js";

const PRIMING = 2000; // ms for each nozzle
const INVITATION = byId("hand-state").textContent;

let count = 0;
let chosen = 0;
let press = null;
let releases = [];

export const release = () => releases.forEach((each) => each());

/** What the next word to the machine says of the button. */
export function held() {
  if (!press) return {};
  return { press: press.name, nozzles: press.job === "flush" ? [...Array(count).keys()] : [chosen] };
}

export function start(sendRelease) {
  releases = ["fire", "prime", "flush"].map((job) =>
    holdable(
      byId(job),
      () => {
        releases.filter((_, index) => ["fire", "prime", "flush"][index] !== job).forEach((each) => each());
        press = { job, name: crypto.getRandomValues(new Uint32Array(2)).join("-"), since: performance.now() };
      },
      () => {
        press = null;
        sendRelease();
      },
    ),
  );
}

export function show(state) {
  const status = state?.status;
  const firing = status?.state === "firing";
  count = state?.valves?.open.length ?? 0;
  byId("hand").disabled = !status || !count || status.armed;
  if (byId("hand").disabled) release();
  if (press?.job === "prime" && firing && performance.now() - press.since > PRIMING) {
    press.since = performance.now();
    chosen = (chosen + 1) % count;
    if (!chosen) release();
  }
  const refused = press && !firing && performance.now() - press.since > 600;
  write("hand-state", refused ? "Closed. Let go, and hold again." : INVITATION);
  write("chosen", `Nozzle ${chosen}`);
  showBoom("hand-boom", state?.valves?.open ?? [], chosen);
  list("fire-refusals", (status?.fire_refusals ?? []).map((text) => ["notice", text]));
}

const step = (by) => () => (chosen = (chosen + by + count) % count);
byId("previous").addEventListener("click", step(-1));
byId("following").addEventListener("click", step(1));
