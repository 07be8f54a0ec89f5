// Draws histograms over time as ridges, the latest in front. A slider picks one to read.
import { color, html, setText, svg } from "./dom.js";
import { compact, count, number } from "./format.js";

const height = 170, margin = 44, base = height - 18, rise = 56, bins = 64;

// rebin shares each bucket's count among equal bins from low to high, so that all ridges are to one scale.
function rebin(buckets, low, high) {
  const counts = Array(bins).fill(0), place = (v) => (high > low ? ((v / 2 - low / 2) / (high / 2 - low / 2)) * bins : bins / 2);
  for (const [from, to, n] of buckets) {
    const a = place(from), b = place(to);
    if (a === b) counts[Math.min(Math.floor(a), bins - 1)] += n;
    else for (let i = Math.floor(a); i < b; i++) counts[i] += (n * (Math.min(b, i + 1) - Math.max(a, i))) / (b - a);
  }
  return counts;
}

export class Ridges {
  #series = [];
  #picture = svg("svg", { width: "100%", height, "aria-hidden": true });
  #caption = html("pre", { class: "quiet" });

  constructor(name) {
    this.slider = html("input", { type: "range", min: 0, max: 0, "aria-label": `Step of ${name}` });
    this.slider.addEventListener("input", () => this.draw(this.#series));
    this.node = html("div", { class: "ridges" }, this.#picture, this.slider, this.#caption);
    new ResizeObserver(() => this.draw(this.#series)).observe(this.node);
  }

  draw(series) {
    this.#series = series;
    const all = series.flatMap(({ run, histograms = [] }) => histograms.map((h) => ({ ...h, run }))).sort((a, b) => a.step - b.step);
    if (all.length === 0) {
      this.#picture.replaceChildren();
      setText(this.#caption, series.length > 0 ? "None in these steps." : "");
      return;
    }
    const following = this.slider.value === this.slider.max;
    this.slider.max = all.length - 1;
    if (following) this.slider.value = this.slider.max;
    const picked = all[this.slider.valueAsNumber], first = all[0].step, last = all.at(-1).step, width = this.node.clientWidth;
    const ends = all.flatMap(({ buckets }) => (buckets.length > 0 ? [buckets[0][0], buckets.at(-1)[1]] : []));
    const [low, high] = ends.length > 0 ? [Math.min(...ends), Math.max(...ends)] : [0, 0];
    const counts = all.map(({ buckets }) => rebin(buckets, low, high)), most = Math.max(1, ...counts.flat());
    const level = (step) => base - ((last - step) / (last - first || 1)) * (base - rise - 4);
    const ridges = all.map((h, i) => {
      const y = level(h.step), top = counts[i].map((n, bin) => `${margin + ((bin + 0.5) / bins) * (width - margin)},${y - (n / most) * rise}`);
      const fill = `color-mix(in srgb, ${color(h.run.index)} ${h === picked ? 60 : 14}%, var(--card))`;
      const ridge = svg("polyline", { points: `${margin},${y} ${top.join(" ")} ${width},${y}`, stroke: color(h.run.index) });
      Object.assign(ridge.style, { fill, fillOpacity: 0.85, strokeWidth: h === picked ? 2 : 0.7 });
      return ridge;
    });
    const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);
    this.#picture.replaceChildren(...ridges, ridges[this.slider.valueAsNumber].cloneNode(),
      ...[...new Set([first, last])].map((step) => label(margin - 6, level(step) + 3, "end", compact(step))),
      label(margin, height - 3, "start", number(low, 3)), label(width, height - 3, "end", number(high, 3)));
    const caption = `${series.length > 1 ? `${picked.run.name}, ` : ""}step ${count(picked.step)}: ${picked.outline}`;
    setText(this.#caption, caption);
    this.slider.setAttribute("aria-valuetext", caption);
  }
}
