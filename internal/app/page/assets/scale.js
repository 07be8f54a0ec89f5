// Maps values to heights of modest size, and back. uPlot's own scales lose their ticks or
// never return on the values of a run that diverges.
import { number } from "./format.js";

// ticks returns 1, 2 and 5 times each power of ten from one exponent to another.
export const ticks = (from, to) => Array.from({ length: to - from + 1 }, (_, i) => [1, 2, 5].map((n) => Number(`${n}e${from + i}`))).flat();

export const logScale = { height: (v) => (v > 0 ? Math.log10(v) : null), value: (height) => 10 ** height, digits: 3 };

export function linearScale(points) {
  const largest = points.reduce((most, [, v]) => Math.max(most, Math.abs(v)), 0) || 1;
  const unit = Number(`1e${Math.max(Math.floor(Math.log10(largest)), -300)}`);
  return { height: (v) => v / unit, value: (height) => height * unit, digits: 5 };
}

// padded gives a range of heights a margin, and a flat one a width.
export function padded(low, high) {
  if (low === null) return [0, 1];
  const margin = high > low ? Math.max((high - low) / 20, 1e-4) : 1;
  return [low - margin, high + margin];
}

// labels has as many digits as it takes to tell the ticks apart.
export function labels(scale, heights) {
  const write = (digits) => heights.map(scale.value).map((v) => (Number.isFinite(v) ? number(v, digits) : ""));
  return new Set(write(scale.digits)).size === heights.length ? write(scale.digits) : write(6);
}
