// The Train page's figures: before and after, the two curves, and the layers.

import { fill, html } from "../common/dom.js";
import { themeOf } from "../common/palette.js";
import { HEIGHT, lossChart, psnrChart } from "./charts.js";
import { LayerCards } from "./layers.js";
import { panel, PictureGrid, title } from "./pictures.js";

const SPECIALS = ["NaN", "Infinity", "-Infinity"];
const SCORES =
  "The score is the peak signal-to-noise ratio (PSNR), in decibels (dB). It says how close a " +
  "picture is to the original, and 3 dB more means half the squared error.";
const revived = (_, value) => (SPECIALS.includes(value) ? Number(value) : value);

export default class TrainBoard {
  constructor(parent) {
    this.grid = new PictureGrid(4);
    this.cards = new LayerCards();
    [this.loss, this.psnr] = ["loss", "psnr"].map((name) => panel(name));
    this.heading = html("div");
    const pictures = panel("pictures", this.heading, this.grid.element, html("p", {}, SCORES));
    const inside = title("Inside the network", "Values flow from layer 1 onward, and gradients flow back.");
    const layers = panel("layers", inside, this.cards.element);
    this.root = html("div", { class: "gv-train" }, pictures, this.loss, this.psnr, layers);
    parent.append(this.root);
    new ResizeObserver(() => this.drawCharts()).observe(this.root);
  }

  update({ figures: text }) {
    const figures = (this.figures = JSON.parse(text, revived));
    const theme = (this.root.dataset.theme = themeOf(this.root));
    fill(this.heading, title("Before and after", `This is ${figures.heldOut}. Point at it to magnify.`));
    this.grid.show(figures.pictures);
    this.drawCharts();
    this.cards.show(figures.layers, theme);
  }

  drawCharts() {
    const width = this.loss.clientWidth - 24;
    if (!this.figures || width <= 0) return;
    // The two charts share the height of the pictures beside them.
    const size = { width, height: Math.max(HEIGHT, this.grid.element.clientHeight / 2 - 48) };
    fill(
      this.loss,
      title("Loss", "It says how wrong the network is."),
      lossChart(this.figures, size),
    );
    fill(
      this.psnr,
      title("Score", "Higher is better."),
      psnrChart(this.figures, size),
    );
  }
}
