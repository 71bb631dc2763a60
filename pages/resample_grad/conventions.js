// Two conventions side by side: one cell's sum under each, and the cells that its terms come from.

import { axisName, cellName, counted, numberText } from "../common/format.js";
import { Axis, partnersOf } from "../board/links.js";
import { formula, remark, title, writtenSum } from "../board/sentences.js";
import { html } from "../common/dom.js";
import { countOf } from "../board/spans.js";
import { positions } from "./positions.js";

const MAPS_OF_B = ["b", "source_b"];

export default class ConventionsExplainer {
  static id = "conventions";
  firstMap = "difference";
  hatchedMaps = [];

  constructor(board) {
    this.board = board;
  }

  update({ name, source, axes }) {
    Object.assign(this, { name, source });
    this.conventions = axes.map((each) => each.map((axis) => new Axis(axis)));
  }

  axisName = (axis) => axisName(axis, this.board.view.rank);
  slicesTogether = (axis) => this.conventions[0][axis].isIdentity;
  flagsOn = () => [];
  partnersOf = (cell, map) => partnersOf(this.conventions[Number(MAPS_OF_B.includes(map))], cell);

  /** Far enough for both conventions. */
  reach = (side, axis, span) => {
    const [a, b] = this.conventions.map((axes) => axes[axis].reach(side, span));
    return [Math.min(a[0], b[0]), Math.max(a[1], b[1])];
  };

  explain(focus) {
    const { blocks, data } = this.board;
    const isResult = focus.side === data.maps.a.side;
    const under = (label, map, axes) => {
      const partners = partnersOf(axes, focus);
      const reached = `It reaches ${counted(countOf(partners.box), "cell")} of ${this.name}.`;
      return html(
        "div",
        {},
        title(isResult ? this.name : this.source, focus.index, `under ${label}`),
        isResult ? writtenSum(blocks[map].at(focus.index), partners, blocks.source) : remark(reached),
        positions(axes, focus),
      );
    };
    const [heading, map] = isResult
      ? ["A − B", "difference"]
      : [cellName(this.source, focus.index), "source"];
    return [
      under("A", "a", this.conventions[0]),
      under("B", "b", this.conventions[1]),
      html(
        "div",
        {},
        html("h4", {}, heading),
        formula(html("b", {}, numberText(blocks[map].at(focus.index)))),
      ),
    ];
  }
}
