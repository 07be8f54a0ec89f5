// Draws which worker hosted which replica: a row for each replica, steps from left to right, and events above.
import { color, dot, html, svg, table } from "./dom.js";
import { count } from "./format.js";

const marks = {
  worker_joined: { sign: "▲", word: "joined", y: 23 },
  worker_left: { sign: "✕", word: "left", y: 11 },
  checkpoint: { sign: "◆", word: "checkpoint", y: 23 },
  resumed: { sign: "↺", word: "resumed", y: 11 },
};
const left = 70, right = 8, top = 28, listedEvents = 500;

export const eventTable = (events) => table(["Time", "Step", "Event", "Worker", "Detail"],
  events.slice(-listedEvents).reverse().map((e) =>
    [new Date(e.time).toLocaleString(), count(e.step), marks[e.kind]?.word ?? e.kind, e.worker ?? "", e.detail ?? ""]));

// blocks joins the equal stays of neighbouring replicas.
function blocks(replicas, lastStep) {
  const all = [], open = new Map();
  replicas.forEach((stays, replica) => stays?.forEach(({ from, worker }, i) => {
    const to = Math.min((stays[i + 1]?.from ?? Infinity) - 1, lastStep), key = `${from} ${to} ${worker}`;
    if (open.get(key)?.last === replica - 1) {
      open.get(key).last = replica;
    } else if (from <= to) {
      open.set(key, { from, to, worker, first: replica, last: replica });
      all.push(open.get(key));
    }
  }));
  return all;
}

export function timeline({ replicas, events }, lastStep, width) {
  const hosted = blocks(replicas, lastStep);
  if (hosted.length === 0) return [];
  const workers = [...new Set([...events.filter((e) => marks[e.kind]).map((e) => e.worker), ...hosted.map((b) => b.worker)].filter(Boolean))];
  const hue = (worker) => workers.indexOf(worker) + 2; // past the colours of the first runs
  const row = Math.min(22, 96 / replicas.length), bottom = top + row * replicas.length;
  const x = (step) => left + (Math.min(step, lastStep) / lastStep) * (width - left - right);
  const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);

  // An inner svg clips its worker's name.
  const boxes = hosted.map(({ from, to, worker, first, last }) => {
    const box = { x: x(from - 1), y: top + first * row, width: Math.max(x(to) - x(from - 1) - 1, 1), height: Math.max((last - first + 1) * row - 1, 1) };
    return svg("svg", box, svg("title", {}, `${worker}: replicas ${first} to ${last}, steps ${count(from)} to ${count(to)}`),
      svg("rect", { width: box.width, height: box.height, rx: 3, fill: color(hue(worker)) }),
      box.height >= 12 && box.width >= 60 ? svg("text", { class: "worker", x: 6, y: box.height / 2 + 4 }, worker) : "");
  });
  // Of the events of one kind that would overlap, the last stands for all.
  const marked = new Map(events.filter((e) => marks[e.kind]).map((e) => [`${e.kind} ${Math.round(x(e.step) / 8)}`, e]));
  const signs = [...marked.values()].map(({ kind, step, worker = "", detail }) => svg("g", { class: `mark ${kind}` },
    svg("title", {}, `${worker} ${marks[kind].word} at step ${count(step)}${detail ? `: ${detail}` : ""}`),
    kind === "worker_left" ? svg("line", { x1: x(step), x2: x(step), y1: 13, y2: bottom }) : "",
    label(x(step), marks[kind].y, "middle", marks[kind].sign)));
  const axes = [
    ...[...new Set([0, replicas.length - 1])].map((replica) => label(left - 8, top + (replica + 0.5) * row + 3, "end", `replica ${replica}`)),
    ...["start", "middle", "end"].map((anchor, i) => label(x((i * lastStep) / 2), bottom + 13, anchor, `step ${count((i * lastStep) / 2)}`)),
  ];
  return [
    svg("svg", { width: "100%", height: bottom + 18, role: "img", "aria-label": "Which worker hosted which replica; the same is under Workers and Events" }, boxes, signs, axes),
    html("div", { class: "row quiet" }, workers.toSorted().map((worker) => html("span", {}, dot(hue(worker)), worker)),
      Object.entries(marks).map(([kind, { sign, word }]) => html("span", { class: kind }, `${sign} ${word}`))),
  ];
}
