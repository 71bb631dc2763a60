// Look-ups in the per-axis links that the engine worked out. Nothing here computes a coordinate.

import { weightText } from "../common/format.js";
import { otherSide } from "./view.js";

function firstAtLeast(sorted, value) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

export class Axis {
  constructor(facts) {
    Object.assign(this, facts);
    this.ties = new Set(facts.ties);
    this.clamped = new Set(facts.clamped);
    this.float32Outputs = new Set(Object.keys(facts.float32Picks).map(Number));
    this.inputsOf = Array.from({ length: facts.outputSize }, () => []);
    this.outputsOf = Array.from({ length: facts.inputSize }, () => []);
    this.weights = new Map();
    facts.links.output.forEach((output, n) => {
      const input = facts.links.input[n];
      this.inputsOf[output].push(input);
      this.outputsOf[input].push(output);
      this.weights.set(output * facts.inputSize + input, facts.links.weight[n]);
    });
    this.firstInputs = this.inputsOf.map((inputs) => inputs[0]);
    this.lastInputs = this.inputsOf.map((inputs) => inputs.at(-1));
  }

  weight(output, input) {
    return this.weights.get(output * this.inputSize + input) ?? 0;
  }

  weightText(output, input) {
    return weightText(this.weight(output, input), this.denominator);
  }

  /** The cells on the other side that a span is linked to. An empty span lies where they would. */
  reach(side, [start, stop]) {
    if (side === "output") return [this.firstInputs[start], this.lastInputs[stop - 1] + 1];
    return [firstAtLeast(this.lastInputs, start), firstAtLeast(this.firstInputs, stop)];
  }
}

/** The box of cells that one cell is linked to. A weight is the product of the axes' weights. */
export function partnersOf(axes, { side, index }) {
  const denominator = axes.reduce((product, axis) => product * axis.denominator, 1);
  const weight = (partner) => {
    const [outputs, inputs] = side === "output" ? [index, partner] : [partner, index];
    return axes.reduce((product, axis, n) => product * axis.weight(outputs[n], inputs[n]), 1);
  };
  return {
    side: otherSide(side),
    box: axes.map((axis, n) => axis.reach(side, [index[n], index[n] + 1])),
    weight,
    weightText: (partner) => weightText(weight(partner), denominator),
  };
}
