// One card for each layer: its filters or its ReLUs' activity, and the size of its gradients.

import { html, svg } from "./dom.js";
import { Scale } from "./palette.js";
import { sizeText } from "./train_charts.js";

const CELL = 4;
// A 3×3 filter and a gap. A ReLU's bars have the same pitch, so each lies beside its filters.
const PITCH = 3 * CELL + 2;
// The powers of ten that a gradient's bar spans.
const [LEAST, MOST] = [-6, 0];

const bar = (share) =>
  html("span", { class: "gv-train-bar" }, html("i", { style: `width: ${100 * share}%` }));

function colourOf(value, { stops, low, high, specials }) {
  if (!Number.isFinite(value)) return specials.nan;
  const place = ((value - low) / (high - low)) * (stops.length - 1);
  const [from, to] = [stops[Math.floor(place)], stops[Math.ceil(place)]];
  return `color-mix(in srgb, ${from}, ${to} ${Math.round(100 * (place % 1))}%)`;
}

function filters(weights, theme) {
  const largest = Math.max(0, ...weights.flat(3).filter(Number.isFinite).map(Math.abs)) || 1;
  const scale = new Scale("value", [-largest, largest], theme);
  // A lone row or column of filters is wrapped, which leaves room to enlarge them.
  const count = weights.length * weights[0].length;
  const [columns, zoom] = count <= 9 ? [3, 8 / 3] : [weights[0].length, 1];
  const place = (n) => `${(n % columns) * PITCH} ${Math.floor(n / columns) * PITCH + 1}`;
  const tile = (rows, output, input) =>
    svg(
      "g",
      { transform: `scale(${zoom}) translate(${place(output * weights[0].length + input)})` },
      svg(
        "title",
        {},
        `From channel ${input} to channel ${output}\n`,
        rows.map((row) => `${row.map(sizeText).join("  ")}\n`),
      ),
      rows.map((row, y) =>
        row.map((value, x) => {
          const style = `fill: ${colourOf(value, scale)}`;
          return svg("rect", { x: x * CELL, y: y * CELL, width: CELL, height: CELL, style });
        }),
      ),
    );
  const size = { width: 8 * PITCH - 2, height: 8 * PITCH, "shape-rendering": "crispEdges" };
  const tiles = weights.map((row, output) => row.map((rows, input) => tile(rows, output, input)));
  const ramp = html("i", { style: `background: linear-gradient(to right, ${scale.stops})` });
  return [
    svg("svg", { ...size, role: "img", "aria-label": "Filters" }, tiles),
    html("span", { class: "gv-train-ramp" }, sizeText(-largest), ramp, sizeText(largest)),
  ];
}

function activity(shares) {
  const percent = (share) => (share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
  const rows = shares.map((share) =>
    html(
      "div",
      { class: "gv-train-channel", style: `height: ${PITCH}px` },
      bar(share),
      share ? percent(share) : html("em", {}, "dead"),
    ),
  );
  return [rows, `${shares.filter((share) => !share).length} of ${shares.length} dead`];
}

const resampling = () => [
  html("p", {}, "Doubles the height and the width. ResampleGrad carries the gradient back."),
  "linear",
];

function gradient([name, size]) {
  const share = Math.min(Math.max((Math.log10(size) - LEAST) / (MOST - LEAST), 0), 1) || 0;
  const text = size === null ? "–" : sizeText(size);
  return html("div", { class: "gv-train-gradient" }, `${name} `, html("b", {}, text), bar(share));
}

function card(layer, number, theme) {
  const [body, summary] = layer.filters
    ? filters(layer.filters, theme)
    : layer.activity
      ? activity(layer.activity)
      : resampling();
  return html(
    "article",
    {},
    html("b", {}, `${number} ${layer.title}`),
    html("small", {}, `Y is ${layer.sizes}`),
    html("div", { class: "gv-train-body" }, body),
    html("small", {}, summary),
    html("footer", {}, Object.entries(layer.gradients).map(gradient)),
  );
}

const KEYS = {
  Filters:
    "Each tile is the 3×3 weights that join one channel to another. Pause, then point at a tile to read them.",
  ReLUs:
    "Each bar is the share of held-out pixels on which a channel is above 0. A dead channel " +
    "never is, and a ReLU at 0 passes no gradient to its filters.",
  "Gradient size":
    "The root mean square, in the latest batch, of the gradient at a layer's output (dY) and " +
    "at its weights (dW). The bars are logarithmic, from 1e−6 to 1.",
};

export const layerCards = (layers, theme) => [
  html(
    "div",
    { class: "gv-train-cards" },
    layers.map((layer, n) => card(layer, n + 1, theme)),
  ),
  html(
    "div",
    { class: "gv-train-key" },
    Object.entries(KEYS).map(([name, text]) => html("p", {}, html("b", {}, `${name}. `), text)),
  ),
];
