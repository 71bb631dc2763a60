// The whole chain at a glance, and the routes of the selected cell's gradient through it.

import { button, html } from "../common/dom.js";
import { counted, inBrackets, numberText } from "../common/format.js";
import { inset, painted } from "../common/painter.js";
import { Scale } from "../common/palette.js";
import { remark } from "../board/sentences.js";

const THUMBNAIL = 52;
const LARGEST_CELL = 20;
const NO_SHARE = [128, 128, 128, 0.22];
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

/** A click on a cell selects it. */
function thumbnail(side, cell, cells, pick) {
  const { data, blocks, theme } = cells.board;
  const [rows, columns] = data.sizes[side];
  const size = Math.min(THUMBNAIL / Math.max(rows, columns), LARGEST_CELL);
  const map = `share of ${side}`;
  const scale = blocks[map] && new Scale("value", data.maps[map].range, theme);
  const squares = Array.from({ length: rows * columns }, (_, n) => {
    const place = [Math.floor(n / columns), n % columns];
    const share = blocks[map]?.at(place);
    const box = { x: place[1] * size, y: place[0] * size, width: size, height: size };
    return { ...inset(box, size < 5 ? 0 : 0.5), colour: share ? tint(share, scale) : NO_SHARE };
  });
  const frame = ([y, x]) =>
    `left: ${x * size}px; top: ${y * size}px; width: ${size}px; height: ${size}px`;
  const placeOf = ({ offsetX, offsetY }) =>
    [
      [offsetY, rows],
      [offsetX, columns],
    ].map(([offset, count]) => Math.min(Math.max(Math.floor(offset / size), 0), count - 1));
  const hovered = html("i", { class: "gv-bp-hovered", style: "display: none" });
  const canvas = painted(columns * size, rows * size, squares, {
    onclick: (event) => pick(cells.numberAt(side, placeOf(event))),
    onpointermove(event) {
      const place = placeOf(event);
      const share = scale ? `: share ${brief(blocks[map].at(place))}` : "";
      canvas.title = cells.name({ side, place }) + share;
      hovered.style.cssText = frame(place);
    },
  });
  const selected = side === cell.side && html("i", { style: frame(cell.place) });
  return html("span", { class: "gv-bp-thumbnail" }, canvas, hovered, selected);
}

function activation(side, { cell, trace, layers }, cells, pick) {
  const total = trace?.shares[side];
  const bypassed = trace?.bypassed[side];
  return html(
    "div",
    { class: "gv-bp-node", "data-side": side },
    html("b", {}, side),
    html("div", {}, thumbnail(side, cell, cells, pick)),
    html("small", {}, total !== undefined && `Σ ${brief(total)}`),
    // The line is always there, so that the maps below stay where they are.
    layers.some(({ kind }) => kind === "skip") &&
      html("small", {}, Boolean(bypassed) && `+ skip ${brief(bypassed)}`),
  );
}

/** Even the least share gets a visible tint, so that it differs from none. */
function tint(share, scale) {
  const raised = Math.sign(share) * (0.25 * scale.high + 0.75 * Math.abs(share));
  return scale.colourOf(raised);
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
