import { ask, byId } from "../shared/page.js";
import { baseName, list, reporting, say } from "./widgets.js";

const LOOKS = { FAIL: "problem", warn: "notice", ok: "panel" };

let state = null;
let choices = [];

const chosen = () => choices[byId("choices").selectedIndex];

function label({ mode, model, crop, verdict }) {
  const name = mode === "fallow" ? "Fallow: spray every plant" : crop || "The crop";
  const remarks = [model && baseName(model) !== crop && baseName(model), model.includes("/") && "your own", verdict === "unfit" && "unfit"];
  return remarks.some(Boolean) ? `${name} (${remarks.filter(Boolean).join(", ")})` : name;
}

export const open = reporting(async () => {
  choices = await ask("choices");
  const status = state?.status;
  byId("choices").replaceChildren(...choices.map((choice) => new Option(label(choice))));
  byId("choices").selectedIndex = choices.findIndex((each) => each.mode === status?.mode && each.model === (state.model ?? ""));
  byId("height").value = status?.crop_height == null ? "" : Math.round(100 * status.crop_height);
  show(state);
});

export function show(next) {
  state = next;
  byId("height-label").hidden = chosen()?.mode === "fallow";
  byId("doctor").disabled = !state || Boolean(state.busy);
  byId("choose").disabled = byId("doctor").disabled || !state.status || !chosen();
}

byId("choose").addEventListener("click", reporting(async () => {
  const { mode, model } = chosen();
  const height = mode === "fallow" ? null : byId("height").valueAsNumber / 100;
  if (mode !== "fallow" && !(height >= 0 && height <= 2)) return say("Give the crop's height, from 0 to 200 cm.");
  if (height > 0 && height < 0.01) return say("The height is in centimetres, not metres.");
  await ask("choose", { mode, model, crop_height: height });
}));

byId("doctor").addEventListener("click", reporting(async () => {
  list("findings", []);
  const findings = await ask("doctor", {});
  const rank = (finding) => Object.keys(LOOKS).indexOf(finding.verdict);
  findings.sort((one, other) => rank(one) - rank(other));
  list("findings", findings.map(({ verdict, check, text, fix }) => [LOOKS[verdict], `${check}: ${verdict}`, fix ? `${text}. Fix: ${fix}` : text]));
  byId("doctor").scrollIntoView();
}));
