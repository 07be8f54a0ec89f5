// Keeps a card for each tag, under its family or outermost scope.
import { Card } from "./card.js";
import { byId, html } from "./dom.js";

const byName = new Intl.Collator("en", { numeric: true }).compare;

// insertSorted moves no other element, which would lose its focus.
function insertSorted(parent, node, name) {
  node.dataset.name = name;
  parent.insertBefore(node, [...parent.children].find((other) => byName(other.dataset.name, name) > 0) ?? null);
}

export class Groups {
  #cards = new Map();
  #groups = new Map();

  constructor(view) { this.view = view; }

  update(runs) {
    const sources = new Map();
    for (const run of runs) {
      for (const tag of run.tags.filter((tag) => tag.name.toLowerCase().includes(this.view.filter))) {
        const key = `${tag.kind} ${tag.name}`;
        if (!this.#cards.has(key)) this.#add(key, tag);
        sources.set(key, [...(sources.get(key) ?? []), { run, tag }]);
      }
    }
    for (const [key, card] of this.#cards) card.update(sources.get(key) ?? []);
    for (const group of this.#groups.values()) {
      const shown = group.querySelectorAll(".card:not([hidden])").length;
      group.hidden = shown === 0;
      group.style.setProperty("--cards", shown);
    }
    byId("empty").hidden = sources.size > 0;
  }

  redraw() {
    for (const card of this.#cards.values()) card.redraw();
  }

  #add(key, tag) {
    const scope = tag.name.includes("/") ? tag.name.split("/")[0] : "";
    if (!this.#groups.has(scope)) {
      const group = html("details", { class: "group", open: "" }, html("summary", {}, scope || "No scope"), html("div", { class: "cards" }));
      this.#groups.set(scope, group);
      insertSorted(byId("groups"), group, scope);
    }
    const card = new Card(tag, this.view);
    this.#cards.set(key, card);
    insertSorted(this.#groups.get(scope).lastChild, card.node, tag.name);
  }
}
