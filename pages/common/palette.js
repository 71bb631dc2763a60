// Colours. Blue against orange survives the common kinds of colour blindness, and a colour means
// the same in every map: zero is neutral, positive is orange, negative is blue.

const THEMES = {
  light: {
    negative: ["#f4f2ee", "#a9cbe6", "#4b90c8", "#174f8f"],
    positive: ["#f4f2ee", "#fbcd94", "#ee8a2e", "#a34406"],
    error: ["#f4f2ee", "#bcaede", "#5b3a9e"],
    specials: { nan: "#111111", inf: "#b0177c", minusInf: "#00a184" },
  },
  dark: {
    negative: ["#272d36", "#24548a", "#4a97dd", "#b0dbff"],
    positive: ["#272d36", "#8a4d16", "#e58a2b", "#ffd9a3"],
    error: ["#272d36", "#6c55b0", "#d3c4ff"],
    specials: { nan: "#ffffff", inf: "#e040a8", minusInf: "#00a184" },
  },
};

const channels = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
const brightness = ([red, green, blue]) => 0.299 * red + 0.587 * green + 0.114 * blue;
const linear = (channel) => ((channel / 255 + 0.055) / 1.055) ** 2.4;
const luminance = (rgb) => rgb.reduce((sum, c, n) => sum + [0.2126, 0.7152, 0.0722][n] * linear(c), 0);
// At this luminance black and white both have a contrast of 4.58, and WCAG AA asks for 4.5.
const inkFor = (rgb) => (luminance(rgb) > 0.179 ? "#000000" : "#ffffff");

export function themeOf(element) {
  const ink = getComputedStyle(element)
    .color.match(/[\d.]+/g)
    .map(Number);
  return brightness(ink) > 128 ? "dark" : "light";
}

export const specialColours = (theme) => THEMES[theme].specials;
export const specialKind = (value) =>
  Number.isNaN(value) ? "nan" : value > 0 ? "inf" : "minusInf";

export class Scale {
  /** Signed data gets a diverging scale with zero in its middle. */
  constructor(palette, [least, greatest], theme) {
    const colours = THEMES[theme];
    this.specials = colours.specials;
    this.isFlat = least === 0 && greatest === 0;
    this.high = Math.max(greatest, -least) || 1;
    this.low = least < 0 ? -this.high : 0;
    if (palette === "error") this.stops = colours.error;
    else if (least < 0) this.stops = [...colours.negative.slice(1).reverse(), ...colours.positive];
    else this.stops = palette === "picture" ? ["#000000", "#ffffff"] : colours.positive;
  }

  get forPlotly() {
    return this.stops.map((colour, n) => [n / (this.stops.length - 1), colour]);
  }

  /** Red, green and blue. */
  colourOf(value) {
    if (!Number.isFinite(value)) return channels(this.specials[specialKind(value)]);
    const share = Math.min(Math.max((value - this.low) / (this.high - this.low), 0), 1);
    const place = share * (this.stops.length - 1);
    const [from, to] = [Math.floor(place), Math.ceil(place)].map((n) => channels(this.stops[n]));
    return from.map((channel, n) => channel + (to[n] - channel) * (place % 1));
  }

  /** A text colour that can be read on the value's cell. */
  inkOn(value) {
    return inkFor(this.colourOf(value));
  }
}
