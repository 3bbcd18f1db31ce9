// The upper half of the page: the figures, the charts, the alert and the movers.

import { histogram, moveArrow, overTime, sparkline } from "./charts.js";
import { byId, count, counted, fill, html, itemHeading, itemName, percent, signed, tagPill, windowName } from "./dom.js";

const VERDICTS = { low: "Below", usual: "Within", high: "Above" };
let shown = null;

export function showMonitor(overview, drift) {
  shown = [overview, drift];
  showTraffic(overview.traffic);
  showCatalogue(overview);
  showFlips(overview.flips);
  showRemoval(drift.windows, overview.usual_removal);
  showCharts(drift.windows, overview.threshold);
  showAlert(drift.windows);
  showMovers(drift);
}

const showAgain = () => shown && showMonitor(...shown);
addEventListener("resize", showAgain);
byId("window").addEventListener("change", showAgain);

function showTraffic(samples) {
  for (const [id, measure] of [["throughput", "events_per_second"], ["lag", "lag"]]) {
    const values = (samples ?? []).map((sample) => sample[measure]);
    const latest = values.at(-1) ?? null;
    let note = `Peak of ${count(Math.max(0, ...values))} in the last ${values.length} s`;
    if (latest === null) note = samples ? "Not measured just now" : "Needs a token for all clients";
    fill(byId(id), latest === null ? "–" : count(latest));
    fill(byId(`${id}-note`), note);
    sparkline(byId(`${id}-chart`), values, note);
  }
}

function showCatalogue(overview) {
  const tally = ["female", "neutral", "male", "undecided"].map((tag) => [tag, overview[`${tag}_items`]]);
  fill(byId("item-count"), count(tally.reduce((sum, [, n]) => sum + n, 0)));
  fill(byId("tally"), ...tally.map(([tag, n]) => html("li", "", html("b", "", count(n)), ` ${tag}`)));
  const balance = overview.balance ? `, balance factor ${overview.balance.factor.toFixed(2)}` : "";
  fill(byId("balance"), counted(overview.visitors, "visitor") + balance);
}

function showFlips(flips) {
  const rows = flips.map((flip) => {
    const row = html("li", "", itemName(flip.item_id, flip.title), tagPill(flip.before), "→", tagPill(flip.tag));
    row.title = `${flip.item_id}, by ${flip.source}, at ${new Date(flip.seen).toLocaleTimeString()}`;
    return row;
  });
  fill(byId("flips"), ...rows, !rows.length && html("li", "empty", "None since this server started."));
}

function showRemoval(windows, usual) {
  const measured = windows.filter((window) => window.share_removed !== null);
  const latest = measured.findLast((window) => window.removal !== "unknown") ?? measured.at(-1);
  const range = `${usual[0] * 100} to ${percent(usual[1], 0)}`;
  let note = "No recommendations yet";
  if (latest) note = latest.removal in VERDICTS ? `${VERDICTS[latest.removal]} the usual ${range}` : "Too few requests to judge";
  fill(byId("removed"), latest ? percent(latest.share_removed) : "–");
  fill(byId("removed-note"), note);
  sparkline(byId("removed-chart"), windows.map((window) => window.share_removed), note, usual);
}

function showCharts(windows, threshold) {
  const scored = windows.findLast((window) => window.histogram.some(Boolean));
  histogram(byId("histogram"), scored?.histogram ?? [], scored?.reference, threshold);
  overTime(byId("moved-chart"), windows, {
    name: "Share of items that moved",
    measure: "share_moved",
    least: 0.1,
    format: (share, isExact) => percent(share, isExact ? 1 : 0),
  });
  overTime(byId("distance-chart"), windows, {
    name: "Distance of the scores",
    measure: "score_distance",
    least: 0.1,
    format: (distance, isExact) => distance.toFixed(isExact ? 3 : 2),
    isLower: true,
  });
}

// A change raises one alert, so it stays up for as long as its window is in the chart.
function showAlert(windows) {
  const alerted = windows.findLast((window) => window.alert);
  byId("alert").hidden = !alerted;
  if (alerted) fill(byId("alert"), html("strong", "", `Drift alert, ${windowName(alerted)}`), " ", alerted.reason);
}

function showMovers({ windows, titles }) {
  const choice = byId("window");
  const alerted = windows.findLast((window) => window.alert);
  // New options would close the list under someone who is choosing.
  if (document.activeElement !== choice) {
    const chosen = choice.value;
    const option = (window) => new Option(windowName(window) + (window.alert ? " (alert)" : ""), window.window_start);
    fill(choice, new Option(alerted ? "Latest alert" : "Latest window", ""), ...windows.map(option).reverse());
    choice.selectedIndex = Math.max(0, [...choice.options].findIndex((each) => each.value === chosen));
  }
  const window = windows.find((each) => each.window_start === choice.value) ?? alerted ?? windows.at(-1);
  const moves = window?.moves ?? [];
  const summary = () =>
    `${windowName(window)}: ${count(window.movers.length)} named of ${count(window.items_compared)} compared, ${counted(window.tag_flips, "tag flip")}`;
  fill(byId("movers-note"), window ? summary() : "No drift report yet.");
  const titleOf = (id) => (Object.hasOwn(titles, id) ? titles[id] : null);
  fill(byId("movers"), ...moves.map((move) => moverRow(move, titleOf(move.item_id))));
}

function moverRow(move, title) {
  const change = `Towards ${move.now > move.before ? "men" : "women"}, ${signed(move.before)} to ${signed(move.now)}`;
  return html("li", "", html("div", "", itemHeading(move.item_id, title), html("p", "note", change)), moveArrow(move));
}
