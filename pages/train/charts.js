// The loss and PSNR curves. They are plain SVG, which is cheap to draw several times a second.

import { html, svg } from "../common/dom.js";

export const HEIGHT = 128;
const MARGIN = { left: 50, right: 16, top: 8, bottom: 18 };

export function sizeText(value) {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "NaN" : "inf";
  const isPlain = value === 0 || (Math.abs(value) >= 0.001 && Math.abs(value) < 1e4);
  const rounded = Number(value.toPrecision(2));
  return (isPlain ? String(rounded) : rounded.toExponential()).replace("+", "").replace(/-/g, "−");
}

/** About `count` round numbers, no closer than `finest`, that enclose `low` and `high`. */
function ticksAround(low, high, count, finest) {
  const rough = Math.max((high - low) / count, finest);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough);
  const first = Math.floor(low / step);
  const length = Math.max(Math.ceil(high / step) - first, 1) + 1;
  return Array.from({ length }, (_, n) => Number(((first + n) * step).toPrecision(12)));
}

/** Each of `lines` is a class name, a label and its points. The last one ends in a dot. */
function chart({ name, width, height = HEIGHT, steps, ticks, tickText, lines }) {
  const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
  const x = (step) => MARGIN.left + ((right - MARGIN.left) * step) / steps;
  const y = (value) =>
    bottom - ((bottom - MARGIN.top) * (value - ticks[0])) / (ticks.at(-1) - ticks[0]);
  const label = (at, anchor, text) => svg("text", { ...at, "text-anchor": anchor }, text);
  const latest = lines.at(-1)[2].at(-1);
  const figure = svg(
    "svg",
    { width, height, role: "img", "aria-label": name },
    ticks.map((tick) => [
      svg("path", { class: "gv-train-rule", d: `M${MARGIN.left} ${y(tick)}H${right}` }),
      label({ x: MARGIN.left - 6, y: y(tick) + 4 }, "end", tickText(tick)),
    ]),
    ticksAround(0, steps, Math.min(5, width / 110), 1)
      .filter((step) => step <= steps)
      .map((step) =>
        label({ x: x(step), y: height - 3 }, "middle", step ? step.toLocaleString("en") : "step 0"),
      ),
    lines.map(([kind, , points]) => {
      const places = points.map(([step, value]) => `${x(step)} ${y(value)}`);
      const d = `M${places.join("L")}`;
      return places.length > 1 && svg("path", { class: `gv-train-line gv-train-${kind}`, d });
    }),
    latest
      ? svg("circle", { class: "gv-train-network", cx: x(latest[0]), cy: y(latest[1]), r: 3 })
      : label({ x: x(steps / 2), y: height / 3 }, "middle", "There is no curve yet."),
  );
  const keys = lines.map(([kind, text]) =>
    html("span", {}, html("i", { class: `gv-train-${kind}` }), text),
  );
  return [figure, html("div", { class: "gv-train-keys" }, keys)];
}

/** As `chart`, on a logarithmic scale. */
export function logChart({ lines, ...others }) {
  const logarithms = lines.map(([kind, label, points]) => [
    kind,
    label,
    points.filter(([, value]) => value > 0).map(([step, value]) => [step, Math.log10(value)]),
  ]);
  const values = logarithms.flatMap(([, , points]) => points.map(([, value]) => value));
  const range = values.length ? [Math.min(...values), Math.max(...values)] : [-2, 0];
  return chart({
    ...others,
    ticks: ticksAround(...range, 4, 1),
    tickText: (power) => sizeText(10 ** power),
    lines: logarithms,
  });
}

export function lossChart({ losses, steps }, size) {
  const column = (at) => losses.map((row) => [row[0], row[at]]);
  return logChart({
    name: "The loss at each step, on a logarithmic scale",
    ...size,
    steps,
    lines: [
      ["batch", "each step", column(1)],
      ["network", "median of the last 50 steps", column(2)],
    ],
  });
}

export function psnrChart({ psnr, baseline, steps }, size) {
  const finite = (points) => points.filter(([, value]) => Number.isFinite(value));
  const level = finite([0, steps].map((step) => [step, baseline]));
  const values = [...finite(psnr), ...level].map(([, value]) => value);
  const range = values.length ? [Math.min(...values) - 0.1, Math.max(...values) + 0.1] : [0, 1];
  return chart({
    name: "The network's score at each step, and the baseline's",
    ...size,
    steps,
    ticks: ticksAround(...range, 4, 0.5),
    tickText: (level) => `${level} dB`,
    lines: [
      ["baseline", "baseline", level],
      ["network", "network", finite(psnr)],
    ],
  });
}
