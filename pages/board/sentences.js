// Pieces of the inspector's text that explainers share.

import { html } from "../common/dom.js";
import { cellName, counted, inBrackets, isWrittenExactly, numberText } from "../common/format.js";
import { isStandalone } from "../common/surroundings.js";
import { countOf, firstIndices } from "./spans.js";

const MOST_TERMS_WRITTEN = 16;

export const title = (name, index, role) =>
  html("h4", {}, cellName(name, index), role ? [" ", html("span", {}, role)] : null);
export const formula = (...parts) => html("p", { class: "gv-formula" }, parts);
export const line = (...parts) => html("p", { class: "gv-line" }, parts);
export const remark = (...parts) => html("p", { class: "gv-remark" }, parts);
export const zoomHint = () =>
  remark(
    "There are too many cells to show one by one. ",
    isStandalone
      ? "This copy holds only what it shows. The playground zooms in on single cells and their sums."
      : "Click, or drag a box, to zoom in on single cells and their sums.",
  );

export function overview({ index }, map, block) {
  const step = block.box.at(-1)[2];
  const corner = index.map((at, axis) => at - ((at - block.box[axis][0]) % block.box[axis][2]));
  const summary = `${map.palette === "error" ? "largest" : "mean"} of ${step}×${step} cells`;
  return [
    title(map.title, index, summary),
    formula(numberText(block.shownAt(corner), 4)),
    zoomHint(),
  ];
}

export const term = (...parts) => html("span", { class: "gv-term" }, parts);
export const weighted = (weight, factor, sign = "×") => term(html("i", {}, weight), sign, factor);
export const product = (weightText, value) => weighted(weightText, inBrackets(numberText(value)));

/** The one way in which pages write a sum. `count` includes the terms that are left unwritten. */
export const added = (terms, count = terms.length) => [
  terms.map((each, n) => [n > 0 && " + ", each]),
  count > terms.length && ` + ${counted(count - terms.length, "more term")}`,
];

/** `9 = 1×4 + 1×5`. The result is the device's; ≈ appears wherever anything was rounded. */
export function writtenSum(result, partners, source) {
  const count = countOf(partners.box);
  const indices = firstIndices(partners.box, MOST_TERMS_WRITTEN);
  const values = indices.map((index) => source.at(index));
  if (result === undefined || values.includes(undefined))
    return [formula(numberText(result)), zoomHint()];
  if (!count) return formula(numberText(result));

  const weights = indices.map(partners.weightText);
  const total = indices.reduce((sum, index, n) => sum + partners.weight(index) * values[n], 0);
  const isExact =
    [result, ...values].every(isWrittenExactly) &&
    !weights.some((text) => text.includes(".")) &&
    (count > indices.length ||
      !(Math.abs(total - result) > 1e-13 * Math.max(Math.abs(total), 1e-30)));
  return formula(
    html("b", {}, numberText(result)),
    isExact ? " = " : " ≈ ",
    added(
      values.map((value, n) => product(weights[n], value)),
      count,
    ),
  );
}

export function additionLine({ index, before, after }, weightText, value) {
  const part = product(weightText, value);
  const sign = [before, value, after].every(isWrittenExactly) ? " = " : " ≈ ";
  const sum =
    after === undefined
      ? ["+ ", part]
      : [numberText(before), " + ", part, sign, html("b", {}, numberText(after))];
  return [html("p", { class: "gv-axis" }, cellName("dX", index)), line(sum)];
}

export function errorRemark(focus, blocks) {
  if (focus.map !== "error") return null;
  return remark(
    `Here the device is ${numberText(blocks.error.at(focus.index), 3)} away from the reference.`,
  );
}
