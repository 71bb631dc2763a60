// A result against the expected one. The worst cells come with their sums and the cells they read.

import { html } from "../common/dom.js";
import { numberText, withMinusSigns } from "../common/format.js";
import { mosaicIndex } from "../board/mosaic.js";
import { formula, line, remark, title } from "../board/sentences.js";

/** The fewest digits that tell this float32 from its neighbours. */
function exactText(value) {
  const fits = (digits) => Math.fround(Number(value?.toPrecision(digits))) === value;
  return numberText(value, [6, 7, 8].find(fits) ?? 9);
}

export default class ValidateExplainer {
  static id = "validate";
  hatchedMaps = [];

  constructor(board) {
    this.board = board;
  }

  update({ worst, isUndecided }) {
    const { maps } = this.board.data;
    Object.assign(this, { worst, firstMap: Object.keys(maps)[0], judged: maps.yours?.side });
    this.passing = isUndecided ? " may be right" : " is right";
  }

  flagsOn = () => [];

  worstAt({ side, index }) {
    return side === this.judged && this.worst.find(({ place }) => `${place}` === `${index}`);
  }

  regionsOn(side, focus) {
    const region = ([row, column], more) => ({
      rows: [row, row + 1],
      columns: [column, column + 1],
      ...more,
    });
    if (side === focus.side) return [region(focus.index, { isFocus: true })];
    const reads = this.worstAt(focus)?.reads ?? [];
    return reads.filter((read) => read.side === side).map((read) => region(read.place));
  }

  explain(focus) {
    const { blocks, data } = this.board;
    const { map, side, index: place } = focus;
    const head = title(side, mosaicIndex(data.maps[map], data.sizes[side], place));
    const at = (name) => blocks[name].at(place);
    if (side !== this.judged) {
      const hint = !this.judged && remark("Your result will appear here, beside the expected one.");
      return [head, formula(html("b", {}, exactText(at(map)))), hint];
    }
    const [error, tolerance] = [at("error"), at("tolerance")];
    const sum = this.worstAt(focus)?.sum;
    const allowed = tolerance ? `up to ${numberText(tolerance, 2)} is allowed` : "none is allowed";
    return [
      head,
      formula(html("b", {}, exactText(at("yours"))), error > tolerance ? " is wrong" : this.passing),
      line("Expected: ", sum ? withMinusSigns(sum) : exactText(at("expected"))),
      remark(`The error is ${numberText(error, 3)}, and ${allowed}.`),
    ];
  }
}
