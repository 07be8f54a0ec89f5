// Draws one scalar of several runs: the points faintly, with their spikes, and a smoothed line over them.
import { color, dot, html, themed } from "./dom.js";
import { compact, count, number } from "./format.js";
import { labels, linearScale, logScale, padded, ticks } from "./scale.js";

// smooth is a moving average over up to a tenth of the points, corrected for its start at zero.
function smooth(means, amount) {
  const window = amount ** 2 * 0.1 * means.reduce((all, [, , n]) => all + n, 0);
  let sum = 0, weight = 0;
  return means.map(([step, mean, n]) => {
    const keep = Math.exp(-n / window);
    sum = keep * sum + (1 - keep) * mean;
    weight = keep * weight + (1 - keep);
    return [step, sum / weight];
  });
}

const nearest = (points, step) => points.reduce((a, b) => (Math.abs(b[0] - step) < Math.abs(a[0] - step) ? b : a));

export class Chart {
  #series = [];
  #legend = html("div", { class: "legend row quiet" });
  #plot = null;
  #look = "";
  #scale = logScale;

  constructor(name, view) {
    this.view = view;
    this.area = html("div", { class: "plot", tabindex: 0, role: "application", "aria-label": `Chart of ${name}`, "aria-describedby": "keys" });
    this.node = html("div", {}, this.area, this.#legend);
    this.area.addEventListener("keydown", (event) => this.#press(event));
    this.area.addEventListener("dblclick", () => view.unzoom());
    this.area.addEventListener("blur", () => {
      this.#legend.removeAttribute("aria-live");
      this.#plot?.setCursor({ left: -10, top: -10 });
    });
    new ResizeObserver(() => this.area.clientWidth && this.#plot?.setSize(this.#size())).observe(this.area);
  }

  #size() { return { width: this.area.clientWidth, height: this.area.clientHeight }; }

  draw(series) {
    this.#series = series;
    if (series.length === 0) return;
    const { log, smoothing } = this.view;
    const lines = series.flatMap(({ points = [], means = [] }) => [points, smoothing > 0 ? smooth(means, smoothing) : []]);
    this.#scale = log ? logScale : linearScale(lines.flat());
    const data = uPlot.join(lines.map((line) => [line.map(([step]) => step), line.map(([, v]) => this.#scale.height(v))]));
    const look = String([smoothing > 0, themed("ink"), series.map(({ run }) => run.index)]);
    if (look !== this.#look) {
      this.#look = look;
      this.#plot?.destroy();
      this.#plot = new uPlot(this.#options(), data, this.area);
    } else {
      this.#plot.setData(data);
    }
    this.area.dataset.points = data[0].length;
    this.area.dataset.scale = log ? "log" : "linear";
    this.#describe(this.#plot);
  }

  #options() {
    const { view } = this, faint = view.smoothing > 0;
    const axis = { stroke: themed("quiet"), font: "11px system-ui, sans-serif", grid: { stroke: themed("line"), width: 1 }, ticks: { show: false } };
    const steps = (_, min, max) => {
      const odd = this.#series.flatMap(({ not_finite = [] }) => not_finite.map(({ step }) => step));
      return view.range ?? [0, Math.max(1, max ?? 0, ...odd)];
    };
    return {
      ...this.#size(),
      legend: { show: false },
      padding: [8, 14, 0, 0],
      cursor: { y: false, points: { show: false }, drag: { setScale: false }, bind: { dblclick: () => null } },
      scales: { x: { time: false, range: steps }, y: { range: (_, low, high) => padded(low, high) } },
      axes: [
        { ...axis, size: 24, space: 64, incrs: ticks(0, 15), values: (_, steps) => steps.map(compact) },
        { ...axis, size: 62, space: 24, incrs: ticks(-5, 3), values: (_, heights) => labels(this.#scale, heights) },
      ],
      series: [{}, ...this.#series.flatMap(({ run }) => [
        { stroke: color(run.index), width: faint ? 1 : 1.5, alpha: faint ? 0.35 : 1, points: { show: (_, i) => this.#isSparse(i), size: 6, fill: color(run.index) } },
        { stroke: color(run.index), width: 2, points: { show: false } },
      ])],
      hooks: {
        draw: [(plot) => this.#markNotFinite(plot)],
        setCursor: [(plot) => this.#describe(plot)],
        setSelect: [(plot) => {
          const { left, width } = plot.select;
          plot.setSelect({ left: 0, width: 0 }, false);
          if (width > 3) view.zoom(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
        }],
      },
    };
  }

  #isSparse(line) { return this.#series[(line - 1) / 2]?.points?.length <= 50; }

  #markNotFinite(plot) {
    plot.ctx.save();
    plot.ctx.fillStyle = themed("bad");
    const size = 3 * devicePixelRatio;
    for (const { step } of this.#series.flatMap(({ not_finite = [] }) => not_finite)) {
      plot.ctx.fillRect(plot.valToPos(step, "x", true) - size / 2, plot.bbox.top, size, 3 * size);
    }
    plot.ctx.restore();
  }

  // describe gives each run's value at the cursor, or else its last.
  #describe(plot) {
    const pointed = plot.cursor.left >= 0 ? plot.posToVal(plot.cursor.left, "x") : null;
    this.#legend.replaceChildren(...this.#series.map(({ run, tag, points, not_finite: odd }) => {
      const [step, value] = pointed !== null && points ? nearest(points, pointed) : [tag.last_step, Number(tag.last)];
      return html("span", {}, dot(run.index), this.#series.length > 1 ? `${run.name} ` : "",
        html("b", {}, Number.isFinite(value) ? number(value) : tag.last), ` at step ${count(step)}`,
        odd ? html("span", { class: "problem" }, ` · ${odd[0].text} at step ${count(odd[0].step)}`) : "");
    }));
  }

  #press(event) {
    const plot = this.#plot;
    if (!plot || event.ctrlKey || event.metaKey || event.altKey) return;
    const [from, to] = this.view.range ?? [0, this.view.lastStep], span = to - from, width = plot.over.clientWidth;
    const centre = plot.cursor.left >= 0 ? plot.posToVal(plot.cursor.left, "x") : from + span / 2;
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (direction && event.shiftKey) {
      this.view.zoom(from + (direction * span) / 4, to + (direction * span) / 4);
    } else if (direction) {
      const left = (plot.cursor.left >= 0 ? plot.cursor.left : width) + (direction * width) / 50;
      this.#legend.setAttribute("aria-live", "polite");
      plot.setCursor({ left: Math.min(Math.max(left, 0), width), top: 0 });
    } else if (event.key === "+" || event.key === "=") {
      this.view.zoom((from + centre) / 2, (to + centre) / 2);
    } else if (event.key === "-") {
      this.view.zoom(from - span / 2, to + span / 2);
    } else if (event.key === "0" || event.key === "Escape") {
      this.view.unzoom();
    } else {
      return;
    }
    event.preventDefault();
  }
}
