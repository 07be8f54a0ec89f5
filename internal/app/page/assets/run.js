// One run's panel: its state, status, timeline, workers, events and job.
import { get } from "./api.js";
import { dot, html, setText, table } from "./dom.js";
import { count, duration } from "./format.js";
import { eventTable, timeline } from "./timeline.js";

const sentences = {
  training: () => "",
  finished: () => "The run has ended.",
  stopped: () => "The run has stopped before its end, and no coordinator is serving it.",
  gone: (run) => `The run has gone: ${run.problem}`,
  unreadable: (run) => `The run cannot be read: ${run.problem}`,
};

function facts({ state, steps, status, weights }) {
  const timed = status.step_ns > 0, share = (ns) => Math.round((100 * ns) / status.step_ns);
  return [
    ["Step", count(status.step) + (steps > 0 ? ` of ${count(steps)}` : "")],
    status.samples_per_s > 0 && ["Samples a second", count(status.samples_per_s)],
    timed && ["Step time", duration(status.step_ns)],
    timed && ["Computing, exchanging, applying", [status.computing_ns, status.exchanging_ns, status.applying_ns].map((ns) => `${share(ns)}%`).join(" · ")],
    state === "training" && timed && steps > status.step && ["Time left", duration((steps - status.step) * status.step_ns)],
    ["Last checkpoint", status.checkpoint > 0 ? count(status.checkpoint) : "none"],
    weights && ["Weights' SHA-256", `${weights.slice(0, 12)}…`],
  ].filter(Boolean).map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value)));
}

const workerTable = (workers, whySpare) => table(["Worker", "Role", "Replicas", "Kernel", "Threads", "Computing", "Applying"],
  workers.map((w, i) => [w.name, whySpare[i] ? `${w.role}: ${whySpare[i]}` : w.role, w.replicas, w.kernel, w.threads, duration(w.computing_ns), duration(w.applying_ns)]));

export class RunPanel {
  run = { tags: [], status: { step: 0 } };
  #toggle = html("input", { type: "checkbox", checked: "", title: "Show this run in the charts" });
  #state = html("span", { class: "state" });
  #sentence = html("span", { role: "status" });
  #waiting = html("span", { class: "quiet" });
  #facts = html("dl", { class: "row" });
  #timeline = html("div", { class: "timeline" });
  #workers = html("div", { class: "workers" });
  #events = html("div", { class: "events" });
  #job = html("pre");
  #history = null;
  #seen = "";

  constructor(parent, index, name, onToggle) {
    this.index = index;
    this.#toggle.addEventListener("input", onToggle);
    const fold = (title, body) => html("details", {}, html("summary", {}, title), body);
    this.node = parent.appendChild(html("section", { class: "card run" },
      html("div", { class: "row" }, html("h2", {}, html("label", {}, this.#toggle, dot(index), name)), this.#state, this.#sentence, this.#waiting),
      this.#facts, this.#timeline,
      html("div", { class: "folds" }, fold("Workers", this.#workers), fold("Events", this.#events), fold("Job", html("div", {}, this.#job)))));
    new ResizeObserver(() => this.drawTimeline()).observe(parent);
  }

  get shown() { return this.#toggle.checked; }

  async update(run) {
    const { name, state, problem } = run, seen = JSON.stringify([state, problem, run.steps, run.status, run.why_spare]);
    // What was last seen of a run that cannot be read stays in sight.
    this.run = problem ? { ...this.run, name, state, problem, index: this.index } : { ...run, index: this.index };
    if (seen === this.#seen) return;
    this.#seen = seen;
    this.node.dataset.state = state;
    setText(this.#state, state);
    setText(this.#sentence, sentences[state](run));
    setText(this.#waiting, state === "training" && run.status.waiting ? `Waiting: ${run.status.waiting}` : "");
    if (problem) return;
    this.#facts.replaceChildren(...facts(run));
    this.#workers.replaceChildren(workerTable(run.status.workers ?? [], run.why_spare ?? []));
    setText(this.#job, run.job);
    try {
      const history = await get(`runs/${this.index}/timeline`);
      if (history.events.length !== this.#history?.events.length) this.#events.replaceChildren(eventTable(history.events));
      this.#history = history;
    } catch {
      this.#seen = ""; // the next poll tries again, or says what is wrong
    }
    this.drawTimeline();
  }

  drawTimeline() {
    if (this.#history) this.#timeline.replaceChildren(...timeline(this.#history, this.run.status.step, this.#timeline.clientWidth));
  }
}
