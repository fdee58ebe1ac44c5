import { byId } from "../shared/page.js";
import { figure, list, percent, showBoom, write } from "./widgets.js";

const area = (squareMetres) =>
  squareMetres >= 1000 ? figure(squareMetres / 10000, 2, " ha") : figure(squareMetres, 0, " m²");
const litres = (amount) => figure(amount, amount < 10 ? 2 : amount < 100 ? 1 : 0, " L");

function reasons(state) {
  if (!state) return [["problem", "The machine does not answer", "Check the Wi-Fi. To stop it now, use the emergency stop."]];
  const { status } = state;
  if (!status) return [["problem", "The sprayer is still starting, or has ended", "Its valves stay closed. If this lasts, check the machine under Set up."]];
  const look = status.state === "latched" ? "problem" : "notice";
  return status.reasons.map((text, row) => [look, text, status.remedies[row]]).filter(([, text]) => text !== status.state);
}

export function show(state) {
  const status = state?.status ?? {};
  list("reasons", reasons(state));
  list("notes", (status.notes ?? []).filter((note) => !status.reasons.includes(note)).map((note) => ["panel quiet", "", note]));
  showBoom("boom", state?.valves?.open ?? []);
  write("spray-key", status.armed ? "planned spray" : "would be sprayed");
  write("speed", figure(status.speed, 1, " m/s"));
  write("speed-range", status.max_speed ? `allowed: ${figure(status.min_speed, 1)} to ${figure(status.max_speed, 1)}` : "speed");
  const outside = status.armed && (status.speed < status.min_speed || status.speed > status.max_speed);
  byId("speed-tile").classList.toggle("outside", Boolean(outside));
  write("weeds", figure(status.weeds_sprayed, 0));
  write("area", area(status.area_covered));
  write("skipped", status.area_skipped >= 0.5 ? `${area(status.area_skipped)} skipped` : "covered");
  write("used", litres(status.liquid_used));
  write("saved", litres(status.liquid_saved));
  write("dose", figure(status.dose || null, 0));
  write("slip", percent(status.slip));
}
