import { byId, element } from "../shared/page.js";

export function write(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

let messageTimer;
export function say(text) {
  write("message", text);
  byId("message").hidden = !text;
  clearTimeout(messageTimer);
  messageTimer = setTimeout(() => (byId("message").hidden = true), 10000);
}

/** A handler whose failure is shown. */
export const reporting = (work) => async () => {
  say("");
  await work().catch((error) => say(error.message));
};

/** Each row is [class, heading, text]. */
export function list(id, rows) {
  const key = JSON.stringify(rows);
  if (byId(id).shown === key) return;
  byId(id).shown = key;
  const item = ([className, heading, text]) => element("li", { className }, element("strong", {}, heading), text ?? "");
  byId(id).replaceChildren(...rows.map(item));
}

export function showBoom(id, open, chosen) {
  const boom = byId(id);
  if (boom.children.length !== open.length) boom.replaceChildren(...open.map(() => element("i")));
  open.forEach((isOpen, index) => {
    boom.children[index].classList.toggle("open", isOpen);
    boom.children[index].classList.toggle("chosen", index === chosen);
  });
}

/** Whatever might mean that the finger has gone ends the hold. Returns a function that ends it too. */
export function holdable(button, onPress, onRelease) {
  const press = () => {
    if (button.matches(":disabled, .held")) return;
    button.classList.add("held");
    onPress();
  };
  const release = () => {
    if (!button.matches(".held")) return;
    button.classList.remove("held");
    onRelease();
  };
  button.addEventListener("pointerdown", (event) => {
    button.releasePointerCapture(event.pointerId); // or a finger that slides off would still hold it
    if (event.button === 0) press();
  });
  button.addEventListener("keydown", (event) => [" ", "Enter"].includes(event.key) && !event.repeat && press());
  button.addEventListener("contextmenu", (event) => event.preventDefault());
  for (const name of ["pointerleave", "blur"]) button.addEventListener(name, release);
  for (const name of ["pointerup", "pointercancel", "keyup", "blur", "pagehide"]) addEventListener(name, release);
  document.addEventListener("visibilitychange", release);
  return release;
}

export const baseName = (path) => path.replace(/\/+$/, "").split("/").pop();
export const figure = (value, digits, unit = "") => (value == null ? "–" : value.toFixed(digits).replace(/^-(?=[0.]+$)/, "") + unit);
export const percent = (share, digits = 0) => figure(share == null ? null : 100 * share, digits, "%");
