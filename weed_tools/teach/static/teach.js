// The server holds everything; this shows its state, and sends it the clicks in order.

import { ask, byId, element } from "../shared/page.js";
import { Viewer } from "./viewer.js";

const CLASSES = ["crop", "weed", "soil"];
const SAME_PLACE = 7; // px on the screen, within which a click replaces an earlier one
const CLOSE_UP = 7; // close-ups across a frame
const POLL = 1000; // ms
const PAUSE = 1200; // ms without a click, before other frames are searched

let state, frame, searchTimer;
let label = "crop", places = [], asked = null, refusal = "", outage = "";
let queue = Promise.resolve();
let painting = false, paintAgain = false;
const viewer = new Viewer(byId("stage"), byId("sheet"), tap);
const drawn = new Map();

/** Whether a part must be drawn anew. Redrawing it at every poll would swallow a press. */
function changed(part, ...content) {
  const [before, now] = [drawn.get(part), JSON.stringify(content)];
  drawn.set(part, now);
  return before !== now;
}

/** One request at a time, so that an old state never follows a new one. */
function send(path, body) {
  queue = queue.then(async () => {
    try {
      state = await ask(path, body);
      outage = "";
      if (body) refusal = "";
    } catch (error) {
      if (body) refusal = `That was not saved. ${error.message}`;
      else outage = error.message;
    }
    render();
  });
  return queue;
}

const bare = ({ frame, x, y, label }) => ({ frame, x, y, label });

function tap(place) {
  if (!frame || !byId("picture").complete) return;
  const earlier = state.clicks.find((click) => click.frame === frame && viewer.distance(click, place) < SAME_PLACE);
  asked = null;
  send("click", { ...bare(earlier ?? { frame, ...place }), label });
}

function choose(name) {
  label = name;
  for (const each of CLASSES) byId(each).setAttribute("aria-pressed", each === name);
}

function open(id, place) {
  const { width, height, title } = state.frames[id];
  if (id !== frame) [byId("overlay").hidden, places] = [true, []];
  [frame, asked] = [id, place];
  byId("picture").src = `frames/${id}`;
  byId("title").textContent = title;
  viewer.show(width / height, place, place ? 3 : 1);
  if (place) byId("stage").scrollIntoView({ block: "nearest" });
  render();
}

async function paint() {
  paintAgain = true;
  if (painting) return;
  painting = true;
  byId("busy").hidden = false;
  try {
    while (paintAgain) {
      paintAgain = false;
      const id = frame;
      const answer = await ask(`paintings/${id}`);
      if (id !== frame) continue;
      if (answer.overlay) byId("overlay").src = answer.overlay;
      [byId("overlay").hidden, places] = [!answer.overlay, answer.places];
    }
  } catch (error) {
    refusal = error.message;
  }
  painting = false;
  byId("busy").hidden = true;
  send("state");
}

async function search() {
  const found = await ask("unsure").catch(() => []);
  byId("unsure").hidden = !found.length;
  byId("unsure-list").replaceChildren(...found.map(closeUp));
}

function closeUp(place) {
  const picture = element("img", { src: `frames/${place.frame}`, alt: "" });
  Object.assign(picture.style, { width: `${100 * CLOSE_UP}%`, translate: `${-100 * place.x}% ${-100 * place.y}%` });
  const properties = { className: "close-up", title: state.frames[place.frame].title, onclick: () => open(place.frame, place) };
  return element("button", properties, picture, element("span", { className: "ring" }));
}

function marker(className, { x, y }) {
  const made = element("span", { className });
  Object.assign(made.style, { left: `${100 * x}%`, top: `${100 * y}%` });
  return made;
}

const shownFrames = () => [...new Set([...state.offered, ...state.clicks.map((click) => click.frame), frame])];

