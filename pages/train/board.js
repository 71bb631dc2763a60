// The Train page's figures: before and after, the two curves, and the layers.

import { fill, html } from "../common/dom.js";
import { themeOf } from "../common/palette.js";
import { lossChart, psnrChart } from "./charts.js";
import { layerCards } from "./layers.js";

const SPECIALS = ["NaN", "Infinity", "-Infinity"];
const revived = (_, value) => (SPECIALS.includes(value) ? Number(value) : value);

const title = (name, note) => html("header", {}, html("b", {}, name), " ", html("span", {}, note));
const panel = (name, ...children) =>
  html("section", { class: `gv-train-panel gv-train-${name}` }, children);

export default class TrainBoard {
  constructor(parent) {
    // The pictures' elements stay, so that they neither flicker nor lose the pointer.
    this.pictures = Array.from({ length: 4 }, () => ({
      caption: html("figcaption"),
      image: html("img", { onpointermove: (event) => this.magnify(event) }),
    }));
    this.grid = html(
      "div",
      { class: "gv-train-grid" },
      this.pictures.map(({ caption, image }) =>
        html("figure", {}, caption, html("div", { class: "gv-train-frame" }, image)),
      ),
    );
    [this.loss, this.psnr, this.layers] = ["loss", "psnr", "layers"].map((name) => panel(name));
    const heading = title("Before and after", "the held-out middle; point at it to magnify");
    const pictures = panel("pictures", heading, this.grid);
    this.root = html("div", { class: "gv-train" }, pictures, this.loss, this.psnr, this.layers);
    parent.append(this.root);
    new ResizeObserver(() => this.drawCharts()).observe(this.root);
  }

  update({ figures: text }) {
    const figures = (this.figures = JSON.parse(text, revived));
    const theme = (this.root.dataset.theme = themeOf(this.root));
    figures.pictures.forEach(([name, note, source], n) => {
      const { caption, image } = this.pictures[n];
      fill(caption, title(name, note));
      Object.assign(image, { alt: `${name}: ${note}`, src: source });
    });
    this.drawCharts();
    fill(
      this.layers,
      title("Inside the network", "values flow to the right, and gradients back to the left"),
      layerCards(figures.layers, theme),
    );
  }

  drawCharts() {
    const width = this.loss.clientWidth - 24;
    if (!this.figures || width <= 0) return;
    fill(
      this.loss,
      title("Loss", "on training patches; lower is better"),
      lossChart(this.figures, width),
    );
    fill(
      this.psnr,
      title("PSNR", "closeness to the original; higher is better"),
      psnrChart(this.figures, width),
    );
  }

  /** Every picture is magnified at the same place. */
  magnify({ target, clientX, clientY }) {
    const { left, top, width, height } = target.parentElement.getBoundingClientRect();
    const place = [(clientX - left) / width, (clientY - top) / height];
    this.grid.style.setProperty("--at", place.map((share) => `${100 * share}%`).join(" "));
  }
}
