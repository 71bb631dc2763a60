/* exported timeRepaint, timeHovers */
// Stopwatches that run in the page, so that the test driver's own delays are not counted.

const nextPaint = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));

/** From the next key press to the first frame in which Y has the given sizes, and to its checks. */
function timeRepaint(sizes) {
  let start;
  addEventListener("keydown", () => (start = performance.now()), { once: true, capture: true });
  window.repaint = new Promise((done) => {
    addEventListener("gradview:drawn", async function drawn() {
      if (!document.querySelector('[data-map="y"] .gv-scale').textContent.includes(sizes)) return;
      removeEventListener("gradview:drawn", drawn);
      await nextPaint();
      done(performance.now() - start);
    });
  });
  window.checked = window.repaint.then(async () => {
    while (!document.querySelector(".gv-check-adjoint .gv-good"))
      await new Promise((done) => setTimeout(done, 20));
    return performance.now() - start;
  });
}

/** From a pointer move over dX to the next frame. */
async function timeHovers(count) {
  const canvas = document.querySelector('[data-map="dx"] .gv-canvas');
  const { x, y, width, height } = canvas.querySelector(".nsewdrag").getBoundingClientRect();
  const times = [];
  for (let n = 0; n < count; n++) {
    const share = ((n * 37) % count) / count;
    const start = performance.now();
    const at = { clientX: x + 1 + share * (width - 2), clientY: y + 1 + share * (height - 2) };
    canvas.dispatchEvent(new PointerEvent("pointermove", at));
    await nextPaint();
    times.push(performance.now() - start);
  }
  return times;
}
