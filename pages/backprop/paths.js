// The strongest routes from the selected cell to the loss.

import { html } from "../common/dom.js";
import { counted, inBrackets, numberText } from "../common/format.js";
import { remark } from "../board/sentences.js";
import { numberIn } from "./cells.js";

const brief = (value) => numberText(numberIn(value), 4);

export function pathList(cell, { trace }, cells) {
  const name = cells.gradientName(cell);
  const { paths, path_count: count, other_paths: others } = trace;
  const head = html("h4", {}, `Paths from ${cells.name(cell)} to ${cells.loss.name}`);
  if (!count) return [head, remark(`Every path meets a slope of 0 or ends before the loss, so ${name} is 0.`)];
  const row = (value, ...route) =>
    html("tr", {}, html("th", {}, brief(value)), html("td", {}, route));
  const hop = (each, n) => [
    n ? " × " : "= ",
    html(
      "span",
      { class: "gv-bp-hop" },
      html("i", {}, inBrackets(brief(each.slope))),
      html("small", {}, `to ${cells.name(each.cell)}`),
    ),
  ];
  const rest = count - paths.length;
  const order = count > 1 ? " The largest products come first." : "";
  return [
    head,
    remark(`Each path multiplies the slopes along it. This cell has ${counted(count, "path")} on which no slope is 0.${order}`),
    html(
      "table",
      {},
      paths.map(({ hops, product }) => row(product, hops.map(hop))),
      rest > 0 && row(others, `from ${counted(rest, paths.length ? "other path" : "path")}`),
      html(
        "tr",
        { class: "gv-bp-total" },
        html("th", {}, brief(cells.gradient(cell))),
        html("td", {}, `in total, which is ${name}`),
      ),
    ),
  ];
}
