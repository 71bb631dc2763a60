// The arrow keys, which move between the cells of a lesson's grids.

import { ARROWS } from "../common/keys.js";

/** Past the side of a grid, it goes on in the next one. */
function beside(from, boxes, step) {
  const own = (box) => box.card === from.card && box.row === from.row;
  const near = boxes.find((box) => own(box) && box.column === from.column + step);
  const next = boxes.filter((box) => box.card === from.card + step);
  const row = Math.min(from.row, next.at(-1)?.row);
  return near ?? next.filter((box) => box.row === row).at(step > 0 ? 0 : -1);
}

function aboveOrBelow(from, boxes, step) {
  const start = from.element.getBoundingClientRect();
  const ahead = boxes.flatMap((box) => {
    const { x, y } = box.element.getBoundingClientRect();
    const [along, across] = [(y - start.y) * step, x - start.x];
    return along > start.height / 2 ? [{ box, distance: Math.hypot(along, 2 * across) }] : [];
  });
  return ahead.sort((a, b) => a.distance - b.distance)[0]?.box;
}

/** A box has its `element`, any `input`, the number of its `card`, its `row` and its `column`. */
export function followArrow(event, from, boxes) {
  const [upright, sideways] = ARROWS[event.key] ?? [0, 0];
  if (!(sideways || upright) || event.shiftKey || event.altKey || event.metaKey) return;
  const { input } = from;
  // Inside a number that is being typed, the keys move the caret.
  if (input && sideways < 0 && input.selectionStart > 0) return;
  if (input && sideways > 0 && input.selectionEnd < input.value.length) return;
  event.preventDefault();
  const to = sideways ? beside(from, boxes, sideways) : aboveOrBelow(from, boxes, upright);
  (to?.input || to?.element)?.focus();
}
