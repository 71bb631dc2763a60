// One axis on its own: the two grids with their links, and the weight matrix beside its transpose.

import { button, fill, html, svg } from "../common/dom.js";
import { counted, fittedText } from "../common/format.js";
import { Heatmap } from "./heatmap.js";
import { Scale } from "../common/palette.js";
import { clamp, holds, length, only, steps } from "./spans.js";

const MOST_CELLS = 24;
const ROWS = { input: 16, output: 104 };
const CELL_HEIGHT = 24;
const LABEL_WIDTH = 70;
const WIDEST_GRID_PER_CELL = 110;

export class AxisPanel {
  constructor(board) {
    this.board = board;
    this.choices = html("div", { class: "gv-group" });
    this.remark = html("p", { class: "gv-remark" });
    this.diagram = svg("svg", {
      class: "gv-diagram",
      role: "img",
      "aria-label": "The links between X and Y along one axis",
      onpointerleave: () => board.hover(null),
    });
    const header = html("header", {}, html("h3", {}, "One axis at a time"), this.choices);
    // A row of W is an output's sum, and a row of its transpose is a gradient's sum.
    const matrix = (name, side) =>
      new Heatmap(name, {
        hover: (row) => board.hover(this.cellAt(side, row)),
        leave: () => board.hover(null),
        pick: (row) => board.pin(this.cellAt(side, row)),
      });
    this.matrices = { output: matrix("weights", "output"), input: matrix("transpose", "input") };
    const links = html("section", { class: "gv-links" }, header, this.remark, this.diagram);
    this.elements = [links, this.matrices.output.element, this.matrices.input.element];
  }

  update(axes, chosen) {
    const resampled = axes.findLastIndex((axis) => !axis.isIdentity);
    const keep = axes.length === this.axes?.length && !axes[this.chosen].isIdentity;
    this.axes = axes;
    if (!keep) this.chosen = chosen ?? (resampled < 0 ? axes.length - 1 : resampled);
  }

  get axis() {
    return this.axes[this.chosen];
  }

  /** The pinned cell, moved along this axis. On the other axes it keeps to linked cells. */
  cellAt(side, at) {
    const { pinned, data } = this.board;
    const index = pinned.index.map((own, n) => {
      const linked = pinned.side === side ? own : this.axes[n].reach(pinned.side, only(own))[0];
      return n === this.chosen ? at : Math.min(linked, data.sizes[side][n] - 1);
    });
    return { map: side === "input" ? "dx" : "y", side, index };
  }

  /** A long axis is shown in pages. They follow the pinned cell, so they hold still under the pointer. */
  windowAround({ side, index }) {
    const { axis } = this;
    const { inputSize, outputSize } = axis;
    if (Math.max(inputSize, outputSize) <= MOST_CELLS)
      return { input: [0, inputSize], output: [0, outputSize] };
    const at = index[this.chosen];
    const output =
      side === "output" ? at : Math.min(axis.reach("input", only(at))[0], outputSize - 1);
    for (let count = MOST_CELLS / 2; ; count--) {
      const start = output - (output % count);
      const outputs = [start, Math.min(outputSize, start + count)];
      const inputs = axis.reach("output", outputs);
      if (length(inputs) <= MOST_CELLS || count === 1) return { input: inputs, output: outputs };
    }
  }

  draw() {
    const choose = (n) => () => {
      this.chosen = n;
      this.draw();
      this.drawFocus(this.board.focus);
    };
    const choice = (axis, n) =>
      button(
        `${this.board.explainer.axisName(n)}: ${axis.inputSize} → ${axis.outputSize}`,
        choose(n),
        {
          "aria-pressed": String(n === this.chosen),
        },
      );
    const hadFocus = this.choices.contains(document.activeElement);
    fill(this.choices, this.axes.map(choice));
    if (hadFocus) this.choices.children[this.chosen].focus();
    this.window = this.windowAround(this.board.pinned);
    const { input, output } = this.window;
    const isPart = length(input) < this.axis.inputSize || length(output) < this.axis.outputSize;
    this.remark.textContent =
      "A dot is the position that an output reads. Values flow down the lines, and gradients flow back up. " +
      (isPart
        ? `These are the ${counted(length(output), "output")} near the selected cell.`
        : "A cell's weight is the product of its weights along each axis.");
    this.drawDiagram();
    this.drawMatrices();
  }

