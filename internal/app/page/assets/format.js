// Writes numbers for people.

export const count = (n) => Math.round(n).toLocaleString("en");
export const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 7 }).format;

export function number(v, digits = 5) {
  const rounded = Number(v.toPrecision(digits));
  return v !== 0 && (Math.abs(v) < 1e-3 || Math.abs(v) >= 1e6) ? rounded.toExponential().replace("+", "") : String(rounded);
}

export function duration(nanoseconds) {
  const [size, unit] = [[3600e9, "h"], [60e9, "min"], [1e9, "s"]].find(([size]) => nanoseconds >= size) ?? [1e6, "ms"];
  return `${number(nanoseconds / size, 3)} ${unit}`;
}
