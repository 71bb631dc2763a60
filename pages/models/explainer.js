// A node's values and their gradient, cell by cell.

import { fill, html } from "../common/dom.js";
import { counted, numberText } from "../common/format.js";
import { mosaicIndex } from "../board/mosaic.js";
import { formula, remark, title } from "../board/sentences.js";

function summaryText({ least, greatest, length, zeros, nans, infinities }, cells) {
  const [low, high, norm] = [least, greatest, length].map((each) => numberText(each, 4));
  const parts = [
    nans + infinities < cells && `All cells lie between ${low} and ${high}.`,
    length > 0 && `Taken as one vector, they have the length ${norm}.`,
    zeros > 0 && `${zeros.toLocaleString("en")} of ${counted(cells, "cell")} hold 0.`,
    nans > 0 && `There is NaN in ${counted(nans, "cell")}.`,
    infinities > 0 && `There is an infinity in ${counted(infinities, "cell")}.`,
  ];
  return parts.filter(Boolean).join(" ");
}

export default class NodeExplainer {
  static id = "node";
  hatchedMaps = [];
  firstMap = "value";

  constructor(board) {
    this.board = board;
  }

  update(facts) {
    this.facts = facts;
  }

  flagsOn = () => [];

  regionsOn(_side, { index: [row, column] }) {
    return [{ rows: [row, row + 1], columns: [column, column + 1], isFocus: true }];
  }

  /** Where the maps show means, the board explains them by itself, without the summaries. */
  drawFocus(focus) {
    if (this.board.blocks.value.isThinned) fill(this.board.inspector, this.explain(focus));
  }

  explain({ side, index: place }) {
    const { blocks, data, isStandalone } = this.board;
    const { type, summaries } = this.facts;
    const cells = data.sizes[side][0] * data.sizes[side][1];
    const { isThinned } = blocks.value;
    const about = (kind, heading) => [
      html("h5", {}, heading),
      !isThinned && formula(html("b", {}, numberText(blocks[kind].at(place)))),
      remark(summaryText(summaries[kind], cells)),
    ];
    return [
      isThinned
        ? remark(
            `There are too many cells to show one by one, so the maps show means. `,
            !isStandalone && `Click, or drag a box, to zoom in on single ${type} cells.`,
          )
        : title("Cell ", mosaicIndex(data.maps.value, data.sizes[side], place), type),
      about("value", "Value"),
      blocks.gradient
        ? about("gradient", "Gradient: how fast the output changes with this cell")
        : remark("No gradient is computed for this tensor."),
    ];
  }
}