  drawDiagram() {
    const { axis, board, window } = this;
    const most = Math.max(length(window.input), length(window.output));
    const width = Math.min(
      this.diagram.clientWidth - LABEL_WIDTH - 12,
      most * WIDEST_GRID_PER_CELL,
    );
    const pitch = (side) => width / length(window[side]);
    const centre = (side, at) => LABEL_WIDTH + (at - window[side][0] + 0.5) * pitch(side);
    const top = ROWS.input + CELL_HEIGHT;
    const cells = (side) =>
      steps(window[side]).map((at) => {
        const isUnread = side === "input" && !axis.outputsOf[at].length;
        const on = {
          onpointerenter: () => board.hover(this.cellAt(side, at)),
          onclick: () => board.pin(this.cellAt(side, at)),
        };
        const box = {
          x: centre(side, at) - pitch(side) / 2 + 1,
          y: ROWS[side],
          width: pitch(side) - 2,
          height: CELL_HEIGHT,
          rx: 3,
        };
        return svg(
          "g",
          { class: `gv-cell${isUnread ? " gv-unread" : ""}`, [`data-${side}`]: at, ...on },
          svg("rect", box),
          svg("text", { x: centre(side, at), y: ROWS[side] + CELL_HEIGHT / 2 }, String(at)),
        );
      });
    const links = steps(window.output).map((output) => {
      const dot = clamp(
        centre("input", axis.positions[output]),
        LABEL_WIDTH - 6,
        LABEL_WIDTH + width + 6,
      );
      const lines = axis.inputsOf[output].map((input) => {
        const [x1, x2] = [centre("input", input), centre("output", output)];
        const thickness = 0.75 + 2.25 * axis.weight(output, input);
        return svg(
          "g",
          { class: "gv-link", "data-input": input, "data-output": output },
          svg("line", { x1, y1: top, x2, y2: ROWS.output, "stroke-width": thickness }),
          svg(
            "text",
            { x: (x1 + 2 * x2) / 3, y: (top + 2 * ROWS.output) / 3 - 8 },
            axis.weightText(output, input),
          ),
        );
      });
      return [
        lines,
        svg("circle", {
          class: "gv-dot",
          "data-output": output,
          cx: dot,
          cy: ROWS.input - 7,
          r: 3.5,
        }),
      ];
    });
    const label = (side, text) =>
      svg("text", { class: "gv-row", x: 0, y: ROWS[side] + CELL_HEIGHT / 2 }, text);
    fill(
      this.diagram,
      label("input", "X, dX"),
      label("output", "Y, dY"),
      links,
      cells("input"),
      cells("output"),
    );
  }

  drawMatrices() {
    const { axis, window } = this;
    const scale = new Scale("value", [0, 1], this.board.theme);
    const draw = (side, title, subtitle, columns, pair) => {
      const valueAt = (row, column) => axis.weight(...pair(row, column));
      const textAt = (row, column, room) => {
        const fraction = axis.weightText(...pair(row, column));
        return fraction === "0"
          ? ""
          : fraction.length <= room
            ? fraction
            : fittedText(valueAt(row, column), room);
      };
      const spans = { rows: [...window[side], 1], columns: [...columns, 1] };
      this.matrices[side].draw({ title, subtitle, ...spans, scale, valueAt, textAt });
    };
    draw("output", "W", "the weights: Y = W X", window.input, (row, column) => [row, column]);
    draw("input", "Wᵀ", "W transposed: dX = Wᵀ dY", window.output, (row, column) => [
      column,
      row,
    ]);
  }

  drawFocus({ side, index }) {
    if (JSON.stringify(this.windowAround(this.board.pinned)) !== JSON.stringify(this.window))
      this.draw();
    const at = index[this.chosen];
    const linked = this.axis.reach(side, only(at));
    const other = side === "input" ? "output" : "input";
    for (const node of this.diagram.querySelectorAll("[data-input], [data-output]")) {
      const own = node.dataset[side];
      node.classList.toggle(
        "gv-lit",
        own === undefined ? holds(linked, Number(node.dataset[other])) : Number(own) === at,
      );
    }
    this.matrices[side].highlight({ rows: only(at), columns: this.window[other], isFocus: true });
    this.matrices[other].highlight({ rows: this.window[other], columns: only(at) });
  }
}
