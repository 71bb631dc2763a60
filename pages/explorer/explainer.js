// Any operator. The server traces the pinned cell; hovering reads values and the traced slopes.
// A standalone copy carries the traces of its cells, and follows the pointer with them.

import { html } from "../common/dom.js";
import { cellName, counted, numberText } from "../common/format.js";
import { mosaicIndex } from "../board/mosaic.js";
import { added, errorRemark, formula, remark, term, title } from "../board/sentences.js";

const MOST_ROWS = 60;
const same = (a, b) => String(a) === String(b);
const keyOf = (side, place) => `${side} ${place}`;
const slopeText = ({ slopes }) => slopes.join(" | ");
const badgeText = ({ slopes, isWhole }) => {
  if (slopes.length === 1) return slopes[0];
  return isWhole || slopes.includes("jump") ? "jump" : "corner";
};
const isFlat = ({ slopes }) => slopes.every((slope) => slope === "0");
const groupOf = (link) => link.side + (isFlat(link) ? ", read with no effect" : "");

function sumLine(value, sum) {
  const terms = sum ? sum.split(" + ").map((each) => term(each)) : [];
  return formula(html("b", {}, value), terms.length > 0 && [" ", added(terms)]);
}

export default class OperatorExplainer {
  static id = "operator";
  hatchedMaps = [];
  sendsPin = true;

  constructor(board) {
    this.board = board;
  }

  update({ outputs, trace, traces }) {
    const known = new Map([trace, ...(traces ?? [])].map((t) => [keyOf(t.side, t.place), t]));
    Object.assign(this, { outputs, known, firstMap: outputs[0] });
    if (!this.tracesArrived) return;
    // An edit may have cut short the run that was asked.
    if (!traces) return this.board.requestSave();
    this.tracesArrived();
    this.tracesArrived = null;
  }

  /** Waits until the server has traced every cell, which then stands in the board's facts. */
  exported() {
    if (this.board.data.facts.traces) return;
    this.board.requestSave();
    return new Promise((resolve) => (this.tracesArrived = resolve));
  }

  flagsOn = () => [];
  traceOf = ({ side, index }) => this.known.get(keyOf(side, index));

  /** The pinned cell's partners stay lit while the pointer reads other cells. */
  regionsOn(side, focus) {
    const traced = this.board.isStandalone ? focus : this.board.pinned;
    const region = ([row, column], more) => ({
      rows: [row, row + 1],
      columns: [column, column + 1],
      ...more,
    });
    const links = this.traceOf(traced)?.links ?? [];
    return [
      ...links
        .filter((link) => link.side === side)
        .map((link) =>
          region(link.place, {
            dim: true,
            isFaint: isFlat(link),
            labelAt: () => badgeText(link),
          }),
        ),
      ...[traced, focus]
        .filter((cell) => cell.side === side)
        .map((cell) => region(cell.index, { isFocus: true })),
    ];
  }

  explain(focus) {
    const { blocks, data, pinned, isStandalone } = this.board;
    const { side, index: place } = focus;
    const index = mosaicIndex(data.maps[side], data.sizes[side], place);
    const isPinned = side === pinned.side && same(place, pinned.index);
    const trace = (isPinned || isStandalone) && this.traceOf(focus);
    const value = trace ? trace.value : numberText(blocks[side].at(place));
    const own = [title(side, index), sumLine(value, trace?.sum)];
    const gradient = `gradient:${side}`;
    const back = data.maps[gradient] && [
      title(data.maps[gradient].title, index, trace?.gradientSum && "sum of sensitivity × gradient"),
      sumLine(numberText(blocks[gradient].at(place)), trace?.gradientSum),
      trace?.gradientSum === "" &&
        blocks[gradient].at(place) !== 0 &&
        remark("The operator's gradient rule gives this. It is no plain sum of the cells below."),
    ];
    const head = [back, own, errorRemark(focus, blocks)];
    if (trace) return [head, this.partners(trace)];
    if (isStandalone)
      return [
        head,
        remark("There were too many cells to trace them all, and this one was left out."),
      ];
    if (isPinned) return [head, remark("Tracing…")];
    const links = this.traceOf(pinned)?.links;
    const link = links?.find((each) => each.side === side && same(each.place, place));
    const aim = this.outputs.includes(side) ? "which cells made it" : "where it goes";
    return [
      head,
      link && remark(`Sensitivity on its link to the selected cell: ${slopeText(link)}.`),
      remark(`Click to see ${aim}.`),
    ];
  }

  partners({ side, links, limit, count, isRanked }) {
    if (!links)
      return remark(
        `Cells are traced in operators of up to ${counted(limit, "cell")}. Try smaller sizes.`,
      );
    const isOutput = this.outputs.includes(side);
    if (count === null) return remark("This cell has too many terms to trace. Try smaller sizes.");
    if (!count)
      return remark(isOutput ? "It reads no input cell." : "No output cell depends on it.");
    const cells = counted(count, "cell");
    const how = this.board.isStandalone ? "Point at" : "Click";
    const lit =
      count > links.length
        ? ` Only the ${isRanked ? `${links.length} strongest` : `first ${links.length}`} are lit.`
        : "";
    const shown = [...links.filter((link) => !isFlat(link)), ...links.filter(isFlat)].slice(
      0,
      MOST_ROWS,
    );
    const row = (link, n) => [
      (n === 0 || groupOf(link) !== groupOf(shown[n - 1])) &&
        html("tr", {}, html("th", { colspan: 3 }, groupOf(link))),
      html(
        "tr",
        { class: isFlat(link) && "gv-quiet" },
        [cellName("", link.index), link.value, slopeText(link)].map((text) => html("td", {}, text)),
      ),
    ];
    return [
      remark(
        isOutput ? `It is made from ${cells}.${lit}` : `It reaches ${cells}.${lit}`,
        isOutput &&
          html("span", { class: "gv-on-screen" }, ` ${how} any other cell to trace that.`),
      ),
      remark("Sensitivity is how fast the output changes with that input."),
      shown.some((link) => link.isWhole) &&
        remark("A whole number has no gradient. Its entries are for a step down and a step up."),
      shown.some((link) => !link.isWhole && link.slopes.length > 1) &&
        remark("Two entries are the slopes on the two sides of a corner or a jump."),
      html(
        "table",
        { class: "gv-partner-table" },
        html(
          "tr",
          { class: "gv-quiet" },
          ["cell", "value", "sensitivity"].map((text) => html("td", {}, text)),
        ),
        shown.map(row),
      ),
      count > shown.length && remark(`and ${counted(count - shown.length, "more cell")}`),
    ];
  }
}
