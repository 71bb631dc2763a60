// Two conventions side by side: one cell's sum under each.

import { axisName, numberText } from "../common/format.js";
import { Axis, partnersOf } from "../board/links.js";
import { formula, title, writtenSum } from "../board/sentences.js";
import { html } from "../common/dom.js";

export default class ConventionsExplainer {
  static id = "conventions";
  firstMap = "difference";
  hatchedMaps = [];

  constructor(board) {
    this.board = board;
  }

  update({ name, axes }) {
    this.name = name;
    this.conventions = axes.map((each) => each.map((axis) => new Axis(axis)));
  }

  axisName = (axis) => axisName(axis, this.board.view.rank);
  slicesTogether = (axis) => this.conventions[0][axis].isIdentity;
  reach = (side, axis, span) => this.conventions[0][axis].reach(side, span);
  flagsOn = () => [];

  explain(focus) {
    const { blocks } = this.board;
    const sum = (label, block, axes) =>
      html(
        "div",
        {},
        title(this.name, focus.index, `under ${label}`),
        writtenSum(block.at(focus.index), partnersOf(axes, focus), blocks.source),
      );
    return [
      sum("A", blocks.a, this.conventions[0]),
      sum("B", blocks.b, this.conventions[1]),
      html(
        "div",
        {},
        html("h4", {}, "A − B"),
        formula(html("b", {}, numberText(blocks.difference.at(focus.index)))),
      ),
    ];
  }
}
