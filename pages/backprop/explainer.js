// A chain of layers. The server owns the step and the selected cell; this asks it for others.

import { button, fill, html } from "../common/dom.js";
import { remark } from "../board/sentences.js";
import { Cells } from "./cells.js";
import { chainStrip, pathList } from "./chain.js";
import { NudgePanel } from "./nudge.js";
import { chainRule, forwardSum, heading, slopeText } from "./sums.js";

const same = (a, b) => a.map === b.map && String(a.index) === String(b.index);

export default class BackpropExplainer {
  static id = "backprop";
  hatchedMaps = [];

  constructor(board) {
    this.board = board;
    this.cells = new Cells(board);
    this.back = button("‹ Back", () => this.stepBy(-1));
    this.next = button("Step ›", () => this.stepBy(1), { class: "gv-play" });
    this.caption = html("p");
    this.strip = html("div", { class: "gv-bp-chain" });
    this.paths = html("div", { class: "gv-bp-paths" });
    this.nudge = new NudgePanel(this.cells, (nudge) => this.ask({ nudge }));
    this.arrows = ["→", "←"].map((arrow, n) =>
      html("div", { class: `gv-arrow gv-${n ? "backward" : "forward"}` }, arrow),
    );
    this.stepper = html("div", { class: "gv-bp-stepper" }, this.back, this.next, this.caption);
    this.decorations = [this.strip, this.stepper, this.arrows, this.nudge.element, this.paths];
  }

  update(facts) {
    const { board } = this;
    this.facts = facts;
    const { place, slots, cell } = facts;
    this.traced = { map: place.map, side: cell.side, index: cell.place };
    // While a later wish is on its way, this answer must not undo it.
    if (!this.serial || facts.serial === this.serial) {
      this.wish = place;
      board.pinned = this.asked = this.traced;
    }
    for (const name of Object.keys(board.heatmaps)) {
      if (board.data.maps[name]?.title) continue;
      board.heatmaps[name].dispose();
      delete board.heatmaps[name];
    }
    board.syncHeatmaps();
    if (!this.stepper.contains(board.toolbar.element)) this.stepper.append(board.toolbar.element);
    for (const [slot, name] of Object.entries(slots))
      board.heatmaps[name].element.dataset.slot = slot;
    Object.assign(board.grid.dataset, {
      pass: place.backward ? "backward" : "forward",
      middle: slots.b ? "weights" : slots.w ? "one" : "none",
    });
  }

  ask(changes) {
    this.wish = { ...this.wish, ...changes };
    this.serial = `${Date.now()}:${Math.random()}`;
    this.board.requestView({ ...this.wish, serial: this.serial });
  }

  /** Steps count from 0: every layer forward, then every layer backward. */
  stepOf({ layer, backward }) {
    return backward ? 2 * this.facts.layers.length - layer : layer - 1;
  }

  stepBy(count) {
    const layers = this.facts.layers.length;
    const step = this.stepOf(this.wish) + count;
    if (step < 0 || step >= 2 * layers) return;
    const backward = step >= layers;
    this.ask({ backward, layer: backward ? 2 * layers - step : step + 1, map: "" });
  }

  flagsOn = () => [];

  draw() {
    const { place, layers } = this.facts;
    const [step, layer] = [this.stepOf(place), layers[place.layer - 1]];
    this.back.disabled = step === 0;
    this.next.disabled = step === 2 * layers.length - 1;
    const name = place.layer < layers.length ? `${place.layer} · ${layer.title}` : "the loss";
    fill(
      this.caption,
      html("b", {}, `${place.backward ? "Backward" : "Forward"} through ${name}`),
      html("span", {}, place.backward ? layer.backward : layer.forward),
    );
    fill(
      this.strip,
      chainStrip(this.facts, this.cells, (changes) => this.ask(changes)),
    );
    fill(this.paths, pathList(this.facts, this.cells));
    this.nudge.draw(this.facts);
  }

  drawFocus() {
    const { pinned } = this.board;
    if (same(pinned, this.asked)) return;
    this.asked = pinned;
    this.ask({ map: pinned.map, number: this.cells.numberAt(pinned.side, pinned.index) });
  }

  /** The selected cell's neighbours stay lit while the pointer reads other cells. */
  regionsOn(side, focus) {
    const { pinned } = this.board;
    const { sources, readers = [] } = this.facts;
    const region = ([row, column], more) => ({
      rows: [row, row + 1],
      columns: [column, column + 1],
      ...more,
    });
    const neighbours = same(pinned, this.traced) ? [...sources, ...readers] : [];
    // A weight is itself the slope that the activations' badges show.
    const isActivation = side.startsWith("x");
    const isLabelled = isActivation && pinned.side !== "loss";
    return [
      ...neighbours
        .filter((each) => each.side === side)
        .map(({ place, slope }) =>
          region(place, {
            isFaint: isActivation && slope === 0,
            labelAt: isLabelled && (() => slopeText(slope)),
          }),
        ),
      ...[pinned, focus]
        .filter((cell) => cell.side === side)
        .map((cell) => region(cell.index, { isFocus: true })),
    ];
  }

  explain(focus) {
    const { facts, cells } = this;
    if (focus.side !== this.traced.side || String(focus.index) !== String(this.traced.index)) {
      const cell = { side: focus.side, place: focus.index };
      const aim = same(focus, this.board.pinned) ? "Tracing…" : "Click to trace it and nudge it.";
      return [heading(focus.map, cell, cells), remark(aim)];
    }
    const parts = [forwardSum(facts, cells), chainRule(facts, cells)].filter(Boolean);
    if (focus.map !== focus.side) parts.reverse();
    return parts.map((part) => html("section", {}, part));
  }
}
