// The live pictures, and the screen for focus, exposure and recording.
import { ask, byId, element } from "../shared/page.js";
import { Link } from "./link.js";
import { figure, percent, reporting, write } from "./widgets.js";

const LIVE = 1000; // ms from asking for a picture until it is no longer shown
const EXPOSURES = [0.1, 0.2, 0.3, 0.5, 1, 2, 5, 10]; // ms

class View {
  constructor(box, name, onFacts = () => {}) {
    Object.assign(this, { box, name, onFacts, canvas: element("canvas"), label: element("span") });
    box.replaceChildren(this.canvas, this.label);
    this.blank();
  }

  blank(why = "no picture") {
    clearTimeout(this.expiry);
    this.canvas.hidden = true;
    this.#caption(why);
    this.onFacts({});
  }

  async draw(facts, jpeg, askedAt) {
    if (facts.problem) return this.blank(facts.problem);
    const bitmap = await createImageBitmap(new Blob([jpeg]));
    Object.assign(this.canvas, { width: bitmap.width, height: bitmap.height, hidden: false });
    this.canvas.getContext("2d").drawImage(bitmap, 0, 0);
    bitmap.close();
    this.#caption(facts.detected === false && "no detections");
    this.onFacts(facts);
    clearTimeout(this.expiry);
    this.expiry = setTimeout(() => this.blank(), askedAt + LIVE - performance.now());
  }

  #caption(remark) {
    this.label.textContent = [this.name, remark].filter(Boolean).join(": ");
  }
}

let state = null;
let views = [];
let sharpest = 0;

function showFocus({ sharpness, brightness, clipped }) {
  sharpest = Math.max(sharpest, sharpness ?? 0);
  write("sharpness", figure(sharpness, 1));
  write("sharpest", sharpest ? `sharpness; best ${figure(sharpest, 1)}` : "sharpness");
  write("brightness", percent(brightness));
  write("clipped", percent(clipped, 1));
  const light = clipped > 0.02 ? "Too bright: shorten the exposure. " : brightness < 0.2 ? "Dark: add light or exposure. " : "";
  write("camera-advice", `${light}Stand still, and turn the lens until the sharpness peaks.`);
}
const closeUp = new View(byId("close-up"), "", showFocus);

function wish() {
  if (state && !byId("drive").hidden) return {};
  return state && !byId("camera").hidden && !state.status?.armed ? { close_up: byId("which-camera").selectedIndex } : null;
}

new Link("pictures", LIVE, wish, (data, askedAt) => {
  const bytes = new Uint8Array(data);
  const end = bytes.indexOf(10);
  if (end < 0 || !state) return;
  const facts = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
  (facts.close_up ? closeUp : views[facts.camera])?.draw(facts, bytes.subarray(end + 1), askedAt);
});

export function open() {
  sharpest = 0;
}

export function show(next) {
  state = next;
  byId("record").disabled = !state;
  if (!state) {
    write("recorded", "");
    return [closeUp, ...views].forEach((view) => view.blank());
  }
  if (JSON.stringify(views.map((view) => view.name)) !== JSON.stringify(state.cameras)) {
    views = state.cameras.map((name) => new View(element("div", { className: "view" }), name));
    byId("cameras").replaceChildren(...views.map((view) => view.box));
    byId("which-camera").replaceChildren(...state.cameras.map((name) => new Option(name)));
    byId("which-camera").hidden = views.length < 2;
  }
  const { running, folder, frames, problem } = state.recording;
  byId("record").setAttribute("aria-pressed", running);
  write("record", running ? "End the recording" : "Record frames");
  write("recorded", `${problem} ${folder ? `${frames} frames for weedctl teach in ${folder}` : "Drive over the crop while it records."}`);
}

byId("which-camera").addEventListener("change", open);
byId("record").addEventListener("click", reporting(() => ask("record", { on: !state.recording.running })));
byId("exposure").append(...EXPOSURES.map((ms) => new Option(`Exposure ${ms} ms`, ms / 1000)));
byId("exposure").addEventListener("change", reporting(async () => {
  const seconds = Number(byId("exposure").value);
  try {
    if (seconds) await ask("expose", { camera: byId("which-camera").selectedIndex, seconds });
  } catch (error) {
    byId("exposure").value = "";
    throw error;
  }
}));
