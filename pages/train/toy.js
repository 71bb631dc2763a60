// The points, the side of the boundary that each part of the plane is on, and the loss.

import { fill, html, svg } from "../common/dom.js";
import { Scale, themeOf } from "../common/palette.js";
import { paintCells } from "../diagram/raster.js";
import { lossChart } from "./charts.js";
import { panel, title } from "./pictures.js";

// The plane takes only the pale half of the scale, so that the points stand out.
const PALE = 0.4;
const [RADIUS, CHART_HEIGHT] = [0.022, 300];

/** The classes differ in shape as well as in colour. */
function mark([x, y], kind) {
  const style = { class: `gv-toy-class-${kind}` };
  if (kind) return svg("circle", { ...style, cx: x, cy: -y, r: RADIUS });
  const [corner, side] = [0.9 * RADIUS, 1.8 * RADIUS];
  return svg("rect", { ...style, x: x - corner, y: -y - corner, width: side, height: side });
}

export default class ToyBoard {
  constructor(parent) {
    this.canvas = html("canvas");
    const label = "The points of both classes, over the class that the network predicts at each place";
    this.points = svg("svg", { viewBox: "-1 -1 2 2", role: "img", "aria-label": label });
    const about =
      "Squares and dots are the two classes. The colour behind them is the class that the network " +
      "would give a point there. The line where the colours meet is its decision boundary.";
    const plane = html("div", { class: "gv-toy-plane" }, this.canvas, this.points);
    const heading = title("Decision boundary", "Both axes run from −1 to 1.");
    this.loss = panel("loss");
    const parts = [panel("boundary", heading, plane, html("small", {}, about)), this.loss];
    this.root = html("div", { class: "gv-train gv-toy" }, parts);
    parent.append(this.root);
    new ResizeObserver(() => this.drawChart()).observe(this.root);
  }

  update(figures) {
    this.figures = figures;
    const { plane, places, classes } = figures;
    const scale = new Scale("value", [-1, 1], (this.root.dataset.theme = themeOf(this.root)));
    const cells = plane.flat();
    paintCells(this.canvas, plane.length, plane.length, (at) => scale.colourOf(PALE * cells[at]));
    fill(this.points, places.map((place, n) => mark(place, classes[n])));
    this.drawChart();
  }

  drawChart() {
    const width = this.loss.clientWidth - 24;
    if (!this.figures || width <= 0) return;
    const chart = lossChart(this.figures, { width, height: CHART_HEIGHT });
    fill(this.loss, title("Loss", "It says how wrong the network is. Lower is better."), chart);
  }
}
