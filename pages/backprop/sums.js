// How one cell's value and its gradient were worked out. engine/gradview/backprop/accounts.py
// writes the sums; this only sets them.

import { button, html } from "../common/dom.js";
import { counted, inBrackets, isWrittenExactly, numberText, withMinusSigns } from "../common/format.js";
import { formula, remark, term } from "../board/sentences.js";
import { numberIn, timesText } from "./cells.js";
import { equation } from "./circuit.js";

const MOST_TERMS = 8;

export const slopeText = (slope) => numberText(numberIn(slope), 3);

export const heading = (cell, map, cells) => {
  const title = cells.board.data.maps[map].title || map;
  return html("h4", {}, `${cells.name(cell, title)} = ${numberText(cells.value(cell, map))}`);
};

const numbersIn = (parts) =>
  parts.flatMap((part) => {
    if (typeof part === "string") return [];
    return part.terms ? part.terms.flatMap(numbersIn) : [numberIn(part.slope ?? part)];
  });

/** `more` has `isOpen` and `toggle`, for sums that are too long to show at once. */
function set(parts, more, digits = 6) {
  return parts.map((part, n) => {
    if (typeof part === "string") return withMinusSigns(part).replace(/^ \*\* 2$/, "²");
    if (part.terms) return termsOf(part, more, digits);
    const text = numberText(numberIn(part.slope ?? part), digits);
    const standsAlone = /(^|[(,] ?| is )$/.test(parts[n - 1] ?? "") && /^($|[),.]| [+−] )/.test(parts[n + 1] ?? "");
    const written = standsAlone && (n > 0 || !more.follows) ? text : inBrackets(text);
    return part.slope === undefined ? written : html("i", {}, written);
  });
}

function termsOf({ terms, sign, zeros }, more) {
  const telling = Math.max(1, Math.min(terms.length - zeros, MOST_TERMS));
  const isLong = terms.length > MOST_TERMS;
  const shown = isLong && !more.isOpen ? terms.slice(0, telling) : terms;
  const rest = terms.length - shown.length;
  const ofZero = rest <= zeros ? ", all 0" : zeros ? `, ${zeros} of them 0` : "";
  const label = rest ? `${counted(rest, sign === " + " ? "more term" : "more cell")}${ofZero}` : "Show fewer";
  return [
    shown.map((each, n) => {
      const own = set(each, { ...more, follows: n > 0 && sign === " + " }, 4);
      return [n > 0 && sign, each.some((part) => part.terms) ? own : term(own)];
    }),
    isLong && [rest ? sign : " ", button(label, more.toggle, { class: "gv-bp-more" })],
  ];
}

function equals(result, parts) {
  const isShort = (number) => isWrittenExactly(number) && numberText(number, 4) === numberText(number);
  return isWrittenExactly(result) && numbersIn(parts).every(isShort) ? "= " : "≈ ";
}

export function forwardSum(cell, account, cells, more) {
  const node = cells.nodes.get(cell[0]);
  const head = heading(cell, node.name, cells);
  if (!node.stage) return [head, remark("This is an input, so it is given and not worked out.")];
  const sources = account.sources.flatMap(({ tensor, numbers }) => numbers.map((n) => [tensor, n]));
  const isCopy = account.written.length === 1 && !account.written[0].terms && sources.length === 1;
  const sum = isCopy
    ? `= ${cells.name(sources[0])}`
    : [equals(cells.value(cell), account.written), set(account.written, more)];
  return [head, formula(sum), remark(`It comes from ${equation(node)}. ${node.meaning}`)];
}

export function chainRule(cell, account, cells, more) {
  const node = cells.nodes.get(cell[0]);
  if (!node.gradient) return remark("This value is fixed or holds whole numbers, so it has no gradient.");
  const shares = account.shares.map((share, n) => ({ ...share, ...node.uses[n] })).reverse();
  const isWhole = cells.hasGradient(node);
  const head = isWhole ? heading(cell, node.gradient, cells) : html("h4", {}, `${cells.gradientName(cell)} = ?`);
  if (!isWhole && !shares.some(({ stage }) => cells.hasPassed(stage)))
    return [head, remark("The backward pass has not reached this cell yet. What do you expect?")];
  if (node === cells.loss) return [head, remark("The backward pass starts here, from 1, because the loss changes exactly as fast as itself.")];
  if (!shares.length) return [head, remark(`Nothing uses it, so it cannot change ${cells.loss.name}.`)];

  const explained = (share, result, lead) => {
    const { tensor, numbers } = share.readers;
    const reader = cells.nodes.get(tensor);
    const read = numbers.length === 1 ? cells.gradientName([tensor, numbers[0]]) : reader.gradient;
    const over = numbers.length > 1 ? `, added over the ${numbers.length} cells that read it` : "";
    const rule = reader.gradient && numbers.length > 0 && [html("i", {}, "slope"), ` × ${read}${over}. `];
    return [
      formula(lead, equals(result, share.written), set(share.written, more)),
      remark(rule && [lead ? "This part is " : "By the chain rule, it is ", rule], set(share.reason, more, 4)),
    ];
  };
  if (shares.length === 1) return [head, explained(shares[0], cells.gradient(cell))];
  const parts = shares.map(({ stage, part }) => (cells.hasPassed(stage) ? cells.value(cell, part) : "?"));
  const total = [{ terms: parts.map((part) => [part]), sign: " + ", zeros: 0 }];
  return [
    head,
    formula(isWhole ? equals(cells.gradient(cell), total) : "= ", set(total, more)),
    remark(`It is used ${timesText(shares.length)}, so its gradient is the sum of a part from each use.`),
    shares.map(
      (share, n) =>
        parts[n] !== "?" && [
          html("h5", {}, `From ${equation(cells.stages[share.stage])}`),
          explained(share, parts[n], `${numberText(parts[n], 4)} `),
        ],
    ),
  ];
}
