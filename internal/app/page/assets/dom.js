// Builds elements. Strings only ever become text nodes, never markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat());
  return node;
}

export const html = (name, attributes = {}, ...children) => fill(document.createElement(name), attributes, children);
export const svg = (name, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
export const byId = (id) => document.getElementById(id);

// setText leaves equal text alone, so that a selection survives and a screen reader does not repeat it.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
export const color = (index) => themed(`c${index % 8}`);

export function dot(index) {
  const node = html("span", { class: "dot" });
  node.style.background = `var(--c${index % 8})`;
  return node;
}

export const table = (head, rows) =>
  html("table", {}, html("tr", {}, head.map((name) => html("th", {}, name))),
    rows.map((row) => html("tr", {}, row.map((cell) => html("td", {}, cell)))));
