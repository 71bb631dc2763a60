// The gradient's size at each depth, on a scale of powers of ten.

import { html, svg } from "../common/dom.js";
import { numberText } from "../common/format.js";
import { remark } from "../board/sentences.js";
import { numberIn } from "./cells.js";

const [WIDTH, HEIGHT] = [520, 190];
const MARGIN = { left: 52, right: 18, top: 8, bottom: 22 };
const [MOST_TICKS, MOST_NAMES] = [6, 12];
const isDrawn = (size) => size > 0 && Number.isFinite(size);

function verdict([first, ...rest]) {
  const ratio = first / rest.at(-1);
  if (first === 0) return "no gradient reaches the first layer";
  if (!isDrawn(ratio)) return "";
  if (ratio > 0.5 && ratio < 2) return "the gradient keeps about the same size";
  const times = Number((ratio < 1 ? 1 / ratio : ratio).toPrecision(2));
  return `the gradient ends ${times < 1e9 ? times.toLocaleString("en") : numberText(times)} times ${ratio < 1 ? "smaller" : "larger"}`;
}

/** Only the depths that the backward pass has reached have points. */
export function depthChart({ names, series }, cells) {
  const reached = names.map((name) => cells.hasGradient(cells.nodes.get(name)));
  const all = series.map(({ sizes }) => sizes.map(numberIn));
  const powers = all.flat().filter(isDrawn).map(Math.log10);
  if (!powers.length || (series.length < 2 && !reached.includes(true))) return [];
  const low = Math.floor(Math.min(...powers));
  const high = Math.max(Math.ceil(Math.max(...powers)), low + 1);
  const x = (n) => MARGIN.left + 10 + (n * (WIDTH - MARGIN.left - MARGIN.right - 10)) / (names.length - 1);
  const y = (power) => MARGIN.top + ((high - power) * (HEIGHT - MARGIN.top - MARGIN.bottom)) / (high - low);
  const stride = Math.ceil((high - low) / MOST_TICKS);
  const ticks = Array.from({ length: Math.floor((high - low) / stride) + 1 }, (_, n) => high - n * stride);
  const lines = all.map((sizes, kind) => {
    const isThere = (n) => reached[n] && isDrawn(sizes[n]);
    const at = (n) => ({ cx: x(n), cy: y(Math.log10(sizes[n])) });
    const shown = [...names.keys()].filter(isThere);
    const d = shown.map((n) => `${isThere(n - 1) ? "L" : "M"}${at(n).cx} ${at(n).cy}`).join("");
    const point = (n) =>
      svg("circle", { ...at(n), r: 3.5 }, svg("title", {}, `${names[n]}: ${numberText(sizes[n], 3)}`));
    return svg("g", { "data-series": kind }, svg("path", { d }), shown.map(point));
  });
  const key = ({ title }, kind) =>
    html(
      "li",
      {},
      svg("svg", { "data-series": kind, viewBox: "0 0 26 8" }, svg("path", { d: "M0 4H26" })),
      html("b", {}, title),
      reached[0] && verdict(all[kind]) && `: ${verdict(all[kind])}.`,
    );
  const every = Math.ceil(names.length / MOST_NAMES);
  const others = series.length > 1 ? " The dashed and dotted lines show what other layers would do with the same weights. The reference works them out." : "";
  return [
    html("h4", {}, "Gradient size by depth"),
    remark(`The gradient travels from right to left. Each point is the typical size of one value's gradient (its root mean square).${others}`),
    html(
      "div",
      {},
      svg(
        "svg",
        { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Gradient size by depth" },
        ticks.map((power) => [
          svg("path", { class: "gv-bp-rule", d: `M${MARGIN.left} ${y(power)}H${WIDTH - 8}` }),
          svg("text", { x: MARGIN.left - 5, y: y(power), class: "gv-bp-level" }, numberText(10 ** power, 1)),
        ]),
        names.map((name, n) => n % every === 0 && svg("text", { x: x(n), y: HEIGHT - 9 }, name)),
        lines.reverse(),
      ),
      html("ul", {}, series.map(key)),
    ),
  ];
}
