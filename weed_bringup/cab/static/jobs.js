import { ask, byId, element } from "../shared/page.js";
import { reporting } from "./widgets.js";

function read(address) {
  byId("job-list").hidden = Boolean(address);
  byId("reader").hidden = !address;
  byId("report").src = address ? `${address}/report.html` : "about:blank";
  byId("download").href = `${address}/report.zip`;
}

function row({ name, time, bytes }) {
  const address = `jobs/${encodeURIComponent(name)}`;
  const ended = new Date(1000 * time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const onclick = reporting(async () => {
    await ask(address, {});
    read(address);
  });
  const details = element("small", {}, `${name}, ${(bytes / 1e6).toFixed(1)} MB`);
  return element("li", { className: "panel" }, element("div", {}, element("strong", {}, ended), details), element("button", { onclick }, "Report"));
}

export const open = reporting(async () => {
  read("");
  const rows = (await ask("jobs")).map(row);
  byId("job-list").replaceChildren(...(rows.length ? rows : [element("li", {}, "There are no jobs yet.")]));
});

export function show(state) {
  for (const button of byId("job-list").querySelectorAll("button")) {
    button.disabled = !state || Boolean(state.busy || state.status?.armed);
  }
}

byId("close-report").addEventListener("click", open);
