// The button for one step of gradient descent, and the losses so far.

import { button, fill, html, svg } from "../common/dom.js";
import { counted, numberText } from "../common/format.js";
import { numberIn } from "./cells.js";
import { NumberField } from "./field.js";

const [WIDTH, HEIGHT] = [120, 26];
const MOST_WRITTEN = 4;
const MOST_NAMED = 4;

export class DescentBar {
  /** `act` sends an action to the server. */
  constructor(act) {
    this.rate = new NumberField("Learning rate", (text) => act({ kind: "rate", text }));
    this.story = html("p", { "aria-live": "polite" });
    this.element = html(
      "div",
      { class: "gv-bp-descent" },
      button("Take a step of gradient descent", () => act({ kind: "descend" }), { class: "gv-on-screen" }),
      html("label", {}, "Learning rate", this.rate.element),
      this.story,
    );
  }

  draw({ rate, learned, losses: sent }, lossName) {
    this.rate.show(rate);
    const losses = sent.map(numberIn);
    const names = learned.length > MOST_NAMED ? counted(learned.length, "input") : learned.join(", ");
    if (losses.length < 2)
      return fill(this.story, html("span", { class: "gv-quiet" }, `A step moves ${names} against the gradient, to lower the loss.`));
    const texts = losses.slice(-MOST_WRITTEN).map((loss) => numberText(loss, 4));
    const [before, now] = losses.slice(-2);
    const outcome = now < before ? "It fell." : now === before ? "It did not change." : "It did not fall, because the step was too long. Try a smaller learning rate.";
    fill(
      this.story,
      curve(losses),
      html("span", {}, `${lossName}: `, losses.length > MOST_WRITTEN && "… → ", texts.slice(0, -1).map((text) => `${text} → `), html("b", {}, texts.at(-1)), `. ${outcome}`),
    );
  }
}

function curve(losses) {
  if (!losses.every(Number.isFinite)) return null;
  const [low, high] = [Math.min(0, ...losses), Math.max(...losses)];
  const points = losses.map((loss, n) => [
    4 + (n * (WIDTH - 8)) / (losses.length - 1),
    HEIGHT - 4 - ((loss - low) * (HEIGHT - 8)) / (high - low || 1),
  ]);
  const [cx, cy] = points.at(-1);
  return svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "The loss after each step" },
    svg("path", { d: `M${points.join("L")}` }),
    svg("circle", { cx, cy, r: 3 }),
  );
}
