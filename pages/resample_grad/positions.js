// The arithmetic behind a cell's links, on each axis that does something.

import { html } from "../common/dom.js";
import { axisName, counted, inBrackets, withMinusSigns } from "../common/format.js";
import { line, remark } from "../board/sentences.js";

const MOST_LINES_PER_AXIS = 4;
const RULES = { nearest: "nearest is", floor: "rounds down to", ceil: "rounds up to" };

export function positions(axes, { side, index }) {
  const blocks = axes.map((axis, n) => {
    if (axis.isIdentity) return null;
    const outputs = side === "output" ? [index[n]] : axis.outputsOf[index[n]];
    const more = outputs.length - MOST_LINES_PER_AXIS;
    return [
      html("p", { class: "gv-axis" }, `Along ${axes.length > 5 ? "" : "the "}${axisName(n, axes.length)}`),
      outputs.length === 0 && line(`No output reads cell ${index[n]}.`),
      outputs
        .slice(0, MOST_LINES_PER_AXIS)
        .map((output) => positionLine(axis, output, side === "input" ? index[n] : null)),
      more > 0 && line(`and ${counted(more, "more output")}`),
    ];
  });
  return (
    blocks.some(Boolean) && [
      html("h5", {}, "Output o reads X at position (o − b) / s − a"),
      remark("s is the scale, and a and b are the offsets."),
      blocks,
    ]
  );
}

function positionLine(axis, output, onlyInput) {
  const minus = (text) => (text.startsWith("-") ? `+ ${text.slice(1)}` : `− ${text}`);
  const position = withMinusSigns(axis.positionTexts[output]);
  const arithmetic = `(${output} ${minus(axis.outputOffset)}) / ${inBrackets(axis.scale)} ${minus(axis.inputOffset)} = ${position}`;
  const inputs = axis.inputsOf[output].filter((input) => onlyInput === null || input === onlyInput);
  const picked =
    axis.pick === "linear"
      ? inputs.map((input) => `${axis.weightText(output, input)} of cell ${input}`).join(", ")
      : `${RULES[axis.pick]} ${inputs[0]}`;
  const notes = [
    axis.clamped.has(output) && "held at the edge",
    axis.ties.has(output) && (axis.pick === "nearest" ? "a tie, so up" : "exactly on a border"),
    axis.float32Outputs.has(output) && `float32 would pick ${axis.float32Picks[output]}`,
  ].filter(Boolean);
  return line(
    html("span", {}, arithmetic),
    " ",
    html("span", {}, `→ ${picked}`),
    notes.length > 0 && [" ", html("em", {}, notes.join("; "))],
  );
}
