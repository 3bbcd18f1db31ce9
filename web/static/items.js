// The search results and the conflicts: live lists that hold still under the pointer or the focus.

import { get, session, sleep } from "./api.js";
import { byId, count, counted, fill, html, itemHeading, signed, tagPill } from "./dom.js";
import { beginOverride } from "./forms.js";

const MOST = 200;
const LONGEST_REST_MS = 400;

class ItemList {
  #rows = new Map();
  #asked = 0;
  #isBusy = false;
  #isOwed = false;

  // `name` is both the list's id and the API's path.
  constructor(name, firstLimit, whenEmpty) {
    Object.assign(this, { name, firstLimit, whenEmpty, limit: firstLimit, query: {} });
    byId(`${name}-more`).addEventListener("click", () => {
      this.limit = Math.min(MOST, this.limit * 4);
      this.#load();
    });
  }

  search(query) {
    Object.assign(this, { query, limit: this.firstLimit });
    this.#rows.clear();
    this.#load();
  }

  // A large catalogue costs the server more to search, so it is asked less often.
  async refresh() {
    this.#isOwed = true;
    if (this.#isBusy) return;
    this.#isBusy = true;
    while (this.#isOwed) {
      this.#isOwed = false;
      const began = performance.now();
      await this.#load();
      await sleep(Math.min(LONGEST_REST_MS, 8 * (performance.now() - began)));
    }
    this.#isBusy = false;
  }

  async #load() {
    const turn = ++this.#asked;
    // The live loop reports a server that is away, and refreshes once it is back.
    const answer = await get(this.name, { ...this.query, limit: this.limit }).catch(() => null);
    if (!answer || turn !== this.#asked) return;
    const { total, items } = answer;
    this.#show(items);
    const some = items.length < total ? `The ${count(items.length)} busiest of ` : "";
    fill(byId(`${this.name}-note`), total ? some + counted(total, "item") : this.whenEmpty(this.query));
    byId(`${this.name}-more`).hidden = items.length >= Math.min(total, MOST);
  }

  #show(items) {
    const list = byId(this.name);
    const rows = new Map(items.map(({ item_id: id }) => [id, this.#rows.get(id) ?? newRow(id)]));
    this.#rows = rows;
    for (const item of items) updateRow(rows.get(item.item_id), item);
    const wanted = [...rows.values()];
    for (const row of [...list.children]) if (!wanted.includes(row)) row.remove();
    if (list.matches(":hover, :focus-within")) list.append(...wanted.filter((row) => !row.isConnected));
    else if (wanted.some((row, index) => list.children[index] !== row)) list.append(...wanted);
  }
}

function newRow(id) {
  const button = html("button", "", "Override");
  button.setAttribute("aria-label", `Override ${id}`);
  button.addEventListener("click", () => beginOverride(id));
  return html("li", "", html("div", "about"), html("div", "verdict"), html("div", "counts"), button);
}

function updateRow(row, item) {
  const [about, verdict, counts, button] = row.children;
  const isDecided = item.source !== "none";
  fill(
    about,
    itemHeading(item.item_id, item.title),
    html("p", "note", item.reason, item.children && " It is for children, so the filter lets it pass."),
    ...(item.disagreeing ?? []).map((piece) =>
      html("p", "note dissent", html("b", "", `But ${piece.tag} by ${piece.source}: `), piece.reason),
    ),
  );
  fill(verdict, tagPill(isDecided ? item.tag : "undecided"), isDecided && html("p", "note", item.source));
  fill(
    counts,
    html("p", "", html("span", "note", "Score "), signed(item.score)),
    html("p", "note", `${counted(item.female_buyers, "woman", "women")}, ${counted(item.male_buyers, "man", "men")}`),
  );
  button.hidden = !session.mayChange;
}

export const found = new ItemList("items", 5, ({ q, tag }) => (q || tag ? "No item matches." : "No items yet."));
export const conflicts = new ItemList("conflicts", 4, () => "None. The sources agree on every item.");

let typing;
byId("search-form").addEventListener("input", () => {
  const [q, tag] = [byId("search").value, byId("search-tag").value];
  clearTimeout(typing);
  typing = setTimeout(() => found.search(tag ? { q, tag } : { q }), 120);
});
byId("search-form").addEventListener("submit", (event) => event.preventDefault());
