// Streamlit inlines this file and calls it after each run. The board itself is served as modules,
// so that the browser caches them.

function loadAssets(base) {
  const styles = new Promise((onload, onerror) => {
    const attributes = { rel: "stylesheet", href: `${base}/board/board.css`, onload, onerror };
    document.head.append(Object.assign(document.createElement("link"), attributes));
  });
  return Promise.all([import(`${base}/board/board.js`), styles]);
}

export default function mount({ data, parentElement, setStateValue }) {
  // A page's URL is one step below the app's root, whatever a proxy puts in front of that.
  const base = new URL(`.${data.staticUrl}`, location.href).href;
  window.gradviewAssets ??= loadAssets(base);
  Promise.all([window.gradviewAssets, import(`${base}/${data.explainer}.js`)]).then(
    ([[{ Board }], explainer]) => {
      parentElement.board ??= new Board(parentElement, explainer.default);
      parentElement.board.update(JSON.parse(data.board), (view) => setStateValue("view", view));
    },
    () => (parentElement.textContent = "The heatmaps could not be loaded. Reload the page."),
  );
}
