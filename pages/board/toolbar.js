// The slice picker, the zoom buttons, and the switch for the map of errors.

import { button, fill, html } from "../common/dom.js";
import { clamp, only } from "./spans.js";

const LEAST_CELLS_FOR_ZOOM = 8;

export class Toolbar {
  constructor(board) {
    this.board = board;
    this.element = html("div", { class: "gv-group" });
    this.errors = button("Rounding errors", () => board.toggleErrors(), {
      class: "gv-on-screen",
      title: "How far each cell is from the reference",
      hidden: true,
    });
  }

  draw() {
    const { view, explainer, data, showsErrors } = this.board;
    this.errors.hidden = !Object.values(data.maps).some((map) => map.onRequest);
    this.errors.ariaPressed = String(Boolean(showsErrors));
    // Built again only for other axes, so that a field keeps its focus while it is typed in.
    const sides = (axis) => (explainer.slicesTogether(axis) ? ["input"] : ["input", "output"]);
    const pickers = Object.values(view.sizes)[0]
      .slice(0, -2)
      .flatMap((_, axis) =>
        sides(axis)
          .filter((side) => view.sizes[side][axis] > 1)
          .map((side) => ({ side, axis, isShared: sides(axis).length === 1 })),
      );
    const layout = JSON.stringify([pickers, view.sizes]);
    if (layout !== this.layout) this.build(pickers);
    this.layout = layout;
    for (const { input, side, axis } of this.pickers) input.value = view.shown[side][axis][0];
    this.zoomOut.disabled = this.zoomReset.disabled = !view.isZoomed;
  }

  build(pickers) {
    const { board } = this;
    const zoom = (sizeFor) => () => {
      board.view.zoom(board.pinned.side, board.pinned.index, sizeFor);
      board.viewChanged();
    };
    const zoomIn = button(
      "+",
      zoom((cells) => Math.max(2, Math.ceil(cells / 2))),
      { "aria-label": "Zoom in" },
    );
    this.zoomOut = button(
      "−",
      zoom((cells) => cells * 2),
      { "aria-label": "Zoom out" },
    );
    this.zoomReset = button(
      "Fit",
      zoom(() => 2 ** 30),
      { title: "Show the whole slice" },
    );
    this.pickers = pickers.map((picker) => this.picker(picker));
    const isLarge = Object.values(board.view.sizes).some(
      (each) => Math.max(...each.slice(-2)) > LEAST_CELLS_FOR_ZOOM,
    );
    fill(
      this.element,
      this.pickers.length > 0 && html("span", { class: "gv-quiet" }, "Slice"),
      this.pickers.map(({ label }) => label),
      isLarge && [
        html("span", { class: "gv-quiet" }, "Zoom"),
        zoomIn,
        this.zoomOut,
        this.zoomReset,
      ],
    );
  }

  picker({ side, axis, isShared }) {
    const { board } = this;
    const last = board.view.sizes[side][axis] - 1;
    const name =
      board.explainer.axisName(axis) + (isShared ? "" : side === "input" ? " of X" : " of Y");
    const oninput = () => {
      if (input.value === "") return;
      board.view.set(side, axis, only(clamp(Math.round(Number(input.value)), 0, last)));
      board.viewChanged();
    };
    const input = html("input", {
      type: "number",
      min: 0,
      max: last,
      "aria-label": `Slice ${name}`,
      oninput,
    });
    return { side, axis, input, label: html("label", { title: `0 to ${last}` }, name, input) };
  }
}
