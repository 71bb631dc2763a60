// Saves one heatmap as a PNG, as it stands on screen with its highlights.

import { html } from "../common/dom.js";
import { loadPlotly } from "../common/plotly.js";

const PIXELS_PER_POINT = 3;
const STYLES = [
  "fill",
  "fill-opacity",
  "fill-rule",
  "stroke",
  "stroke-width",
  "stroke-dasharray",
  "stroke-opacity",
  "font-size",
  "font-weight",
  "text-anchor",
  "dominant-baseline",
];

/** A picture cannot see the page's stylesheets, so each element carries its own style. */
async function pictureOf(layer) {
  const copy = layer.cloneNode(true);
  const originals = layer.querySelectorAll("*");
  copy.querySelectorAll("*").forEach((node, n) => {
    const style = getComputedStyle(originals[n]);
    for (const name of STYLES) node.style.setProperty(name, style.getPropertyValue(name));
  });
  copy.setAttribute("style", "font-family: sans-serif");
  copy.setAttribute("width", layer.clientWidth);
  copy.setAttribute("height", layer.clientHeight);
  const source = encodeURIComponent(new XMLSerializer().serializeToString(copy));
  const picture = html("img", { src: `data:image/svg+xml,${source}` });
  await picture.decode();
  return picture;
}

function hatch(context, { x, y, width, height }) {
  context.save();
  context.beginPath();
  context.rect(x, y, width, height);
  context.clip();
  context.beginPath();
  for (let at = -height; at < width; at += 8) {
    context.moveTo(x + at, y + height);
    context.lineTo(x + at + height, y);
  }
  context.stroke();
  context.restore();
}

export async function savePng(heatmap) {
  await loadPlotly();
  heatmap.render();
  const { element, picture } = heatmap;
  const frame = element.getBoundingClientRect();
  const boxOf = (node) => {
    const { x, y, width, height } = node.getBoundingClientRect();
    return { x: x - frame.x, y: y - frame.y, width, height };
  };
  const canvas = html("canvas", {
    width: frame.width * PIXELS_PER_POINT,
    height: frame.height * PIXELS_PER_POINT,
  });
  const context = canvas.getContext("2d");
  context.scale(PIXELS_PER_POINT, PIXELS_PER_POINT);
  context.fillStyle = getComputedStyle(element).getPropertyValue("--paper");
  context.fillRect(0, 0, frame.width, frame.height);
  context.strokeStyle = "#8888";
  element.querySelectorAll(".gv-hatch").forEach((patch) => hatch(context, boxOf(patch)));
  for (const layer of [heatmap.plot.querySelector("svg"), heatmap.labels, heatmap.marks]) {
    const { x, y, width, height } = boxOf(layer);
    context.drawImage(await pictureOf(layer), x, y, width, height);
  }

  context.textBaseline = "middle";
  for (const node of element.querySelectorAll("figcaption > *, .gv-scale > *")) {
    const { x, y, width, height } = boxOf(node);
    const style = getComputedStyle(node);
    Object.assign(context, {
      font: `${style.fontWeight} ${style.fontSize} ${style.fontFamily}`,
      fillStyle: style.color,
    });
    if (node.tagName !== "I") {
      context.fillText(node.textContent, x, y + height / 2);
      continue;
    }
    const ramp = context.createLinearGradient(x, 0, x + width, 0);
    for (const stop of picture.scale.forPlotly) ramp.addColorStop(...stop);
    context.fillStyle = ramp;
    context.fillRect(x, y, width, height);
  }
  html("a", {
    href: canvas.toDataURL("image/png"),
    download: `${element.dataset.map}.png`,
  }).click();
}
