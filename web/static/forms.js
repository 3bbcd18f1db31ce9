// The override form, and the box to try a recommendation.

import { get, post, session } from "./api.js";
import { byId, fill, html, itemName, tagPill } from "./dom.js";

// Titles are looked up one by one, so only for the head of a long list.
const TITLES_SHOWN = 30;
const WHAT_WAS_DONE = { drop: "Removed", demote: "Demoted", shadow: "Reported" };

function onSubmit(id, act) {
  const outcome = byId(`${id}-outcome`);
  byId(id).addEventListener("submit", async (event) => {
    event.preventDefault();
    outcome.className = "outcome";
    fill(outcome, "Working…");
    try {
      fill(outcome, await act(Object.fromEntries(new FormData(event.target))));
    } catch (error) {
      outcome.className = "outcome failed";
      fill(outcome, error.message);
    }
  });
}

async function lookUp(path, query) {
  try {
    return await get(path, query);
  } catch (error) {
    if (error.status === 404) return null;
    throw error;
  }
}

export function beginOverride(itemId) {
  const { item_id: id, tag } = byId("override").elements;
  id.value = itemId;
  fill(byId("override-outcome"));
  tag.focus();
}

async function exampleList() {
  const wanted = Object.entries({ female: 1, male: 1, neutral: 2 });
  const lists = await Promise.all(wanted.map(([tag, limit]) => get("items", { tag, limit })));
  return lists.flatMap((list) => list.items.map((item) => item.item_id)).join("\n");
}

export async function prepareForms({ simulated }) {
  byId("override-fields").disabled = !session.mayChange;
  if (!session.mayChange) fill(byId("override-outcome"), "This token may only read.");
  const fields = byId("try").elements;
  if (simulated) fields.visitor.defaultValue = "user-0";
  fields.items.defaultValue ||= await exampleList();
}

// The override lasts through its last day, in the time zone of whoever sets it.
function endOf(day) {
  const end = new Date(`${day}T00:00`);
  end.setDate(end.getDate() + 1);
  return end.toISOString();
}

onSubmit("override", async ({ item_id: typed, tag, author, reason, expires }) => {
  // The API takes any id, ahead of its catalogue entry. Typed here, an unknown one is a slip.
  const exists = (id) => id && lookUp("item", { item_id: id });
  const id = (await exists(typed)) ? typed : (await exists(typed.trim())) && typed.trim();
  if (!id) throw new Error("No item has that id.");
  const details = tag ? { author: author || null, reason: reason || null, expires: expires ? endOf(expires) : null } : {};
  const { status } = await post("override", { item_id: id, tag: tag || null, ...details });
  const change = tag ? `${id} is set to ${tag}` : `the override of ${id} is lifted`;
  return status === "applied" ? `Saved: ${change}.` : `Sent: ${change} once a worker reads it.`;
});

onSubmit("try", async ({ kind, visitor, items: lines }) => {
  fill(byId("answer"));
  const who = { [kind]: visitor.trim() };
  const ids = lines.split("\n").map((line) => line.trim()).filter(Boolean);
  const answer = await post("filter", { ...who, items: ids });
  const [user, ...items] = await Promise.all([
    lookUp("user", who),
    ...ids.slice(0, TITLES_SHOWN).map((id) => lookUp("item", { item_id: id })),
  ]);
  const removed = new Map(answer.removed.map((each) => [each.item_id, each.reason]));
  const rows = ids.map((id, index) => {
    const [item, why] = [items[index], removed.get(id)];
    const place = why ? WHAT_WAS_DONE[answer.mode] : `Kept, ${answer.items.indexOf(id) + 1}`;
    const name = html("span", "name", itemName(id, item?.title), why ? html("p", "note", why) : null);
    return html("li", why && "removed", html("span", "place", place), name, item ? tagPill(item.tag) : null);
  });
  fill(byId("answer"), ...rows);
  return `${user ? `Tagged ${user.tag}. ${user.reason}` : "This visitor is unknown."} ${answer.reason}`;
});
