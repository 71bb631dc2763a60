// The Performance page's two figures, redrawn when the data, the theme or the width changes.

import { fill, html } from "../common/dom.js";
import { themeOf } from "../common/palette.js";
import { otherWorks, rooflineFigure, timeFigure } from "./charts.js";
import { Dots } from "./dots.js";
import { loadPlotly } from "../common/plotly.js";

const CONFIG = { displayModeBar: false, showTips: false };
const LEADS = {
  time: "A lower line is faster. Each step on an axis is ten times the one before.",
  roofline:
    "The line, or roof, is this device's measured limit. Data that fits in a cache can go " +
    "above it. One GFLOP/s is a billion operations a second.",
};

export default class Figures {
  constructor(parent) {
    [this.time, this.roofline] = ["time", "roofline"].map((name) =>
      html("div", { class: "gv-perf-plot", "data-figure": name }),
    );
    [this.keys, this.signs] = [0, 1].map(() => html("div", { class: "gv-perf-keys" }));
    this.dots = [];
    const panel = (title, lead, plot, keys) => {
      const dots = new Dots(plot, title);
      this.dots.push(dots);
      const caption = html("figcaption", {}, html("b", {}, title), lead);
      return html("figure", {}, caption, plot, keys, dots.reading);
    };
    this.element = html(
      "div",
      { class: "gv-perf" },
      panel("Time against size", LEADS.time, this.time, this.keys),
      panel("Roofline", LEADS.roofline, this.roofline, this.signs),
    );
    parent.append(this.element);
    // The stylesheet gives `color` a transition, which makes a change of theme observable.
    this.element.addEventListener("transitionend", () => this.draw());
    const resizes = new ResizeObserver(() => {
      if (this.element.isConnected) return this.draw();
      resizes.disconnect();
      if (this.data) [this.time, this.roofline].forEach((plot) => Plotly.purge(plot));
    });
    resizes.observe(this.time);
  }

  async update(data) {
    await loadPlotly();
    this.data = data;
    this.draw();
  }

  draw() {
    if (!this.data || !this.time.clientWidth) return;
    this.element.dataset.theme = themeOf(this.element);
    const style = getComputedStyle(this.element);
    const look = {
      colour: (name) => style.getPropertyValue(`--${name}`).trim(),
      font: { family: style.fontFamily, size: 12, color: style.color },
      width: this.time.clientWidth,
      height: this.time.clientHeight,
    };
    const [traces, layout] = timeFigure(this.data, look);
    Plotly.react(this.time, traces, layout, CONFIG);
    Plotly.react(this.roofline, ...rooflineFigure(this.data, look), CONFIG);
    this.dots.forEach((dots) => dots.show());
    // Plotly's own legend would read a device's name as markup, and cut a long one short.
    const key = ({ line }, n) => {
      const stroke = `border-top: 2.5px ${line.dash === "solid" ? "solid" : "dashed"} ${line.color}`;
      return html("span", {}, html("i", { style: stroke }), this.data.lines[n].name);
    };
    fill(this.keys, traces.map(key));
    const signed = (kind, sign, text) =>
      html("span", {}, html("b", { class: `gv-perf-${kind}` }, sign), text);
    fill(
      this.signs,
      signed("own", "●", `${this.data.work}, from small to large`),
      otherWorks(this.data).map(({ sign, name }) => signed("other", sign, name)),
    );
  }
}
