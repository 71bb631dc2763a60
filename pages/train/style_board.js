// The figures of style transfer: the picture beside its gradient, and the terms of the loss.

import { fill, html } from "../common/dom.js";
import { themeOf } from "../common/palette.js";
import { logChart, sizeText } from "./charts.js";
import { panel, PictureGrid, title } from "./pictures.js";

const TERMS = {
  style:
    "How far the picture's textures are from the style's. Small filters slide over both, and a " +
    "table (the Gram matrix) records which filters respond together, but not where.",
  content: "How far a blurred copy of the picture is from the content, in the style's colours.",
  colour: "How far each pixel is from the nearest of the style's colours.",
  smoothness: "How much fine grain the picture has.",
};
const GRADIENT =
  "The gradient says, for each pixel and colour, how the loss would change if that number rose. " +
  "Grey is 0. A step goes the other way: where the gradient is bright the picture gets darker, " +
  "and where it is red the picture loses red. The gradient comes back from the loss through " +
  "ReLUs, fixed filters and resizing.";

export default class StyleBoard {
  constructor(parent) {
    this.grid = new PictureGrid(2);
    [this.loss, this.terms] = ["loss", "terms"].map((name) => panel(name));
    const pictures = panel(
      "painting",
      title("The picture and its gradient", "Point at either to magnify both."),
      this.grid.element,
      html("p", {}, GRADIENT),
    );
    this.root = html("div", { class: "gv-train gv-train-even" }, pictures, this.loss, this.terms);
    parent.append(this.root);
    new ResizeObserver(() => this.drawChart()).observe(this.root);
  }

  update({ figures }) {
    this.figures = figures;
    this.root.dataset.theme = themeOf(this.root);
    this.grid.show(figures.pictures);
    this.drawChart();
    const rows = Object.entries(figures.terms).map(([name, points]) => [
      html("b", { class: `gv-train-${name}` }, name),
      html("b", {}, points.length ? sizeText(points.at(-1)[1]) : "–"),
      html("span", {}, TERMS[name]),
    ]);
    const heading = title("What the loss measures", "The loss is the sum of these four terms.");
    fill(this.terms, heading, html("div", {}, rows));
  }

  drawChart() {
    const width = this.loss.clientWidth - 24;
    if (!this.figures || width <= 0) return;
    const { steps, terms } = this.figures;
    const lines = Object.entries(terms).map(([name, points]) => [name, name, points]);
    const name = "Each term of the loss at each step, on a logarithmic scale";
    fill(
      this.loss,
      title("Loss", "The picture gains style, and loses some content."),
      logChart({ name, width, steps, lines: lines.reverse() }),
    );
  }
}
