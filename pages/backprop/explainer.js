// A circuit, stepped through in the browser. The server is told of each move, for the link, and it
// answers with the paths and nudges of the selected cell.

import { button, fill, html } from "../common/dom.js";
import { themeOf } from "../common/palette.js";
import { remark } from "../board/sentences.js";
import { Cells, isScalar, keyOf, numberIn } from "./cells.js";
import { CircuitDiagram, equation } from "./circuit.js";
import { depthChart } from "./depths.js";
import { DescentBar } from "./descent.js";
import { NumberField } from "./field.js";
import { partsOf, shareScales, showStage } from "./maps.js";
import { NudgePanel } from "./nudge.js";
import { pathList } from "./paths.js";
import { chainRule, forwardSum, heading, slopeText } from "./sums.js";

const COLOURS = {
  own: "A colour scale for each map",
  shared: "One colour scale for all maps",
  traced: "Colour the selected cell's paths",
};
const ABOUT_NUDGES = "A nudge tests a gradient: it moves one cell a little, and measures how the loss changes.";
const WAITING = "Working it out…";
const newId = () => `${Date.now()}:${Math.random()}`;

export default class BackpropExplainer {
  static id = "backprop";
  hatchedMaps = [];
  flagsOn = () => [];
  actions = [];

  constructor(board) {
    this.board = board;
    const part = (name) => html("div", { class: `gv-bp-${name}` });
    for (const name of ["stepper", "graph", "maps", "parts", "paths", "depths", "main", "side"])
      this[name] = part(name);
    this.buttons = [
      button("Start", () => this.stepTo(0), { title: "Show only the inputs" }),
      button("‹ Back", () => this.stepTo(this.step - 1)),
      button("Step ›", () => this.stepTo(this.step + 1), { class: "gv-play" }),
      button("End", () => this.stepTo(this.facts.steps.length - 1), { title: "Show everything" }),
    ];
    this.caption = html("p", { "aria-live": "polite" });
    fill(this.stepper, html("span", { class: "gv-group gv-on-screen" }, this.buttons), this.caption);
    this.diagram = new CircuitDiagram(this.graph, this);
    this.colours = html(
      "select",
      { "aria-label": "Colours", onchange: () => this.go({ colours: this.colours.value }) },
      Object.entries(COLOURS).map(([value, text]) => html("option", { value }, text)),
    );
    this.descent = new DescentBar((action) => this.act(action));
    this.graph.append(this.descent.element);
    this.field = new NumberField("Value", (text) => this.typeOver(this.edited, text));
    this.editLabel = html("span");
    this.edit = html("label", { class: "gv-bp-edit gv-on-screen" }, this.editLabel, this.field.element);
    this.nudge = new NudgePanel((nudge) => this.go({ nudge }));
    this.mapsTitle = html("h4");
    this.mapsHead = html("header", {}, this.mapsTitle, this.colours);
    fill(this.main, this.graph, this.mapsHead, this.maps, this.parts, this.paths, this.depths);
    this.decorations = [this.stepper, this.main, this.side];
  }

  update(facts) {
    const { board } = this;
    // Values have any names that a visitor likes, "constructor" among them.
    Object.setPrototypeOf(board.heatmaps, null);
    this.facts = facts;
    this.actions = this.actions.filter(({ id }) => !facts.done?.includes(id));
    // While a later wish is on its way, this answer must not undo it.
    const isStale = this.serial && facts.serial !== this.serial;
    const shape = JSON.stringify(facts.nodes.map(({ name, sizes, stage }) => [name, sizes, stage]));
    if (!isStale || shape !== this.shape) this.place = facts.place;
    this.shape = shape;
    this.firstMap = this.place.map;
    if (facts.isAlone) this.wholeArrived?.();
    this.arrange();
  }

  /** A copy has no server to ask, so it first gets the sums and nudges of as many cells as fit. */
  async exported() {
    if (!this.facts.isAlone) {
      this.board.requestSave();
      await new Promise((resolve) => (this.wholeArrived = resolve));
    }
    return { place: this.place };
  }

  get canEdit() {
    return !this.board.isStandalone && Boolean(this.facts.descent);
  }

  get cell() {
    return [this.board.data.maps[this.place.map].side, this.place.number];
  }

  get step() {
    const { layer, backward } = this.place;
    return this.facts.steps.findIndex((step) => step.layer === layer && step.backward === backward);
  }

