// Lists a tag's latest texts, the newest first.
import { dot, html } from "./dom.js";
import { count } from "./format.js";

export class Notes {
  constructor(name) {
    this.node = html("div", { class: "notes", tabindex: 0, role: "group", "aria-label": name });
  }

  draw(series) {
    const all = series.flatMap(({ run, notes = [] }) => notes.map((note) => ({ ...note, run }))).sort((a, b) => b.step - a.step);
    this.node.replaceChildren(...all.flatMap(({ run, step, text }) => [
      html("p", { class: "quiet" }, dot(run.index), `${series.length > 1 ? `${run.name}, ` : ""}step ${count(step)}`),
      html("pre", {}, text),
    ]));
  }
}
