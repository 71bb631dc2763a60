// Explains the special cells and flags that are on screen, and no others.

import { html, svg } from "../common/dom.js";
import { flagSymbol } from "./overlays.js";
import { specialColours } from "../common/palette.js";

const MEANINGS = {
  blank: "no gradient reaches this cell",
  nan: "NaN",
  inf: "+inf",
  minusInf: "−inf",
  tie: "reads exactly between two cells",
  float32: "float32 would pick another cell",
  dead: "dead unit: X is never above 0",
};

function swatch(kind, theme) {
  const colour = specialColours(theme)[kind];
  if (colour) return html("i", { style: `background: ${colour}` });
  if (kind === "blank") return html("i", { class: "gv-hatch" });
  return svg("svg", { viewBox: "-6 -6 12 12" }, flagSymbol(kind));
}

export function legendItems(kinds, theme) {
  return Object.entries(MEANINGS)
    .filter(([kind]) => kinds.has(kind))
    .map(([kind, meaning]) => html("span", { "data-kind": kind }, swatch(kind, theme), meaning));
}
