// ReLU's gradient: each cell is a gate that X opens or closes.

import { fill, html, svg } from "../common/dom.js";
import { axisName, cellName, counted, numberText } from "../common/format.js";
import { errorRemark, formula, line, remark, title } from "../board/sentences.js";
import { clamp } from "../board/spans.js";

const MOST_UNITS_NAMED = 12;
const CURVE = { width: 240, zeroX: 120, zeroY: 78, reach: 100, rise: 64 };

export default class ReluExplainer {
  static id = "relu";
  firstMap = "dx";
  hatchedMaps = ["dx"];

  constructor(board) {
    this.board = board;
    this.summary = html("div", { class: "gv-summary" });
    this.decorations = [
      html("div", { class: "gv-arrow gv-forward" }, "→", html("small", {}, "above 0?")),
      html("div", { class: "gv-arrow gv-backward" }, "←", html("small", {}, "gate")),
      this.summary,
    ];
  }

  update({ gates }) {
    this.gates = gates;
    this.dead = new Set(gates.dead_units);
    const dead =
      gates.dead_units.slice(0, MOST_UNITS_NAMED).join(", ") +
      (this.dead.size > MOST_UNITS_NAMED ? ", …" : "");
    const sentences = [
      `${gates.open_cells.toLocaleString("en")} of ${counted(gates.cells, "gate")} ${gates.open_cells === 1 ? "is" : "are"} open.`,
      gates.zero_cells > 0 && `X is exactly 0 in ${counted(gates.zero_cells, "cell")}, where the gate is closed.`,
      gates.nan_cells > 0 && `X is NaN in ${counted(gates.nan_cells, "cell")}, where the gate is closed.`,
      this.dead.size > 0 &&
        `A unit is one index of axis 1, and it is dead if none of its gates is open: it learns nothing from this batch. Dead here: ${dead} (${this.dead.size} of ${counted(gates.units, "unit")}).`,
    ];
    fill(this.summary, sentences.filter(Boolean).join(" "));
  }

  axisName = (axis) => (this.board.view.rank === 4 ? axisName(axis, 4) : `axis ${axis}`);
  slicesTogether = () => true;
  sourcesOf = (box) => box;
  isOpen = (index) => this.board.blocks.coverage.at(index) === 1;
  flowFrom = (index) => (this.isOpen(index) ? [{ index, weight: 1 }] : []);
  flagsOn = (map) =>
    map === "coverage" || map === "x" ? [{ kind: "dead", byAxis: [null, this.dead] }] : [];
  explainStep = ({ source }) => this.explain({ index: source });

  explain(focus) {
    const { index } = focus;
    const { blocks } = this.board;
    const [x, dy, dx] = [blocks.x, blocks.dy, blocks.dx].map((block) => block.at(index));
    const isOpen = this.isOpen(index);
    const why = `X = ${numberText(x)} is ${isOpen ? "" : "not "}above 0`;
    return [
      title("dX", index, isOpen ? "the gate is open" : "the gate is closed"),
      formula(html("b", {}, numberText(dx)), isOpen ? " = dY" : "", `, since ${why}`),
      errorRemark(focus, blocks),
      remark(reason(x, dy, isOpen)),
      index.length > 1 &&
        this.dead.has(index[1]) &&
        line(html("em", {}, `Unit ${index[1]} is dead in this batch.`)),
      this.curve(x, cellName("X", index)),
    ];
  }

  curve(x, name) {
    const { width, zeroX, zeroY, reach, rise } = CURVE;
    const [least, greatest] = this.board.data.maps.x.range;
    const share = clamp(x / (Math.max(greatest, -least) || 1), -1, 1);
    return svg(
      "svg",
      {
        class: "gv-curve",
        viewBox: `0 0 ${width} 100`,
        role: "img",
        "aria-label": `${name} on ReLU's curve`,
      },
      svg("path", { class: "gv-axes", d: `M10 ${zeroY}H${width - 10}M${zeroX} 6V${zeroY + 4}` }),
      svg("path", {
        class: "gv-graph",
        d: `M${zeroX - reach} ${zeroY}H${zeroX}l${reach} ${-rise}`,
      }),
      svg("text", { x: zeroX - reach / 2, y: zeroY - 14 }, "slope 0"),
      svg("text", { x: zeroX + reach / 2 - 16, y: zeroY - rise / 2 - 16 }, "slope 1"),
      svg("text", { x: zeroX, y: zeroY + 13 }, "X = 0"),
      !Number.isNaN(share) &&
        svg("circle", { cx: zeroX + share * reach, cy: zeroY - Math.max(share, 0) * rise, r: 5 }),
    );
  }
}

function reason(x, dy, isOpen) {
  if (isOpen) return "The slope is 1 there, so dY passes unchanged.";
  const select = Number.isFinite(dy)
    ? ""
    : ` The result is 0, not 0 × ${numberText(dy)} = NaN: the kernel selects and never multiplies.`;
  if (Number.isNaN(x))
    return `PyTorch would pass dY here, but DirectML blocks it.${select}`;
  if (x === 0)
    return `At exactly 0 the curve has a corner, and DirectML blocks the gradient.${select}`;
  return `The slope is 0 there, so a small change to X changes nothing, and dY = ${numberText(dy)} is blocked.${select}`;
}