function render() {
  const problem = refusal || outage || state?.problem || "";
  Object.assign(byId("problem"), { hidden: !problem, textContent: problem });
  if (!state) return;
  if (!frame) return open(state.offered[0]);
  const taught = state.clicks.map((click) => [bare(click), click.confirmed]);
  if (changed("painting", frame, taught)) paint();
  if (changed("search", taught, !state.preparing)) {
    clearTimeout(searchTimer);
    searchTimer = setTimeout(search, PAUSE);
  }
  byId("name").textContent = state.crop;
  for (const name of CLASSES) byId(`${name}-count`).textContent = state.clicks.filter((click) => click.label === name).length;
  byId("undo").disabled = !state.can_undo;
  if (changed("advice", state.advice)) byId("advice").textContent = state.advice.text;
  byId("advice").classList.toggle("enough", state.advice.enough);
  byId("marks").replaceChildren(
    ...(asked ? [asked] : state.can_make ? places : []).map((place) => marker("ring", place)),
    ...state.clicks.filter((click) => click.frame === frame).map((click) => marker(`mark ${click.label}${click.doubt && " suspect"}`, click)),
  );
  renderFrames();
  renderSuspects();
  renderMaking();
}

function renderFrames() {
  if (!changed("frames", shownFrames(), frame)) return;
  byId("frames").replaceChildren(...shownFrames().map((id) => {
    const button = element("button", { onclick: () => open(id) }, element("img", { src: `frames/${id}`, alt: state.frames[id].title }));
    button.setAttribute("aria-current", id === frame);
    return button;
  }));
}

function renderSuspects() {
  const suspects = state.clicks.filter((click) => click.doubt);
  if (!changed("suspects", suspects)) return;
  byId("suspects").hidden = !suspects.length;
  byId("suspect-list").replaceChildren(...suspects.map((click) => element("div", {},
    closeUp(click),
    element("span", {}, `You said ${click.label}; it ${click.doubt}.`),
    element("button", { onclick: () => send("click", { ...bare(click), confirmed: true }) }, `It is ${click.label}`),
    element("button", { onclick: () => send("remove", bare(click)) }, "Remove"),
  )));
}

function renderMaking() {
  const { progress, preparing } = state;
  byId("make").disabled = !state.can_make || Boolean(progress);
  byId("stop").hidden = byId("making").hidden = !progress;
  byId("preparing").textContent = preparing && !progress ? `Preparing ${preparing} more frames` : "";
  if (progress) [byId("progress").value, byId("progress-text").textContent] = [progress.share, progress.text];
  if (changed("outcome", state.outcome) && state.outcome !== null) showOutcome().catch(() => drawn.delete("outcome"));
}

async function showOutcome() {
  const outcome = await ask("outcome");
  Object.assign(byId("verdict"), { textContent: outcome.verdict, className: outcome.fit ? "panel fit" : "problem" });
  byId("figures").replaceChildren(...outcome.rows.map(([name, ours, ideal]) => element("div", {}, element("strong", {}, ours), `${name} (ideal ${ideal})`)));
  byId("basis").textContent = outcome.basis;
  byId("method").textContent = `${outcome.method} ${outcome.key}`;
  byId("sprays").replaceChildren(...outcome.pictures.map((src) => element("img", { src, alt: "Spray on a frame that was not trained on" })));
  byId("written").textContent = `Spray with: weedctl run --model ${state.model}, and set the sprayer's crop to ${state.crop}.`;
  byId("outcome").hidden = false;
  if (state.outcome) byId("outcome").scrollIntoView();
}

function step(by) {
  const ids = shownFrames();
  open(ids.at((ids.indexOf(frame) + by) % ids.length));
}

const BUTTONS = {
  ...Object.fromEntries(CLASSES.map((name) => [name, () => choose(name)])),
  undo: () => send("undo", {}),
  colours: () => byId("colours").setAttribute("aria-pressed", !byId("stage").classList.toggle("plain")),
  "zoom-in": () => viewer.zoomBy(1.5),
  "zoom-out": () => viewer.zoomBy(1 / 1.5),
  make: () => send("make", {}),
  stop: () => send("stop", {}),
};
const KEYS = {
  1: BUTTONS.crop, 2: BUTTONS.weed, 3: BUTTONS.soil, z: BUTTONS.undo, c: BUTTONS.colours,
  "+": BUTTONS["zoom-in"], "=": BUTTONS["zoom-in"], "-": BUTTONS["zoom-out"], 0: () => viewer.zoomBy(0),
  arrowright: () => step(1), arrowleft: () => step(-1), u: () => byId("unsure-list").firstChild?.click(),
};
for (const [id, action] of Object.entries(BUTTONS)) byId(id).onclick = action;
document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (!state || !KEYS[key] || event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z")) return;
  event.preventDefault();
  KEYS[key]();
});

(function poll() {
  send("state").then(() => setTimeout(poll, POLL));
})();
