// What a lesson's inspector says about one cell.

import { html } from "../common/dom.js";
import { inBrackets } from "../common/format.js";
import { added, formula, line, remark, weighted } from "../board/sentences.js";

/** `2^−20` with its exponent raised. */
export function raised(text) {
  const [base, exponent] = text.split("^");
  return exponent ? html("span", {}, base, html("sup", {}, exponent)) : text;
}

const factor = (text) => raised(inBrackets(text));
const weight = (text) => (text.startsWith("−") ? factor(text) : raised(text));
// A weight that is a cell of the lesson goes by that cell's name, and then by its number.
const weightOf = (term, part) =>
  term.factor ? [term.factor.times, part(term.factor)] : weight(term.weight);
const terms = (cell, part) =>
  added([
    ...cell.terms.map((term) => weighted(weightOf(term, part), part(term), " × ")),
    ...(cell.constant ? [factor(cell.constant)] : []),
  ]);

function sum(cell, tensor) {
  const result = html("b", {}, raised(cell.text));
  const values = cell.reads.map(({ name, text }, n) => [
    n > 0 && ", ",
    html("span", {}, `${name} = `, raised(text)),
  ]);
  const rounding =
    cell.exact &&
    line(
      "That is ",
      raised(cell.exact),
      `, which ${tensor.type} stores as `,
      result.cloneNode(true),
      ".",
    );
  const equals = cell.exact || cell.isRounded ? " ≈ " : " = ";
  if (cell.written)
    return [line(cell.written[0]), formula(cell.written[1], equals, result), remark(tensor.why)];
  if (!cell.terms) {
    const from = values.length > 0 && line("It is worked out from ", values, ".");
    return [formula(result), from, remark(tensor.why || tensor.formula)];
  }
  if (!cell.terms.length) {
    const empty = "Nothing reaches this cell, so its sum has no terms.";
    return [formula(result), remark(cell.constant ? tensor.why || tensor.formula : empty)];
  }
  const isShort = values.length > 0 && values.length <= 4;
  return [
    line(terms(cell, (term) => term.name)),
    formula(
      terms(cell, (term) => factor(term.text)),
      equals,
      result,
    ),
    rounding,
    isShort && line(`The first factor${cell.terms.length > 1 ? " of each term" : ""} comes from `, values, "."),
    remark(tensor.why),
  ];
}

/** `readers` are the cells that this one goes into. `isStale` if it was retyped since the check. */
export function explain(cell, tensor, readers, { typed, isStale, isHomework }) {
  const head = html("h4", {}, cell.name, html("span", {}, tensor.about));
  if (isStale) return [head, remark("Press Enter to check your answers.")];
  if (cell.fault) return [head, line(`${cell.fault}.`)];
  const yours = cell.mark === "wrong" && [
    line(html("em", {}, `You wrote ${typed}.`)),
    cell.slip && html("p", { class: "gv-slip" }, cell.slip),
  ];
  if (cell.text === undefined) {
    const help = isHomework
      ? "Point at the same cell in the worked example above to see how it is made."
      : "The sum is shown for one wrong cell at a time, once the cells that it reads are right.";
    const advice = yours
      ? `${cell.slip ? "" : "That is not right. "}${help}`
      : cell.isOpen
        ? "Type your answer."
        : "This cell is shown once all your answers are right.";
    return [head, yours, remark(advice)];
  }
  if (cell.reads) return [head, yours, sum(cell, tensor)];
  const names = readers.map(({ name }) => name);
  const list = names.length > 6 ? `${names.length} cells` : names.join(", ");
  return [
    head,
    formula(html("b", {}, raised(cell.text))),
    cell.joins && remark(`This is the weight of ${cell.joins[0].name} in ${cell.joins[1].name}.`),
    (list && remark(`It is read by ${list}.`)) || null,
    cell.isOpen && remark("To change it, type another number and press Enter."),
  ];
}
