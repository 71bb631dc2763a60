// Holds a figure, on a page or in a document of its own, with the ways to take it away.

import { button, fill, html } from "./dom.js";
import { download } from "./download.js";
import { themeOf } from "./palette.js";
import { savePng } from "./png.js";
import { DATA_ID, isStandalone } from "./surroundings.js";

export default class Holder {
  /** `source` has the figure's `name`, and its `ownDocument` or its `base`, `modules` and `style`. */
  constructor(parent, [Figure, ...helpers], content, source) {
    this.source = source;
    this.element = html("div", { class: "gv-holder" });
    this.body = Figure.isControl ? parent : html("div", { class: "gv-figure" });
    if (!Figure.isControl) {
      fill(this.element, this.body, this.tools());
      parent.append(this.element);
    }
    this.figure = new Figure(this.body, content, ...helpers);
  }

  update(content, server) {
    this.content = content;
    return this.figure.update(content, server);
  }

  tools() {
    const { name } = this.source;
    this.status = html("span", { role: "status" });
    // The address changes with every click on the figure, so it is read at the last moment.
    const aim = () => (this.link.href = this.address());
    this.link = !isStandalone && html("a", { onpointerdown: aim, onfocus: aim, onclick: aim });
    const saving = (work) => () => this.save(work);
    return html(
      "div",
      { class: "gv-take" },
      this.status,
      "Save this figure:",
      button(
        "PNG",
        saving(() => savePng(this.body, name)),
        { title: "A picture of the whole figure, with the cell that is selected" },
      ),
      button(
        "HTML file",
        saving(() => this.saveDocument()),
        { title: "One file that answers the pointer, with no server and no network" },
      ),
      this.link,
    );
  }

  showAlone(isAlone) {
    this.isAlone = isAlone;
    this.element.classList.toggle("gv-alone", isAlone);
    if (!this.link) return;
    this.link.textContent = isAlone ? "Back to the whole page" : "Figure-only link";
    Object.assign(this.link, { href: this.address(), target: isAlone ? "" : "_blank" });
  }

  address() {
    const url = new URL(location.href);
    if (this.isAlone) url.searchParams.delete("figure");
    else url.searchParams.set("figure", this.source.name);
    return url.href;
  }

  say(text) {
    fill(this.status, text);
  }

  async save(work) {
    this.say("Saving…");
    try {
      await work();
      this.say("");
    } catch (error) {
      this.say(`The figure could not be saved. ${error.message}`);
    }
  }

  async saveDocument() {
    const empty = this.source.ownDocument ?? (await this.fetchDocument());
    const content = (await this.figure.exported?.()) ?? this.content;
    const page = new DOMParser().parseFromString(empty, "text/html");
    const slot = page.getElementById(DATA_ID);
    const { name } = this.source;
    const data = { ...JSON.parse(slot.textContent), name, content, theme: themeOf(this.body) };
    slot.textContent = JSON.stringify(data).replaceAll("<", "\\u003c");
    page.title = document.title;
    const text = `<!doctype html>\n${page.documentElement.outerHTML}`;
    download(new Blob([text], { type: "text/html" }), `${name}.html`);
  }

  async fetchDocument() {
    const { base, modules, style } = this.source;
    const query = new URLSearchParams(modules.map((module) => ["module", module]));
    if (style) query.set("style", style);
    const response = await fetch(`${base}/document.html?${query}`).catch(() => null);
    if (!response?.ok) throw new Error("The server did not answer.");
    return response.text();
  }
}
