// Lets the keyboard walk over a chart's dots, and writes out the one that is selected.

import { clamp } from "../board/spans.js";
import { html } from "../common/dom.js";
import { ARROWS } from "../common/keys.js";

const HINT = "Point at a dot, or use the arrow keys, to read its numbers.";

export class Dots {
  constructor(plot, title) {
    Object.assign(this, { plot, line: 0, dot: 0 });
    Object.assign(plot, { tabIndex: 0, role: "application" });
    plot.ariaLabel = `${title}. Left and right go along a line, and up and down to another.`;
    this.reading = html("p", { class: "gv-perf-reading gv-on-screen", "aria-live": "polite" }, HINT);
    plot.addEventListener("focus", () => this.show());
    plot.addEventListener("blur", () => this.hide());
    plot.addEventListener("keydown", (event) => {
      if (!ARROWS[event.key]) return;
      event.preventDefault();
      this.show(...ARROWS[event.key]);
    });
  }

  show(down = 0, right = 0) {
    const { plot } = this;
    const lines = plot.data?.filter((trace) => trace.hoverinfo === "text" && trace.x.length);
    if (!lines?.length || !plot.matches(":focus-visible")) return;
    this.line = clamp(this.line + down, 0, lines.length - 1);
    const trace = lines[this.line];
    this.dot = clamp(this.dot + right, 0, trace.x.length - 1);
    Plotly.Fx.hover(plot, [{ curveNumber: plot.data.indexOf(trace), pointNumber: this.dot }]);
    this.reading.textContent = [trace.meta, trace.customdata[this.dot]].filter(Boolean).join(": ");
  }

  hide() {
    if (this.plot.data) Plotly.Fx.unhover(this.plot);
    this.reading.textContent = HINT;
  }
}