  get showsShares() {
    const isTraced = keyOf(this.facts.traced) === keyOf(this.cell);
    return this.place.colours === "traced" && isTraced && Boolean(this.study);
  }

  /** The selected cell's paths and nudges, unless they would give its gradient away. */
  get study() {
    const isReached = this.cells.hasGradient(this.cells.nodes.get(this.cell[0]));
    return isReached ? this.facts.studies[keyOf(this.cell)] : null;
  }

  shareOf = (name) => numberIn(new Map(Object.entries(this.study.trace.shares)).get(name));

  /** Decides which maps the board has. It draws them next. */
  arrange() {
    const { board, place } = this;
    const cells = (this.cells = new Cells(board, this.facts.nodes, place));
    this.pin();
    const isBlackboard = this.facts.nodes.every(isScalar);
    // The board makes its own parts after its explainer.
    if (!this.side.firstChild) {
      this.mapsHead.append(board.toolbar.element);
      fill(this.side, board.inspector, this.edit, this.nudge.element);
    }
    // Where there are networks to compare, the chart is the point.
    this.depths.style.order = this.facts.depths?.series.length > 1 && !isBlackboard ? -1 : 0;
    shareScales(cells, place.colours === "shared");
    const selected = cells.nodes.get(this.cell[0]);
    const stage = cells.stages[place.opened || place.layer || selected.completedBy];
    this.maps.hidden = !showStage(this.maps, cells, stage, selected.name);
    this.mapsHead.hidden = isBlackboard;
    fill(this.mapsTitle, !this.maps.hidden && `The cells of ${equation(stage)}`);
  }

  pin() {
    this.board.pinned = this.pinned = this.cells.focusOn(this.cell, this.place.map);
  }

  go(changes) {
    this.place = { ...this.place, ...changes };
    this.board.hovered = null;
    this.arrange();
    this.board.view.reveal(this.cell[0], this.cells.placeOf(this.cell));
    this.board.draw();
    this.tell();
  }

  tell() {
    if (this.board.isStandalone) return;
    this.serial = newId();
    this.board.requestView({ ...this.place, serial: this.serial, actions: this.actions });
  }

  act(action) {
    this.actions = [...this.actions, { ...action, id: newId() }];
    this.tell();
  }

  typeOver([name, number], text) {
    this.act({ kind: "type", name, number, text });
  }

  stepTo(step) {
    if (!this.facts.steps[step]) return;
    const { layer, backward, map, number } = this.facts.steps[step];
    this.go({ layer, backward, map, number, opened: 0 });
  }

  /** `of` is "value", "gradient" or nothing. A click on what is hidden takes the steps to it. */
  open([name, number], of) {
    const node = this.cells.nodes.get(name);
    const isGradient = node.gradient && (of ? of === "gradient" : this.cells.hasGradient(node));
    const stage = isGradient || !node.stage ? node.completedBy : node.stage;
    const isReached = isGradient ? this.cells.hasGradient(node) : this.cells.hasValue(node);
    const step = isReached ? {} : { layer: stage, backward: Boolean(isGradient) };
    this.go({ ...step, map: isGradient ? node.gradient : name, number, opened: stage });
  }

  draw() {
    const { board, cells, cell, place, facts, study } = this;
    const [node, current] = [cells.nodes.get(cell[0]), cells.stages[place.layer]];
    this.pin();
    this.drawButtons();
    fill(this.caption, this.captionFor(current));
    this.colours.value = place.colours;
    fill(this.diagram.hint, this.hint());
    board.theme = themeOf(board.element);
    this.diagram.show(cells, current, node.name);
    this.descent.element.hidden = !this.canEdit;
    if (this.canEdit) this.descent.draw(facts.descent, cells.loss.name);
    this.edit.hidden = !this.canEdit || node.stage > 0 || isScalar(node);
    if (!this.field.isEdited) this.edited = cell;
    fill(this.editLabel, `Set ${cells.name(this.edited)} to`);
    this.field.show(cells.value(cell));
    fill(this.parts, partsOf(node, cells));
    fill(this.paths, study && pathList(cell, study, cells));
    fill(this.depths, facts.depths && depthChart(facts.depths, cells));
    this.nudge.draw(cell, study ?? this.whyNoStudy(node), cells, place.nudge);
  }

