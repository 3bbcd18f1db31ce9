// The live loop. The server holds each request until something changes, for a second at most.

import { Refused, get, hasToken, listClients, session, setToken, sleep } from "./api.js";
import { byId, count, fill } from "./dom.js";
import { prepareForms } from "./forms.js";
import { conflicts, found } from "./items.js";
import { showMonitor } from "./monitor.js";

const PAUSE_MS = 100;
const CLIENTS_EVERY_MS = 5000;
const STALE_SECONDS = 10;
const WINDOWS = 30;

const next = (target, type) => new Promise((resolve) => target.addEventListener(type, resolve, { once: true }));

function showConnection(words) {
  byId("connection").classList.toggle("live", words === "Live");
  fill(byId("connection"), words);
}

// With no client asked for, it waits for the first to appear.
async function chooseClient() {
  const { clients, access } = await listClients();
  const asked = new URLSearchParams(location.search).get("client");
  const usual = clients.includes(session.client) ? session.client : clients.includes("default") ? "default" : clients[0];
  session.client = asked || usual || "default";
  session.mayChange = access === "change";
  const names = [...new Set([...clients, session.client])];
  fill(byId("client"), ...names.map((name) => new Option(name, name, name === session.client, name === session.client)));
  byId("client-choice").hidden = false;
}

async function follow() {
  let last = null;
  let drift = null;
  let clientsAt = -Infinity;
  for (;;) {
    if (performance.now() - clientsAt > CLIENTS_EVERY_MS) {
      const before = session.client;
      await chooseClient();
      clientsAt = performance.now();
      if (session.client !== before) last = null;
    }
    const overview = await get("overview", last ? { after: last.version } : {});
    if (overview.drift_version !== last?.drift_version) drift = await get("drift", { limit: WINDOWS });
    byId("dashboard").hidden = false;
    byId("simulated").hidden = !overview.simulated;
    showMonitor(overview, drift);
    const behind = overview.staleness_seconds;
    showConnection(behind > STALE_SECONDS ? `${count(behind)} s behind Kafka` : "Live");
    if (overview.version !== last?.version) for (const list of [found, conflicts]) list.refresh();
    if (!last) await prepareForms(overview);
    last = overview;
    await sleep(PAUSE_MS);
    while (document.hidden) await next(document, "visibilitychange");
  }
}

async function signIn(refusal) {
  const form = byId("sign-in");
  showConnection("Signed out");
  fill(byId("sign-in-outcome"), hasToken() && refusal.message);
  byId("dashboard").hidden = true;
  form.hidden = false;
  byId("token").focus();
  await next(form, "submit");
  setToken(byId("token").value);
  form.reset();
  form.hidden = true;
}

byId("sign-in").addEventListener("submit", (event) => event.preventDefault());
byId("client").addEventListener("change", ({ target }) => {
  location.search = new URLSearchParams({ client: target.value });
});

// A fragment is never sent to a server. It leaves the address bar at once.
function takeLinkedToken() {
  const linked = location.hash.match(/^#token=([!-~]+)$/);
  if (linked) {
    setToken(linked[1]);
    history.replaceState(null, "", location.pathname + location.search);
  }
  return linked;
}

takeLinkedToken();
addEventListener("hashchange", () => takeLinkedToken() && location.reload());

for (;;) {
  try {
    await follow();
  } catch (error) {
    if (!(error instanceof Refused)) reportError(error);
    if (error.status === 401) {
      await signIn(error);
    } else {
      showConnection(error.status ? error.message : "Not connected. Trying again…");
      await sleep(1000);
    }
  }
}
