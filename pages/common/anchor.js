// Keeps the section that the address names in sight while the text around it is still being laid out.

export default class Anchor {
  static isControl = true;

  constructor(parent) {
    const show = () => document.getElementById(location.hash.slice(1))?.scrollIntoView();
    const layout = new ResizeObserver(show);
    layout.observe(parent.closest('[data-testid="stMainBlockContainer"]'));
    for (const event of ["wheel", "pointerdown", "keydown"])
      addEventListener(event, () => layout.disconnect(), { once: true });
  }

  update() {}
}
