// Keeps the URL current, without adding to the browser's history.

export default class Address {
  constructor(parent) {
    this.parent = parent;
  }

  update(parameters) {
    if (!this.parent.isConnected) return; // the visitor went to another page while this loaded
    const url = new URL(location.href);
    for (const [name, value] of Object.entries(parameters)) {
      if (value === null) url.searchParams.delete(name);
      else url.searchParams.set(name, value);
    }
    history.replaceState(history.state, "", url);
  }
}
