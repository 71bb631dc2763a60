// How one cell's value and its gradient were worked out, with the real numbers.

import { html } from "../common/dom.js";
import { inBrackets, isWrittenExactly, numberText } from "../common/format.js";
import { added, formula, product, remark, term } from "../board/sentences.js";

const MOST_TERMS = 12;
const GIVEN = {
  x: "It is part of the input.",
  w: "It is a weight.",
  b: "It is a bias.",
  t: "It is given and never changes, so no gradient is worked out for it.",
};

export const slopeText = (slope) => numberText(Number(slope), 3);
const layerOf = ({ layers }, side) => layers.at(side === "loss" ? -1 : Number(side.slice(1)) - 1);
const short = (value) => inBrackets(numberText(value));

export const heading = (map, cell, cells) =>
  html("h4", {}, `${cells.name(cell, map)} = ${numberText(cells.value(cell, map))}`);

const sum = (terms) => added(terms.slice(0, MOST_TERMS), terms.length);
const equals = (numbers) => (numbers.map(Number).every(isWrittenExactly) ? "= " : "≈ ");
const times = (slope, value) => product(short(Number(slope)), value);

export function forwardSum(facts, cells) {
  const { cell, sources } = facts;
  const head = heading(cell.side, cell, cells);
  if (!sources.length) return [head, remark(GIVEN[cell.side[0]])];
  const inputs = sources.filter(({ side }) => side.startsWith("x"));
  const values = inputs.map((each) => cells.value(each));
  const biases = sources.filter(({ side }) => side.startsWith("b")).map((b) => cells.value(b));
  const weighted = () => [
    sum(inputs.map(({ slope }, n) => times(slope, values[n]))),
    biases.map((bias) => ` + ${short(bias)}`),
  ];
  const targets = () => inputs.map((each) => cells.value(each, "target"));
  const squares = () =>
    sum(targets().map((t, n) => term(`(${numberText(values[n])} − ${short(t)})²`)));
  const [x] = values.map((value) => numberText(value));
  const products = [weighted, "Forward: weight × input, plus the bias."];
  const [written, words] = {
    convolution: products,
    dense: products,
    resample: [weighted, "Forward: weight × input."],
    average_pooling: [weighted, "Forward: the mean of its window."],
    max_pooling: [
      () => `max(${values.map((value) => numberText(value)).join(", ")})`,
      "Forward: the largest of its window.",
    ],
    skip: [() => sum(values.map(short)), "Forward: the two branches add."],
    relu: [() => `max(0, ${x})`, "Forward: ReLU keeps what is above 0."],
    sigmoid: [() => `1 / (1 + exp(−${inBrackets(x)}))`, "Forward: the sigmoid."],
    tanh: [() => `tanh(${x})`, "Forward: the hyperbolic tangent."],
    half_squared_error: [() => ["½ × (", squares(), ")"], "Forward: output against target."],
    mean_squared_error: [
      () => ["(", squares(), `) / ${values.length}`],
      "Forward: output against target.",
    ],
  }[layerOf(facts, cell.side).kind];
  const numbers = [cells.value(cell), ...values, ...biases];
  return [head, formula(equals(numbers), written()), remark(words)];
}

export function chainRule(facts, cells) {
  const { cell, readers } = facts;
  if (cell.side === "target") return null;
  const head = heading(`d${cell.side}`, cell, cells);
  if (!readers) return [head, remark("The loss grows exactly as fast as itself.")];
  if (!readers.length) return [head, remark("No cell reads it, so it cannot change the loss.")];
  const gradients = readers.map((reader) => cells.gradient(reader));
  const numbers = [cells.gradient(cell), ...gradients, ...readers.map(({ slope }) => slope)];
  const sides = [...new Set(readers.map(({ side }) => side))];
  const read = readers.length === 1 ? cells.name(readers[0]) : `${readers.length} readers`;
  return [
    head,
    formula(equals(numbers), sum(readers.map(({ slope }, n) => times(slope, gradients[n])))),
    remark("Chain rule: ", html("i", {}, "slope"), ` × gradient of ${read}.`),
    sides.map((side) => {
      const own = readers.filter((reader) => reader.side === side);
      return remark(slopeReason(layerOf(facts, side).kind, cell, own, cells));
    }),
    sides.length > 1 && remark(`Gradients from ${sides.join(" and ")} meet here, and add.`),
  ];
}

function slopeReason(kind, cell, readers, cells) {
  if (cell.side.startsWith("w")) return "Each slope is the input that this weight multiplied.";
  if (cell.side.startsWith("b")) return "A bias is only added, so each slope is 1.";
  const [x, y] = [cells.value(cell), numberText(cells.value(readers[0]), 4)];
  const error = () => `${numberText(x)} − ${short(cells.value(cell, "target"))}`;
  switch (kind) {
    case "relu":
      if (x === 0) return "It sits on ReLU's kink, where the rule takes the slope as 0.";
      return x > 0 ? "It is above 0, so ReLU is open." : "It is not above 0, so ReLU is closed.";
    case "sigmoid":
      return `The slope is y × (1 − y), with y = ${y}.`;
    case "tanh":
      return `The slope is 1 − y², with y = ${y}.`;
    case "max_pooling":
      return "The slope is 1 in a window that it won, and 0 in one that it lost.";
    case "average_pooling":
      return "The slope is its share of a window.";
    case "skip":
      return "A skip only adds, so its slope is 1.";
    case "half_squared_error":
      return `The slope is output − target: ${error()}.`;
    case "mean_squared_error":
      return `The slope is 2 × (${error()}), divided by the number of cells.`;
    default:
      return "Each slope is the weight that multiplied it.";
  }
}
