// Pictures side by side. Pointing at one magnifies them all at that place.

import { fill, html } from "../common/dom.js";
import { ARROWS } from "../common/keys.js";
import { clamp } from "../board/spans.js";

const KEYS = "The pictures, magnified. The arrow keys move the magnified place.";
const STRIDE = 0.1;

export const title = (name, note) =>
  html("header", {}, html("b", {}, name), " ", html("span", {}, note));
export const panel = (name, ...children) =>
  html("section", { class: `gv-train-panel gv-train-${name}` }, children);

export class PictureGrid {
  constructor(count) {
    // The elements stay, so that they neither flicker nor lose the pointer.
    this.pictures = Array.from({ length: count }, () => ({
      caption: html("figcaption"),
      image: html("img", { onpointermove: (event) => this.point(event) }),
    }));
    this.place = [0.5, 0.5];
    const onkeydown = (event) => {
      if (!ARROWS[event.key]) return;
      event.preventDefault();
      const [down, right] = ARROWS[event.key];
      this.magnify([right, down].map((step, axis) => clamp(this.place[axis] + STRIDE * step, 0, 1)));
    };
    this.element = html(
      "div",
      { class: "gv-train-grid", role: "group", "aria-label": KEYS, tabindex: 0, onkeydown },
      this.pictures.map(({ caption, image }) =>
        html("figure", {}, caption, html("div", { class: "gv-train-frame" }, image)),
      ),
    );
  }

  /** Each picture is a name, a note and its source. */
  show(pictures) {
    pictures.forEach(([name, note, source], n) => {
      const { caption, image } = this.pictures[n];
      fill(caption, title(name, note));
      Object.assign(image, { alt: `${name}: ${note}`, src: source });
    });
  }

  point({ target, clientX, clientY }) {
    const { left, top, width, height } = target.parentElement.getBoundingClientRect();
    this.magnify([(clientX - left) / width, (clientY - top) / height]);
  }

  magnify(place) {
    this.place = place;
    this.element.style.setProperty("--at", place.map((share) => `${100 * share}%`).join(" "));
  }
}
