// The browser's half of accessibility.py.

const described = (element) => element.outerHTML.slice(0, 160);

// On a phone, Streamlit's own menu wraps the items of its list in divs.
const isStreamlitsMenu = (rule, { target }) =>
  rule.startsWith("list") && document.querySelector(target).closest('[data-testid="stSidebarNav"]');

window.accessibilityViolations = async () => {
  const runOnly = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"];
  const { violations } = await window.axe.run({ runOnly, resultTypes: ["violations"] });
  return violations.flatMap(({ id, nodes }) =>
    nodes.filter((node) => !isStreamlitsMenu(id, node)).map(({ html, any, all, none }) => {
      const [{ message }] = [...any, ...all, ...none];
      return `${id}: ${message} in ${html.slice(0, 160)}`;
    }),
  );
};

window.cutOff = () => {
  const main = document.querySelector('[data-testid="stMain"]');
  const { left, right } = main.getBoundingClientRect();
  const pans = (element) =>
    element !== main &&
    (getComputedStyle(element).overflowX !== "visible" || pans(element.parentElement));
  return [...main.querySelectorAll("p, h1, h2, h3, h4, td, text, button, input, figure, img")]
    .filter((element) => {
      const box = element.getBoundingClientRect();
      const isBeyond = box.width > 1 && (box.left < left - 1 || box.right > right + 1);
      return isBeyond && element.checkVisibility() && !pans(element.parentElement);
    })
    .map(described);
};
