// Loads Plotly once. That takes a second, so it waits until the first sketches are on screen.

let loading;

export const hasPlotly = () => Boolean(window.Plotly?.react);

export function loadPlotly() {
  loading ??= new Promise((onload, onerror) => {
    const src = new URL("plotly.min.js", import.meta.url).href;
    const script = Object.assign(document.createElement("script"), { src, onload, onerror });
    requestAnimationFrame(() => setTimeout(() => document.head.append(script)));
  }).catch((error) => {
    loading = null;
    throw error;
  });
  return loading;
}
