// Steps through the cells of dY and shows dX filling up.

import { Block } from "./block.js";
import { button, html } from "../common/dom.js";
import { countOf, nthIndex } from "./spans.js";

const SLOWEST_STEP_MS = 900;
const FASTEST_STEP_MS = 80;
const WHOLE_RUN_MS = 15000;

export class Playback {
  constructor(board) {
    this.board = board;
    this.playButton = button("▶ Play", () => (this.timer ? this.pause() : this.play()), {
      class: "gv-play",
      title: "Hand the cells of dY back one at a time, and watch dX add up",
    });
    this.backButton = button("‹ Back", () => this.jump(this.done - 1));
    this.stepButton = button("Step ›", () => this.jump((this.done ?? 0) + 1));
    const oninput = () => this.jump(Number(this.slider.value));
    this.slider = html("input", {
      type: "range",
      min: 0,
      "aria-label": "Cells of dY handed back",
      oninput,
    });
    this.status = html("span", { class: "gv-quiet gv-progress" });
    const controls = [this.playButton, this.backButton, this.stepButton, this.slider, this.status];
    this.element = html("div", { class: "gv-group" }, controls);
  }

  /** Back to the device's result. */
  reset() {
    const { explainer, blocks, view } = this.board;
    this.pause();
    this.sources = explainer.sourcesOf(view.shown.input);
    this.total = countOf(this.sources);
    this.isPossible =
      !blocks.dx.isThinned && !blocks.dy.isThinned && blocks.dy.covers(this.sources);
    this.done = this.sums = this.current = null;
    this.drawControls();
  }

  play() {
    const pace = Math.min(SLOWEST_STEP_MS, Math.max(FASTEST_STEP_MS, WHOLE_RUN_MS / this.total));
    const stride = Math.ceil((this.total * pace) / WHOLE_RUN_MS - 1e-9);
    const advance = () => {
      if (!this.element.isConnected) return this.pause();
      this.goTo(
        this.done === this.total ? Infinity : Math.min(this.total, (this.done ?? 0) + stride),
      );
    };
    this.timer = setInterval(advance, pace);
    advance();
  }

  pause() {
    this.timer = clearInterval(this.timer);
    this.playButton.textContent = "▶ Play";
  }

  jump(count) {
    this.pause();
    this.goTo(count);
  }

  goTo(count) {
    if (count > this.total) this.reset();
    else this.accumulate(Math.max(0, count));
    this.drawControls();
    this.board.playbackChanged();
  }

  accumulate(count) {
    const { explainer, blocks } = this.board;
    if (this.done === null || count <= this.done) {
      this.sums = new Block(blocks.dx.box, new Float64Array(blocks.dx.values.length));
      this.touched = new Uint8Array(blocks.dx.values.length);
      this.done = 0;
      this.current = null;
    }
    for (; this.done < count; this.done++) {
      const source = nthIndex(this.sources, this.done);
      const value = blocks.dy.at(source);
      const additions = explainer.flowFrom(source).map(({ index, weight }) => {
        const offset = this.sums.offsetOf(index);
        if (offset < 0) return { index, weight };
        const before = this.sums.values[offset];
        this.touched[offset] = 1;
        return { index, weight, before, after: (this.sums.values[offset] += weight * value) };
      });
      this.current = { source, value, additions };
    }
  }

  drawControls() {
    const canPlay = this.isPossible && this.total > 0;
    this.playButton.textContent = this.timer ? "❚❚ Pause" : "▶ Play";
    this.playButton.disabled = this.stepButton.disabled = this.slider.disabled = !canPlay;
    this.backButton.disabled = !this.done;
    this.slider.max = this.total + 1;
    this.slider.value = this.done ?? this.total + 1;
    const idle = this.isPossible ? "at the end" : "Zoom in to play.";
    this.status.textContent = this.done === null ? idle : `${this.done} of ${this.total}`;
  }
}
