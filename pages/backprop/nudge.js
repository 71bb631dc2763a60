// The selected cell is moved: what its gradient predicts, against what the loss really does.

import { fill, html, svg } from "../common/dom.js";
import { numberText } from "../common/format.js";
import { remark } from "../board/sentences.js";

const [WIDTH, HEIGHT, MARGIN] = [260, 76, 6];
const text = (value, digits = 5) => numberText(Number(value), digits);
const signed = (value) => (value > 0 ? "+" : "") + text(value);

export class NudgePanel {
  constructor(cells, onChoice) {
    this.cells = cells;
    this.title = html("h4");
    this.body = html("div");
    // It is never rebuilt, so that it keeps the focus and a drag in progress.
    this.slider = html("input", {
      type: "range",
      "aria-label": "Nudge",
      oninput: () => this.show(),
      onchange: () => onChoice(this.facts.nudges[this.slider.value].amount),
    });
    const head = html("header", {}, this.title, this.slider);
    this.element = html("div", { class: "gv-inspector gv-bp-nudge" }, head, this.body);
  }

  draw(facts) {
    this.facts = facts;
    const { nudges, place } = facts;
    this.slider.hidden = !nudges;
    if (!nudges) {
      fill(this.title, "Nudge");
      return fill(this.body, remark("Click an activation or a weight to nudge it."));
    }
    this.slider.max = nudges.length - 1;
    if (place.nudge !== this.amount)
      this.slider.value = nudges.findIndex(({ amount }) => amount === place.nudge);
    this.amount = place.nudge;
    this.show();
  }

  show() {
    const { cell, nudges, difference } = this.facts;
    const nudge = nudges[this.slider.value];
    const gradient = this.cells.gradient(cell);
    const isCorner = difference.verdict === "corner";
    const measured = isCorner
      ? `${text(difference.left, 4)} | ${text(difference.right, 4)}`
      : text(Number(Number(difference.central).toFixed(9)));
    const row = (label, ...values) =>
      html(
        "tr",
        {},
        html("th", {}, label),
        values.map((value) => html("td", {}, value)),
      );
    this.slider.setAttribute("aria-valuetext", signed(nudge.amount));
    fill(this.title, `Nudge it by ${signed(nudge.amount)}`);
    fill(
      this.body,
      html(
        "table",
        {},
        row("", "loss change", "slope"),
        row(html("i", {}, "Gradient says"), signed(nudge.predicted), text(gradient)),
        row("Measured", signed(nudge.change), measured),
      ),
      html("p", { "data-verdict": difference.verdict }, this.verdict()),
      !isCorner && difference.verdict !== "not finite" && remark(this.gap(nudge)),
      curve(nudges, nudge),
    );
  }

  verdict() {
    const { verdict, left, right, switch: edge } = this.facts.difference;
    if (verdict === "corner") {
      const cause =
        edge.kind === "relu"
          ? `${this.cells.name(edge.cell)} sits on ReLU's kink. A gate at 0 counts as closed`
          : `The window of ${this.cells.name(edge.cell)} has a tie. Its first cell takes all`;
      const slopes = `${text(left, 4)} going down and ${text(right, 4)} going up`;
      return [html("b", {}, "A corner, not an error. "), `${cause}, but the slope is ${slopes}.`];
    }
    return {
      agrees: "✓ The finite difference agrees.",
      rounding: "They differ by rounding alone: in float64 the same backward pass agrees.",
      "not finite": "NaN or infinity is involved, so there is no slope to measure.",
      differs: "✗ The finite difference disagrees, and no kink or tie explains it.",
    }[verdict];
  }

  gap({ predicted, change, switch: edge }) {
    if (text(predicted, 3) === text(change, 3)) return "For this nudge the prediction holds.";
    if (!edge) return "The loss curves, so a smaller nudge fits better.";
    const name = this.cells.name(edge.cell);
    return edge.kind === "relu"
      ? `This nudge takes ${name} over ReLU's kink, which the gradient cannot foresee.`
      : `This nudge gives the window of ${name} a new winner, which the gradient cannot foresee.`;
  }
}

/** The loss against the nudge, and the gradient's straight line. */
function curve(nudges, chosen) {
  const heights = nudges.flatMap(({ predicted, change }) => [predicted, change].map(Number));
  if (!heights.every(Number.isFinite)) return null;
  const [low, high] = [Math.min(...heights), Math.max(...heights)];
  const x = (amount) => MARGIN + ((amount + 1) / 2) * (WIDTH - 2 * MARGIN);
  const share = (change) => (high > low ? (change - low) / (high - low) : 0.5);
  const y = (change) => HEIGHT - MARGIN - share(change) * (HEIGHT - 2 * MARGIN);
  const line = (key) => `M${nudges.map((each) => `${x(each.amount)} ${y(each[key])}`).join("L")}`;
  const label = "The loss's change against the nudge, and the gradient's prediction";
  return svg(
    "svg",
    { class: "gv-curve", viewBox: `0 0 ${WIDTH} ${HEIGHT + 10}`, role: "img", "aria-label": label },
    svg("path", { class: "gv-axes", d: `M0 ${y(0)}H${WIDTH}M${x(0)} 0V${HEIGHT}` }),
    svg("path", { class: "gv-graph", d: line("change") }),
    svg("path", { class: "gv-bp-tangent", d: line("predicted") }),
    svg("circle", { cx: x(chosen.amount), cy: y(chosen.change), r: 4 }),
    [-1, 0, 1].map((at) => svg("text", { x: x(at), y: HEIGHT + 5 }, signed(at))),
  );
}