  /** A button that is switched off hands the keyboard's focus to one that is on. */
  drawButtons() {
    const focused = this.buttons.find((each) => each.matches(":focus"));
    const [isStart, isEnd] = [0, this.facts.steps.length - 1].map((step) => step === this.step);
    this.buttons.forEach((each, n) => (each.disabled = n < 2 ? isStart : isEnd));
    if (focused?.disabled) this.buttons[isStart ? 2 : 1].focus({ preventScroll: true });
  }

  hint() {
    if (this.showsShares)
      return `The right-hand map in each box shows how much of ${this.cells.gradientName(this.cell)} comes through each cell.`;
    const key = ["Each box shows a value and ", html("b", { class: "gv-bp-back" }, "its gradient"), ". "];
    return [key, this.facts.hint];
  }

  whyNoStudy(node) {
    if (!node.gradient || node === this.cells.loss) return `${ABOUT_NUDGES} Select an earlier box to try it.`;
    if (!this.cells.hasGradient(node)) return `${ABOUT_NUDGES} You can try it once the backward pass has reached this cell.`;
    return this.board.isStandalone ? "This copy has no nudges for this cell. The playground has them." : WAITING;
  }

  captionFor(node) {
    if (!node) return [html("b", {}, "The inputs"), "Press Step to work out each value in turn."];
    const { backward } = this.place;
    const title = html("b", {}, `${backward ? "Backward" : "Forward"} through ${equation(node)}`);
    if (backward) return [title, node.passed.map((text) => html("span", {}, text))];
    return [title, node === this.cells.loss ? "The forward pass has reached the loss, its last value. Press Step to go backward." : node.meaning];
  }

  drawFocus(focus) {
    const { board, cells } = this;
    this.diagram.mark(focus);
    this.parts.querySelectorAll(".gv-bp-tile").forEach((each) => each.mark(focus));
    if (board.pinned === this.pinned) return;
    const { map, side } = (this.pinned = board.pinned);
    const isOwn = map === cells.nodes.get(side).gradient;
    this.go({ map: isOwn ? map : side, number: cells.at(board.pinned)[1] });
  }

  /** The cells that the focus read, or for a gradient those that read it, with their slopes. */
  regionsOn(side, focus, map) {
    const { cells } = this;
    const account = this.facts.accounts[keyOf(cells.at(focus))];
    const region = ([row, column], more) => ({ rows: [row, row + 1], columns: [column, column + 1], ...more });
    const isGradient = focus.map === cells.nodes.get(focus.side).gradient;
    const neighbours = (isGradient ? account?.shares.map(({ readers }) => readers) : account?.sources) ?? [];
    const lit = neighbours
      .filter(({ tensor }) => tensor === side)
      .flatMap(({ numbers, slopes }) =>
        numbers.map((number, n) =>
          region(cells.placeOf([side, number]), {
            isFaint: slopes[n] === 0,
            labelAt: isGradient && map === cells.nodes.get(side).gradient && (() => slopeText(slopes[n])),
          }),
        ),
      );
    return [...lit, ...(focus.side === side ? [region(focus.index, { isFocus: true })] : [])];
  }

  explain(focus) {
    const { board, cells } = this;
    const [cell, node] = [cells.at(focus), cells.nodes.get(focus.side)];
    const account = this.facts.accounts[keyOf(cell)];
    if (focus.map !== node.name && focus.map !== node.gradient)
      return [heading(cell, focus.map, cells), remark("This is the probability that softmax gives to this class.")];
    if (!account) {
      const aim = keyOf(cell) === keyOf(this.cell) ? WAITING : "Select this cell to see its sums.";
      return [heading(cell, focus.map, cells), !board.isStandalone && remark(aim)];
    }
    const toggle = () => {
      this.expanded = this.expanded === keyOf(cell) ? null : keyOf(cell);
      board.drawFocus();
      board.inspector.focus({ preventScroll: true }); // the button has been replaced
    };
    const more = { isOpen: this.expanded === keyOf(cell), toggle };
    const parts = [forwardSum, chainRule].map((write) => html("section", {}, write(cell, account, cells, more)));
    const isArriving = !cells.hasGradient(node) && node.uses.some(({ stage }) => cells.hasPassed(stage));
    return focus.map === node.gradient || isArriving ? parts.reverse() : parts;
  }
}
