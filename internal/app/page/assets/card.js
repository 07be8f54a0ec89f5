// One tag's card. It fetches points only while it is in sight, and only when there are others to be had.
import { getInTurn } from "./api.js";
import { Chart } from "./chart.js";
import { html, setText } from "./dom.js";
import { Notes } from "./notes.js";
import { Ridges } from "./ridges.js";

const figures = { scalar: Chart, histogram: Ridges, text: Notes, tensor: Notes };

export class Card {
  #sources = [];
  #fetched = new Map(); // by the run's index
  #problem = html("p", { class: "problem" });
  #inSight = false;
  #busy = false;
  #drawn = "";

  constructor(tag, view) {
    this.view = view;
    this.figure = new figures[tag.kind](tag.name, view);
    this.node = html("section", { class: "card", "data-kind": tag.kind }, html("h3", {}, tag.name), this.figure.node, this.#problem);
    new IntersectionObserver((entries) => {
      this.#inSight = entries.at(-1).isIntersecting;
      this.#load();
    }, { rootMargin: "100px" }).observe(this.node);
  }

  update(sources) {
    this.#sources = sources;
    this.node.hidden = sources.length === 0;
    this.#load();
  }

  redraw() {
    this.#drawn = "";
    this.#load();
  }

  async #load() {
    if (!this.#inSight || this.#busy || this.node.hidden) return;
    this.#busy = true;
    const { range } = this.view, sources = this.#sources;
    const outcomes = await Promise.allSettled(sources.map((source) => this.#fetch(source, range)));
    this.#busy = false;
    // A TypeError means no server, which the page says once for all cards.
    setText(this.#problem, outcomes.find(({ reason }) => reason && !(reason instanceof TypeError))?.reason.message ?? "");
    const series = sources.map((source) => ({ ...source, ...this.#fetched.get(source.run.index) })).filter(({ version }) => version);
    const drawn = series.map(({ run, version }) => `${run.index} ${version}`).join();
    if (drawn !== this.#drawn) {
      this.#drawn = drawn;
      this.figure.draw(series);
    }
    if (range !== this.view.range) this.#load();
  }

  async #fetch({ run, tag }, range) {
    const [from, to] = range ?? [0, 0];
    const version = `${from} ${to} ${Math.min(tag.last_step, to || Infinity)}`;
    if (run.problem || this.#fetched.get(run.index)?.version === version) return;
    this.#fetched.set(run.index, { version, ...(await getInTurn(`runs/${run.index}/series`, { tag: tag.name, from, to })) });
  }
}
