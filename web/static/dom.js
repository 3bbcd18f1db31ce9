// Building the page. Strings only ever become text nodes, so a shop's text is never markup.

export const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter((child) => child !== null && child !== false));
  return node;
}

export const html = (name, className, ...children) =>
  filled(document.createElement(name), className ? { class: className } : {}, children);

export const svg = (name, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);

// Writing the same again would drop a selection, and a screen reader would repeat it.
export function fill(node, ...children) {
  const fresh = filled(node.cloneNode(), {}, children);
  if (!fresh.isEqualNode(node)) node.replaceChildren(...fresh.childNodes);
}

export const tagPill = (tag) => html("span", `tag ${tag}`, tag);
export const itemName = (id, title) => html("bdi", "title", title || id);
export const itemHeading = (id, title) => html("p", "", itemName(id, title), " ", title ? html("bdi", "id", id) : null);

export const count = (value) => Math.round(value).toLocaleString("en");
export const counted = (value, one, many = `${one}s`) => `${count(value)} ${value === 1 ? one : many}`;
export const percent = (share, digits = 1) => `${(share * 100).toFixed(digits)}%`;
export const signed = (value, digits = 2) =>
  value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay: "exceptZero" }).replace("-", "−");

// Windows are cut in UTC, so they are named in it.
export function windowName({ window_start: start, window_end: end }) {
  const isShort = Date.parse(end) - Date.parse(start) < 86_400_000;
  const day = new Date(start).toLocaleDateString("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });
  return isShort ? `${day} ${start.slice(11, 16)} UTC` : day;
}
