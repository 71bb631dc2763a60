// The whole chain at a glance, and the routes of the selected cell's gradient through it.

import { button, html, svg } from "../common/dom.js";
import { counted, inBrackets, numberText } from "../common/format.js";
import { Scale } from "../common/palette.js";
import { remark } from "../board/sentences.js";

const THUMBNAIL = 52;
const LARGEST_CELL = 20;
const SHORT = {
  convolution: "Conv",
  average_pooling: "AvgPool",
  max_pooling: "MaxPool",
  half_squared_error: "Loss",
  mean_squared_error: "Loss",
};
const brief = (value) => numberText(Number(value), 4);

export function chainStrip(facts, cells, ask) {
  const { layers, cell, trace, place } = facts;
  const sides = [...layers.map((_, n) => `x${n}`), "loss"];
  const nodes = sides.map((side, n) => [
    activation(side, facts, cells, (number) =>
      ask({ backward: true, layer: Math.min(n + 1, layers.length), map: `d${side}`, number }),
    ),
    layers[n] && layerButtons(layers[n], n + 1, place, ask),
  ]);
  const name = cells.name(cell, `d${cell.side}`);
  const legend = trace
    ? [
        html("b", {}, `Where ${name} comes from.`),
        " Colour is each later cell's share of it; in every layer the shares add up to it.",
      ]
    : "Click a cell of any activation to see where its gradient comes from.";
  return [html("div", { class: "gv-bp-nodes" }, nodes), remark(legend)];
}

function layerButtons({ kind, title, source }, layer, place, ask) {
  const go = (label, backward) =>
    button(label, () => ask({ layer, backward, map: "" }), {
      "aria-label": `${backward ? "Backward" : "Forward"} through ${layer}: ${title}`,
      "aria-pressed": String(place.layer === layer && place.backward === backward),
    });
  const label = source === null ? (SHORT[kind] ?? title) : `+ x${source}`;
  return html("div", { class: "gv-bp-layer" }, go("→", false), html("b", {}, label), go("←", true));
}

function activation(side, { cell, trace, layers }, cells, pick) {
  const { data, blocks, theme } = cells.board;
  const [rows, columns] = data.sizes[side];
  const size = Math.min(THUMBNAIL / Math.max(rows, columns), LARGEST_CELL);
  const map = `share of ${side}`;
  const scale = blocks[map] && new Scale("value", data.maps[map].range, theme);
  const squares = Array.from({ length: rows * columns }, (_, n) => {
    const place = [Math.floor(n / columns), n % columns];
    const share = blocks[map]?.at(place);
    const tip = cells.name({ side, place }) + (scale ? `: share ${brief(share)}` : "");
    const attributes = {
      x: place[1],
      y: place[0],
      width: 1,
      height: 1,
      style: share ? `fill: ${colourOf(share, scale)}` : null,
      onclick: () => pick(cells.numberAt(side, place)),
    };
    return svg("rect", attributes, svg("title", {}, tip));
  });
  const [y, x] = cell.place;
  if (side === cell.side)
    squares.push(svg("rect", { x, y, width: 1, height: 1, class: "gv-bp-selected" }));
  const box = { viewBox: `0 0 ${columns} ${rows}`, width: columns * size, height: rows * size };
  const total = trace?.shares[side];
  const bypassed = trace?.bypassed[side];
  return html(
    "div",
    { class: "gv-bp-node", "data-side": side },
    html("b", {}, side),
    html("div", {}, svg("svg", { ...box, class: size < 5 && "gv-bp-dense" }, squares)),
    html("small", {}, total !== undefined && `Σ ${brief(total)}`),
    // The line is always there, so that the maps below stay where they are.
    layers.some(({ kind }) => kind === "skip") &&
      html("small", {}, Boolean(bypassed) && `+ skip ${brief(bypassed)}`),
  );
}

/** Even the least share gets a visible tint, so that it differs from none. */
function colourOf(share, { stops, low, high, specials }) {
  if (!Number.isFinite(share)) return specials.nan;
  const strength = 0.25 + (0.75 * Math.abs(share)) / high;
  const zero = low < 0 ? (stops.length - 1) / 2 : 0;
  const at = zero + Math.sign(share) * Math.min(strength, 1) * (stops.length - 1 - zero);
  const [from, to] = [stops[Math.floor(at)], stops[Math.ceil(at)]];
  return `color-mix(in srgb, ${to} ${(at % 1) * 100}%, ${from})`;
}

export function pathList({ cell, trace }, cells) {
  if (!trace) return [];
  const name = cells.name(cell, `d${cell.side}`);
  const { paths, path_count: count, other_paths: others } = trace;
  const head = html("h4", {}, `Paths from ${cells.name(cell)} to the loss`);
  if (!count) return [head, remark(`Every path meets a slope of 0, or ends, so ${name} is 0.`)];
  const row = (value, ...route) =>
    html("tr", {}, html("th", {}, brief(value)), html("td", {}, route));
  const hop = (each, n) => [
    n ? " × " : "= ",
    html(
      "span",
      { class: "gv-bp-hop" },
      html("i", {}, inBrackets(brief(each.slope))),
      html("small", {}, `to ${cells.name(each)}`),
    ),
  ];
  const rest = count - paths.length;
  return [
    head,
    remark(
      `A path gives the product of its slopes. ${counted(count, "path")} without a 0, strongest first:`,
    ),
    html(
      "table",
      {},
      paths.map(({ hops, product }) => row(product, hops.map(hop))),
      rest > 0 && row(others, `from ${counted(rest, paths.length ? "weaker path" : "path")}`),
      html(
        "tr",
        { class: "gv-bp-total" },
        html("th", {}, brief(cells.gradient(cell))),
        html("td", {}, `in all: that is ${name}`),
      ),
    ),
  ];
}
