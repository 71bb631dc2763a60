// How numbers and indices are written.

const minus = (text) => text.replaceAll("-", "−");
export { minus as withMinusSigns };

export function numberText(value, digits = 6) {
  if (value === undefined) return "?";
  if (Number.isNaN(value)) return "NaN";
  if (!Number.isFinite(value)) return value > 0 ? "inf" : "−inf";
  const size = Math.abs(value);
  if (Number.isInteger(value) && size < 10 ** (digits + 2)) return minus(String(value + 0));
  const rounded = Number(value.toPrecision(digits));
  const isPlain = size >= 1e-3 && size < 10 ** (digits + 2);
  return minus(isPlain ? String(rounded) : rounded.toExponential().replace("+", ""));
}

/** The most exact text of at most `room` characters, or nothing. */
export function fittedText(value, room) {
  const texts = [4, 3, 2, 1].map((digits) => numberText(value, digits));
  const bare = texts.map((text) => text.replace(/^(−?)0\./, "$1."));
  return texts.flatMap((text, n) => [text, bare[n]]).find((text) => text.length <= room) ?? "";
}

export const isWrittenExactly = (value) =>
  !Number.isFinite(value) || Number(numberText(value).replaceAll("−", "-")) === value;

const commonDivisor = (a, b) => (b ? commonDivisor(b, a % b) : a);

/** A weight is a whole number of `denominator`-ths. It is written so where that stays short. */
export function weightText(weight, denominator) {
  if (denominator < 1e9) {
    const numerator = Math.round(weight * denominator);
    const divisor = commonDivisor(denominator, numerator);
    if (denominator === divisor) return String(numerator / divisor);
    if (denominator / divisor < 10000) return `${numerator / divisor}/${denominator / divisor}`;
  }
  return numberText(weight);
}

export const inBrackets = (text) => (/^−|\//.test(text) ? `(${text})` : text);
export const cellName = (name, index) => `${name}[${index.join(", ")}]`;
export const sizesText = (sizes) => sizes.join("×");
export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

const AXES = ["batch", "channel", "depth", "height", "width"];

export function axisName(axis, rank) {
  if (rank > AXES.length) return `axis ${axis}`;
  return AXES.filter((name) => rank === AXES.length || name !== "depth").at(axis - rank);
}
