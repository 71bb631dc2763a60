// Keeps the URL current, without adding to the browser's history.

export function showInAddress(parameters) {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(parameters)) {
    if (value === null) url.searchParams.delete(name);
    else url.searchParams.set(name, value);
  }
  history.replaceState(history.state, "", url);
}

export default class Address {
  constructor(parent) {
    this.parent = parent;
  }

  update(parameters) {
    // The visitor may have gone to another page while this module loaded.
    if (this.parent.isConnected) showInAddress(parameters);
  }
}
