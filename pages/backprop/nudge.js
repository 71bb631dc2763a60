// The selected cell is moved: what its gradient predicts, against what the loss really does.

import { fill, html, svg } from "../common/dom.js";
import { numberText } from "../common/format.js";
import { remark } from "../board/sentences.js";
import { numberIn } from "./cells.js";

const [WIDTH, HEIGHT, MARGIN] = [260, 76, 6];
const text = (value, digits = 5) => numberText(numberIn(value), digits);
const signed = (value) => (value > 0 ? "+" : "") + text(value);

export class NudgePanel {
  constructor(onChoice) {
    this.title = html("h4");
    this.body = html("div");
    // It is never rebuilt, so that it keeps the focus and a drag in progress.
    this.slider = html("input", {
      type: "range",
      class: "gv-on-screen",
      "aria-label": "Size of the nudge",
      oninput: () => this.show(),
      onchange: () => onChoice(this.study.nudges[this.slider.value].amount),
    });
    const head = html("header", {}, this.title, this.slider);
    this.element = html("div", { class: "gv-inspector gv-bp-nudge" }, head, this.body);
  }

  /** `study` is a sentence if there is nothing to nudge. */
  draw(cell, study, cells, chosen) {
    Object.assign(this, { cell, study, cells });
    const { nudges } = study;
    this.slider.hidden = !nudges;
    if (!nudges) {
      fill(this.title, "Nudge");
      return fill(this.body, remark(study));
    }
    this.slider.max = nudges.length - 1;
    if (chosen !== this.amount)
      this.slider.value = nudges.findIndex(({ amount }) => amount === chosen);
    this.amount = chosen;
    this.show();
  }

  show() {
    const { cell } = this;
    const { nudges, difference } = this.study;
    const nudge = nudges[this.slider.value];
    const gradient = this.cells.gradient(cell);
    const isCorner = difference.verdict === "corner";
    const measured = isCorner
      ? `${text(difference.left, 4)} or ${text(difference.right, 4)}`
      : text(Number(numberIn(difference.central).toFixed(9)));
    const row = (label, ...values) =>
      html(
        "tr",
        {},
        html(label ? "th" : "td", {}, label),
        values.map((value) => html("td", {}, value)),
      );
    const changes = `predicted change ${signed(nudge.predicted)}, measured ${signed(nudge.change)}`;
    this.slider.setAttribute("aria-valuetext", `${signed(nudge.amount)}: ${changes}`);
    fill(this.title, `Nudge ${this.cells.name(cell)} by ${signed(nudge.amount)}`);
    fill(
      this.body,
      html(
        "table",
        {},
        row("", `change of ${this.cells.loss.name}`, "slope, for a tiny nudge"),
        row(html("i", {}, "Predicted"), signed(nudge.predicted), text(gradient)),
        row("Measured", signed(nudge.change), measured),
      ),
      html("p", { "data-verdict": difference.verdict }, this.verdict()),
      ["agrees", "rounding"].includes(difference.verdict) && remark(this.gap(nudge)),
      curve(nudges, nudge),
    );
  }

  verdict() {
    const { verdict, left, right, switch: edge } = this.study.difference;
    if (verdict === "corner") {
      const name = edge && this.cells.name(edge.cell);
      const cause = {
        kink: `${name} sits on the kink of ${edge?.function}, where two slopes meet and the backward pass must pick one.`,
        tie: `There is a tie for ${name}, and the backward pass must pick a winner.`,
        jump: `${name} is just about to jump.`,
      }[edge?.corner];
      const slopes = `${text(left, 4)} going down and ${text(right, 4)} going up`;
      return [html("b", {}, "This is a corner, not an error. "), cause, ` The slope is ${slopes}.`];
    }
    return {
      agrees: "✓ A tiny nudge agrees with the gradient.",
      cut: "The two slopes differ on purpose: detach lets a change through, but no gradient.",
      rounding: "The two slopes differ only by rounding. In float64 the same backward pass agrees.",
      "not finite": "NaN or infinity is involved, so there is no slope to measure.",
      differs: "✗ A tiny nudge disagrees with the gradient, and no kink or tie explains it.",
    }[verdict];
  }

  gap({ predicted, change, switch: edge }) {
    if (text(predicted, 3) === text(change, 3)) return "For this nudge the prediction holds.";
    if (!edge) return "The loss is curved, so the prediction fits a smaller nudge better.";
    const name = this.cells.name(edge.cell);
    const event = {
      kink: `takes ${name} over the kink of ${edge.function}`,
      tie: `gives ${name} a new winner`,
      jump: `makes ${name} jump`,
      cut: `moves the detached ${name}`,
    }[edge.corner];
    return `This nudge ${event}, which the gradient cannot foresee.`;
  }
}

/** The loss against the nudge, and the gradient's straight line. */
function curve(nudges, chosen) {
  const heights = nudges.flatMap(({ predicted, change }) => [predicted, change].map(numberIn));
  if (!heights.every(Number.isFinite)) return null;
  const [low, high] = [Math.min(...heights), Math.max(...heights)];
  const x = (amount) => MARGIN + ((amount + 1) / 2) * (WIDTH - 2 * MARGIN);
  const share = (change) => (high > low ? (change - low) / (high - low) : 0.5);
  const y = (change) => HEIGHT - MARGIN - share(change) * (HEIGHT - 2 * MARGIN);
  const line = (key) => `M${nudges.map((each) => `${x(each.amount)} ${y(each[key])}`).join("L")}`;
  const label = "The loss's change against the nudge, and the gradient's prediction";
  const graph = svg(
    "svg",
    { class: "gv-curve", viewBox: `0 0 ${WIDTH} ${HEIGHT + 10}`, role: "img", "aria-label": label },
    svg("path", { class: "gv-axes", d: `M0 ${y(0)}H${WIDTH}M${x(0)} 0V${HEIGHT}` }),
    svg("path", { class: "gv-graph", d: line("change") }),
    svg("path", { class: "gv-bp-tangent", d: line("predicted") }),
    svg("circle", { cx: x(chosen.amount), cy: y(chosen.change), r: 4 }),
    [-1, 0, 1].map((at) => svg("text", { x: x(at), y: HEIGHT + 5 }, signed(at))),
  );
  return [graph, remark("The solid line is measured, and the dashed one predicted.")];
}
