// Streamlit inlines this file and calls it after each run. The figures are served as modules, so
// that the browser caches them. A module's default export is a class that is made once for each
// place on the page, and whose `update` then gets the data of every run.
//
// Unless the class says `static isControl`, a visitor can take its figure away. A saved copy opens
// on what its `exported()` gives or promises, or without that method on the last content.

function loadStyle(href) {
  window.gradviewStyles ??= {};
  return (window.gradviewStyles[href] ??= new Promise((onload, onerror) => {
    const attributes = { rel: "stylesheet", href, onload, onerror };
    document.head.append(Object.assign(document.createElement("link"), attributes));
  }));
}

export default function mount({ data, parentElement, setStateValue, setTriggerValue }) {
  // A page's URL is one step below the app's root, whatever a proxy puts in front of that.
  const base = new URL(`.${data.staticUrl}`, location.href).href;
  const modules = Promise.all(
    ["common/holder", ...data.modules].map((name) => import(`${base}/${name}.js`)),
  );
  // The modules of common/ draw nothing.
  const waits = !parentElement.holder && !data.modules[0].startsWith("common/");
  if (waits) parentElement.dataset.loading = "Loading…";
  const fail = () => {
    delete parentElement.dataset.loading;
    parentElement.textContent = "This could not be loaded. Reload the page.";
  };
  Promise.all([modules, data.style && loadStyle(`${base}/${data.style}.css`)]).then(([loaded]) => {
    // The visitor may have gone on while the modules loaded.
    if (!parentElement.isConnected) return;
    delete parentElement.dataset.loading;
    const [Holder, ...classes] = loaded.map((module) => module.default);
    const content = JSON.parse(data.content);
    parentElement.holder ??= new Holder(parentElement, classes, content, { ...data, base });
    parentElement.holder.showAlone(data.isAlone);
    parentElement.holder.update(content, { setStateValue, setTriggerValue })?.catch(fail);
  }, fail);
}
