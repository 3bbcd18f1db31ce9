// The charts, as SVG drawn at the size of their place, so that the type never shrinks.

import { count, fill, html, signed, svg, windowName } from "./dom.js";

const LEFT = 34;

// A hidden page has no width.
const widthOf = (place) => Math.max(place.clientWidth, 100);

function draw(place, height, label, parts) {
  const size = { width: widthOf(place), height };
  fill(place, svg("svg", { ...size, role: "img", "aria-label": label }, ...parts));
}

const scale = (low, high, from, to) => (value) => from + ((value - low) / (high - low)) * (to - from);
const text = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, words);
const line = (className, x1, y1, x2, y2) => svg("line", { class: className, x1, y1, x2, y2 });

// The smallest round number that is no less, and whose half is round too.
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [1, 2, 4, 6, 8, 10].find((step) => step * unit >= value * 0.999);
}

// A missing value leaves a gap.
function trace(values, x, y) {
  const steps = values.map((value, index) => {
    if (value === null) return "";
    const point = `${x(index).toFixed(1)} ${y(value).toFixed(1)}`;
    return (values[index - 1] ?? null) === null ? `M${point}h0` : `L${point}`;
  });
  return svg("path", { class: "trace", d: steps.join("") });
}

const gridLines = (top, y, width, format) =>
  [0, top / 2, top].flatMap((value) => [
    line("grid", LEFT, y(value), width, y(value)),
    text(LEFT - 6, y(value) + 4, "end", format(value)),
  ]);

export function sparkline(place, values, label, band = null) {
  const width = widthOf(place);
  const top = Math.max(...values, band ? band[1] * 1.2 : 1);
  const x = scale(0, Math.max(values.length - 1, 1), 1, width - 1);
  const y = scale(0, top, 36, 3);
  draw(place, 38, label, [
    band && svg("rect", { class: "band", y: y(band[1]), width, height: y(band[0]) - y(band[1]), rx: 3 }),
    line("grid", 0, y(0), width, y(0)),
    trace(values, x, y),
  ]);
}

export function histogram(place, counts, reference, threshold) {
  if (!counts.some(Boolean)) return fill(place, html("p", "empty", "No drift report has scores yet."));
  const width = widthOf(place);
  const top = roundUp(Math.max(2, ...counts, ...(reference ?? [])));
  const x = scale(-1, 1, LEFT, width);
  const y = scale(0, top, 200, 24);
  const edge = (bin) => (2 * bin) / counts.length - 1;
  const side = (bin) => (edge(bin + 0.5) < -threshold ? "female" : edge(bin + 0.5) > threshold ? "male" : "");
  const total = (name) => count(counts.reduce((sum, n, bin) => sum + (side(bin) === name ? n : 0), 0));
  const bars = counts.map((n, bin) => {
    const box = { x: x(edge(bin)) + 1, y: y(n), width: x(edge(1)) - LEFT - 2, height: y(0) - y(n) };
    const tip = `${count(n)} from ${signed(edge(bin), 1)} to ${signed(edge(bin + 1), 1)}`;
    return svg("rect", { class: `bar ${side(bin)}`, rx: 1.5, ...box }, svg("title", {}, tip));
  });
  const steps = reference?.map((n, bin) => `${bin ? "V" : `M${LEFT} `}${y(n)}H${x(edge(bin + 1))}`);
  const label = `Scores: ${total("female")} items below −${threshold}, ${total("male")} above +${threshold}, ${total("")} between.`;
  draw(place, 222, label, [
    ...gridLines(top, y, width, (n) => n.toLocaleString("en", { notation: "compact" })),
    ...bars,
    steps ? svg("path", { class: "reference", d: steps.join("") }) : null,
    ...[-threshold, threshold].flatMap((at) => [
      line("threshold", x(at), 4, x(at), y(0) + 4),
      text(x(at), 218, "middle", signed(at, threshold === +threshold.toFixed(1) ? 1 : 2)),
    ]),
    text(LEFT, 14, "start", "female"),
    text(x(0), 14, "middle", "neutral"),
    text(width, 14, "end", "male"),
    threshold > 0.2 && text(x(0), 218, "middle", "0"),
    threshold < 0.8 && text(LEFT, 218, "start", "−1"),
    threshold < 0.8 && text(width, 218, "end", "+1"),
  ]);
}

// One bar for each window. `least` keeps mere noise from filling the chart.
export function overTime(place, windows, { measure, least, format, name, isLower }) {
  if (!windows.length) return fill(place, !isLower && html("p", "empty", "No drift report yet."));
  const width = widthOf(place);
  const values = windows.map((window) => window[measure] ?? 0);
  const top = roundUp(Math.max(least, ...values));
  const slot = (width - LEFT) / Math.max(windows.length, 10);
  const x = (index) => LEFT + (index + 0.5) * slot;
  const y = scale(0, top, isLower ? 72 : 84, isLower ? 10 : 16);
  const bars = windows.flatMap((window, index) => {
    const height = Math.max(y(0) - y(values[index]), 1.5);
    const box = { x: x(index) - slot * 0.36, y: y(0) - height, width: slot * 0.72, height };
    const tip = svg("title", {}, `${windowName(window)}: ${format(values[index], true)}`);
    const isFlagged = window.alert && !isLower;
    return [
      svg("rect", { class: isFlagged ? "bar alerted" : "bar", rx: 1, ...box }, tip),
      isFlagged && svg("path", { class: "flag", d: `M${x(index)} ${box.y - 12}l5 9h-10z` }),
    ];
  });
  const alerts = windows.filter((window) => window.alert).map(windowName);
  const label = `${name}: ${format(values.at(-1), true)} in the latest window. Alerts: ${alerts.join(", ") || "none"}.`;
  draw(place, 92, label, [
    ...gridLines(top, y, width, format),
    ...bars,
    isLower && text(LEFT, 90, "start", windowName(windows[0])),
    isLower && windows.length > 5 && text(LEFT + windows.length * slot, 90, "end", windowName(windows.at(-1))),
  ]);
}

// Women's end is on the left and men's on the right, as in the histogram.
export function moveArrow({ before, now }) {
  const x = scale(-1, 1, 6, 78);
  const back = now > before ? -6 : 6;
  return svg(
    "svg",
    { width: 84, height: 16, "aria-hidden": true },
    line("grid", 0, 8, 84, 8),
    line("grid", x(0), 1, x(0), 15),
    svg(
      "g",
      { class: `arrow ${now > before ? "male" : "female"}` },
      svg("path", { d: `M${x(before)} 8H${x(now)}` }),
      svg("path", { d: `M${x(now)} 8l${back} -3v6z` }),
      svg("circle", { cx: x(before), cy: 8, r: 3 }),
    ),
  );
}
