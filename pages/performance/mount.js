// Streamlit inlines this file and calls it after each run. The figures are served as modules.

export default function mount({ data, parentElement }) {
  const base = new URL(`.${data.staticUrl}`, location.href).href;
  import(`${base}/performance/figures.js`)
    .then(({ Figures }) => {
      parentElement.figures ??= new Figures(parentElement);
      return parentElement.figures.update(JSON.parse(data.figures));
    })
    .catch(() => (parentElement.textContent = "The figures could not be loaded. Reload the page."));
}
