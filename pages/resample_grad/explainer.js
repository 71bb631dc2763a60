// Resample and its gradient: who reads whom, with what weight, and why.

import { AxisPanel } from "../board/axis_panel.js";
import { html } from "../common/dom.js";
import { axisName, cellName, counted, numberText } from "../common/format.js";
import { Axis, partnersOf } from "../board/links.js";
import {
  additionLine,
  errorRemark,
  formula,
  line,
  product,
  remark,
  title,
  writtenSum,
} from "../board/sentences.js";
import { countOf, firstIndices } from "../board/spans.js";
import { positions } from "./positions.js";

export default class ResampleExplainer {
  static id = "resample";
  firstMap = "dx";
  hatchedMaps = ["dx", "coverage"];

  constructor(board) {
    this.board = board;
    this.panel = new AxisPanel(board);
    this.decorations = [
      html("div", { class: "gv-arrow gv-forward" }, "→", html("small", {}, "forward")),
      html("div", { class: "gv-arrow gv-backward" }, "←", html("small", {}, "backward")),
      this.panel.elements,
    ];
  }

  update(facts) {
    this.axes = facts.axes.map((axis) => new Axis(axis));
    this.panel.update(this.axes, facts.chosenAxis);
  }

  exported = () => ({ chosenAxis: this.panel.chosen });
  draw = () => this.panel.draw();
  drawFocus = (focus) => this.panel.drawFocus(focus);
  axisName = (axis) => axisName(axis, this.axes.length);
  slicesTogether = (axis) => this.axes[axis].isIdentity;
  reach = (side, axis, span) => this.axes[axis].reach(side, span);
  partnersOf = (cell) => partnersOf(this.axes, cell);
  sourcesOf = (box) => box.map((span, axis) => this.reach("input", axis, span));

  flowFrom(index) {
    const partners = this.partnersOf({ side: "output", index });
    return firstIndices(partners.box).map((target) => ({
      index: target,
      weight: partners.weight(target),
    }));
  }

  flagsOn(map) {
    if (map !== "y" && map !== "dy") return [];
    return [
      { kind: "tie", byAxis: this.axes.map((axis) => axis.ties) },
      { kind: "float32", byAxis: this.axes.map((axis) => axis.float32Outputs) },
    ];
  }

  explain(focus) {
    const partners = this.partnersOf(focus);
    const sums =
      focus.side === "input"
        ? this.explainInput(focus, partners)
        : this.explainOutput(focus, partners);
    const elsewhere = partners.box.slice(0, -2).some(([start, stop]) => stop - start > 1);
    return [
      sums,
      elsewhere && remark("Its terms lie in several slices, and the maps show one."),
      positions(this.axes, focus),
    ];
  }

  explainInput(focus, partners) {
    const { blocks } = this.board;
    const { map, index } = focus;
    const count = countOf(partners.box);
    const readers = count ? `${counted(count, "cell")} of Y read` : "No cell of Y reads";
    if (map === "coverage") {
      const ones = writtenSum(blocks.coverage.at(index), partners, { at: () => 1 });
      return [title("Coverage", index), ones, remark("The total weight that this cell receives.")];
    }
    const value =
      map === "x" ? `${cellName("X", index)} = ${numberText(blocks.x.at(index))}` : "this cell";
    const outcome = count
      ? `so ${count === 1 ? "its gradient comes back" : "their gradients add up"}`
      : "so no gradient reaches it";
    return [
      title("dX", index, "sum of weight × dY"),
      writtenSum(blocks.dx.at(index), partners, blocks.dy),
      errorRemark(focus, blocks),
      remark(`${readers} ${value}, ${outcome}.`),
    ];
  }

  explainOutput({ map, index }, partners) {
    const { blocks } = this.board;
    if (map === "y") {
      return [
        title("Y", index, "sum of weight × X"),
        writtenSum(blocks.y.at(index), partners, blocks.x),
      ];
    }
    const value = blocks.dy.at(index);
    return [
      title("dY", index),
      formula(html("b", {}, numberText(value))),
      remark(
        `It goes back to the ${counted(countOf(partners.box), "cell")} that this output read:`,
      ),
      firstIndices(partners.box).map((target) =>
        line(`${cellName("dX", target)} gets `, product(partners.weightText(target), value)),
      ),
    ];
  }

  explainStep({ source, value, additions }) {
    const partners = this.partnersOf({ side: "output", index: source });
    return [
      title("dY", source, "is handed back"),
      formula(html("b", {}, numberText(value))),
      additions.map((addition) =>
        additionLine(addition, partners.weightText(addition.index), value),
      ),
    ];
  }
}
