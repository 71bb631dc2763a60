// The Performance page's figures as Plotly traces and layouts. Every axis is logarithmic.

const SIGNS = [..."▲▼■◆✚✖★◗"];
const OTHER_COLOURS = ["other", "another"];
const powersOfTen = (from, to) => Array.from({ length: to - from + 1 }, (_, n) => 10 ** (from + n));
const rounded = (value) =>
  Number(value.toPrecision(2)).toLocaleString("en", { maximumFractionDigits: 6 });
const timeText = (ms) =>
  ms < 1 ? `${rounded(ms * 1e3)} µs` : ms < 1e3 ? `${rounded(ms)} ms` : `${rounded(ms / 1e3)} s`;
const countText = (count) => (count < 1e6 ? rounded(count) : `${rounded(count / 1e6)} M`);

/** A dot's label has short lines, so that it fits a phone. dots.js reads the notes whole. */
const described = (notes) => ({
  customdata: notes,
  hovertext: notes.map((note) => note?.replace(/([,:]) /g, "$1<br>")),
  hoverinfo: "text",
});

function axis(look, title, values, tickText) {
  const [low, high] = [Math.min(...values), Math.max(...values)].map(Math.log10);
  const room = Math.max(0.06 * (high - low), 0.15);
  const tickvals = powersOfTen(Math.floor(low) - 1, Math.ceil(high) + 1);
  return {
    type: "log",
    title: { text: title, standoff: 8 },
    range: [low - room, high + room],
    tickvals,
    ticktext: tickvals.map(tickText),
    gridcolor: look.colour("grid"),
    fixedrange: true,
    ticksuffix: " ",
    automargin: true,
  };
}

const frame = ({ width, height, font }) => ({
  width,
  height,
  font,
  margin: { l: 8, r: 8, t: 8, b: 8 },
  paper_bgcolor: "rgba(0,0,0,0)",
  plot_bgcolor: "rgba(0,0,0,0)",
  showlegend: false,
  hovermode: "closest",
  hoverlabel: { bgcolor: "#1b2430", font: { family: font.family, color: "#ffffff" } },
});

export function timeFigure({ lines, crossings, unit }, look) {
  let others = 0;
  const traces = lines.map(({ name, role, isDashed, sizes, ms, notes }) => {
    const named = role === "other" ? null : role;
    const color = look.colour(named ?? OTHER_COLOURS[others++ % OTHER_COLOURS.length]);
    return {
      x: sizes,
      y: ms,
      ...described(notes),
      meta: name,
      mode: "lines+markers",
      line: { color, width: named ? 2.2 : 1.4, dash: isDashed ? "dash" : "solid" },
      marker: { color, size: 6, symbol: role === "rival" ? "square" : "circle" },
    };
  });
  const labels = ["the device is faster", "faster even with copying"];
  const marked = crossings.map((size, n) => ({ size, n })).filter(({ size }) => size);
  const xaxis = axis(
    look,
    `size, in ${unit}`,
    lines.flatMap((line) => line.sizes),
    countText,
  );
  const middle = (xaxis.range[0] + xaxis.range[1]) / 2;
  return [
    traces,
    {
      ...frame(look),
      xaxis,
      yaxis: axis(
        look,
        "time for one call",
        lines.flatMap((line) => line.ms),
        timeText,
      ),
      shapes: marked.map(({ size }) => ({
        type: "rect",
        layer: "below",
        xref: "x",
        yref: "paper",
        x0: size,
        x1: 10 ** xaxis.range[1],
        y0: 0,
        y1: 1,
        fillcolor: look.colour("gain"),
        line: { width: 0 },
      })),
      annotations: marked.map(({ size, n }) => {
        const isLeft = Math.log10(size) < middle + 1;
        return {
          text: isLeft ? `▸ ${labels[n]}` : `${labels[n]} ▸`,
          x: Math.log10(size),
          xanchor: isLeft ? "left" : "right",
          y: 1,
          yref: "paper",
          yanchor: "top",
          yshift: -18 * n,
          showarrow: false,
        };
      }),
    },
  ];
}

/** The other measured works, each at its largest size and with a sign of its own. */
export const otherWorks = ({ works, work, order }) =>
  order
    .map((name, n) => ({ name, sign: SIGNS[n], ...works[name]?.at(-1) }))
    .filter(({ name, x }) => x && name !== work);

export function rooflineFigure(data, look) {
  const own = data.works[data.work] ?? [];
  const others = otherWorks(data);
  const roof = data.roof.map(([x, y]) => ({ x, y }));
  const column = (points, name) => points.map((point) => point[name]);
  const placed = (points) => ({
    x: column(points, "x"),
    y: column(points, "y"),
    ...described(column(points, "note")),
  });
  const all = [...own, ...others, ...roof];
  const xaxis = axis(look, "operations for each byte moved", column(all, "x"), rounded);
  const yaxis = axis(look, "speed, in GFLOP/s", column(all, "y"), rounded);
  const decade = ({ range }, pixels) => pixels / (range[1] - range[0]);
  const slope = Math.atan2(decade(yaxis, look.height - 60), decade(xaxis, look.width - 65));
  const between = (from, to) => ({
    x: Math.log10(from.x * to.x) / 2,
    y: Math.log10(from.y * to.y) / 2,
    showarrow: false,
  });
  const [first, ridge, last] = roof;
  return [
    [
      { ...placed(roof), mode: "lines", hoverinfo: "skip", line: { color: look.font.color } },
      {
        ...placed(others),
        mode: "text",
        text: column(others, "sign"),
        textfont: { color: look.colour("other"), size: 15 },
      },
      {
        ...placed(own),
        mode: "markers",
        marker: {
          color: look.colour("device"),
          size: own.map((_, n) => 4 + (8 * (n + 1)) / own.length),
          opacity: 0.8,
          line: { width: 0 },
        },
      },
    ],
    {
      ...frame(look),
      xaxis,
      yaxis,
      annotations: [
        { text: data.arithmetic, ...between(last, last), xanchor: "right", yanchor: "bottom" },
        {
          text: data.memory,
          ...between(first, ridge),
          textangle: (-180 * slope) / Math.PI,
          xshift: -12 * Math.sin(slope),
          yshift: 12 * Math.cos(slope),
        },
      ],
    },
  ];
}
