// Polls the runs, and connects the controls to the cards.
import { get } from "./api.js";
import { byId, setText } from "./dom.js";
import { count } from "./format.js";
import { Groups } from "./groups.js";
import { RunPanel } from "./run.js";

const pollEvery = 500;
const panels = [];

// view is what all charts share. Its range is the first and last step in sight, or null for all.
const view = {
  range: null,
  lastStep: 0,
  get smoothing() { return byId("smoothing").valueAsNumber; },
  get log() { return byId("log").checked; },
  get filter() { return byId("filter").value.trim().toLowerCase(); },
  zoom(from, to) {
    const width = Math.max(Math.round(to - from), 2);
    from = Math.max(0, Math.min(Math.round(from), this.lastStep - width));
    this.range = width < this.lastStep ? [from, from + width] : null;
    byId("whole").disabled = !this.range;
    setText(byId("whole"), this.range ? `Steps ${this.range.map(count).join(" to ")} ✕` : "All steps");
    update();
  },
  unzoom() { this.zoom(0, Infinity); },
};
const groups = new Groups(view);

function update() {
  view.lastStep = Math.max(0, ...panels.map((panel) => panel.run.status.step));
  groups.update(panels.filter((panel) => panel.shown).map((panel) => panel.run));
}

function redraw() {
  groups.redraw();
  for (const panel of panels) panel.drawTimeline();
}

async function poll() {
  const runs = await get("runs").catch(() => null);
  setTimeout(poll, pollEvery);
  byId("offline").hidden = runs !== null;
  document.body.classList.toggle("offline", !runs);
  document.title = `${runs?.map((run) => `${run.name}: ${run.state}`).join(", ") ?? "No server"} · Lockstep`;
  if (!runs) return;
  // A server that came back may have other runs.
  if (panels.length > 0 && String(runs.map((run) => run.name)) !== String(panels.map((panel) => panel.run.name))) {
    location.reload();
    return;
  }
  runs.forEach((run, index) => (panels[index] ??= new RunPanel(byId("runs"), index, run.name, update)).update(run));
  update();
}

byId("filter").addEventListener("input", update);
byId("smoothing").addEventListener("input", redraw);
byId("log").addEventListener("input", redraw);
byId("whole").addEventListener("click", () => view.unzoom());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === byId("filter")) return;
  event.preventDefault();
  byId("filter").focus();
});
poll();
