// One stage's maps, each value over its gradient, and the parts of a gradient as a sum.

import { fill, html } from "../common/dom.js";
import { numberText } from "../common/format.js";
import { remark } from "../board/sentences.js";
import { isScalar, timesText } from "./cells.js";
import { equation } from "./circuit.js";
import { tile, unknown } from "./tiles.js";

const MOST_READS = 5;
const PART_TILE = { width: 150, height: 110, largest: 36 };

/** Gives the board's maps their titles, which is what makes it draw them, and lays them out. */
export function showStage(element, cells, stage, selected) {
  const { board } = cells;
  const names = [...new Set(stage.reads)];
  const first = Math.max(0, names.indexOf(selected) + 1 - MOST_READS);
  const reads = names.slice(first, first + MOST_READS).map((name) => cells.nodes.get(name));
  const slot = (map, title, subtitle, isShown, waiting) => ({ map, title, subtitle, isShown, waiting });
  const columns = [...reads, stage].map((node) => [
    slot(node.name, node.name, node.label, cells.hasValue(node), "The forward pass has not reached it yet."),
    node.gradient
      ? slot(node.gradient, node.gradient, `gradient of ${node.name}`, cells.hasGradient(node), waitingFor(node, cells))
      : null,
  ]);
  // So that p − t can be read off: the probabilities stand between the scores and the target.
  if (stage.probabilities) {
    const p = slot(stage.probabilities, "p", `softmax of ${reads[0].name}`, cells.hasValue(stage), "");
    columns.splice(1, 0, [p, null]);
  }
  const slots = [...reads, stage].every(isScalar) ? [] : columns.flat();
  for (const map of Object.values(board.data.maps)) map.title = "";
  for (const { map, title, subtitle } of slots.filter((each) => each?.isShown))
    Object.assign(board.data.maps[map], { title, subtitle: subtitle ?? "" });
  for (const [name, heatmap] of Object.entries(board.heatmaps)) {
    if (board.data.maps[name]?.title) continue;
    heatmap.dispose();
    delete board.heatmaps[name];
  }
  board.syncHeatmaps();
  const shown = (each) => {
    if (!each) return html("div");
    if (!each.isShown)
      return html("div", { class: "gv-bp-hidden" }, html("b", {}, each.title), unknown(), remark(each.waiting));
    return board.heatmaps[each.map].element;
  };
  const rows = [...reads, stage].map((node) => board.data.sizes[node.name][0]);
  element.style.setProperty("--rows", Math.max(...rows));
  const pairs = slots.length ? columns.map((pair) => pair.map(shown)) : [];
  // Moving a map would take the keyboard's focus from it.
  const holds = (parent, children, isSame) =>
    parent.children.length === children.length && children.every((child, n) => isSame(parent.children[n], child));
  const isSamePair = (parent, pair) => holds(parent, pair, (a, b) => a === b || (!b.dataset.map && a.isEqualNode(b)));
  if (!holds(element, pairs, isSamePair)) fill(element, pairs.map((pair) => html("div", {}, pair)));
  return slots.length > 0;
}

function waitingFor(node, cells) {
  const arrived = node.uses.filter(({ stage }) => cells.hasPassed(stage)).length;
  return arrived ? `It has ${arrived} of its ${node.uses.length} parts so far.` : "The backward pass has not reached it yet.";
}

/** Nothing, unless the value is used several times and a part of its gradient has arrived. */
export function partsOf(node, cells) {
  const uses = node.uses.filter(({ part }) => part).reverse();
  if (isScalar(node) || !uses.some(({ stage }) => cells.hasPassed(stage))) return [];
  const pointed = (map) => {
    const element = tile(cells, map, PART_TILE);
    element.onpointermove = (event) => {
      const cell = element.cellUnder(event);
      element.title = numberText(cells.value(cell, map));
      cells.board.hover(cells.focusOn(cell, cells.hasGradient(node) ? node.gradient : node.name));
    };
    element.onpointerleave = () => cells.board.hover(null);
    return element;
  };
  const figure = (map, isShown, caption) =>
    html("figure", {}, isShown ? pointed(map) : unknown(), html("figcaption", {}, caption));
  const parts = uses.map(({ stage, part }, n) => [
    n > 0 && html("b", {}, "+"),
    figure(part, cells.hasPassed(stage), `from ${equation(cells.stages[stage])}`),
  ]);
  return [
    html("h4", {}, `${node.name} is used ${timesText(uses.length)}, so its gradient is a sum of ${uses.length} parts`),
    html("div", {}, parts, html("b", {}, "="), figure(node.gradient, cells.hasGradient(node), node.gradient)),
  ];
}

/** Values share one scale and gradients another. The loss would drown the rest. */
export function shareScales(cells, isShared) {
  const { maps } = cells.board.data;
  const nodes = [...cells.nodes.values()].filter((node) => node !== cells.loss);
  const values = nodes.map((node) => node.name);
  const gradients = nodes.flatMap((node) => [node.gradient, ...node.uses.map(({ part }) => part)]);
  const spanning = (own) => [
    Math.min(...own.map((map) => map.ownRange[0])),
    Math.max(...own.map((map) => map.ownRange[1])),
  ];
  const join = (names) => {
    const own = names.filter(Boolean).map((name) => maps[name]);
    const range = spanning(own);
    own.forEach((map) => (map.range = range));
  };
  for (const map of Object.values(maps)) map.range = map.ownRange ??= map.range;
  // The parts of one gradient are added by eye, so they always share a scale.
  const sums = nodes.map((node) => [node.gradient, ...node.uses.map(({ part }) => part)]);
  (isShared ? [values, gradients] : sums).forEach(join);
}
