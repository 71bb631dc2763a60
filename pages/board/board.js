// Linked heatmaps and an inspector. A page's explainer says how the cells are linked and what
// to write about them. Only a new slice or zoom of a large tensor goes back to the server.

import { showInAddress } from "../common/url.js";
import { Block } from "./block.js";
import { fill, html } from "../common/dom.js";
import { sizesText } from "../common/format.js";
import { Heatmap } from "./heatmap.js";
import { legendItems } from "./legend.js";
import { tileOf } from "./mosaic.js";
import { Scale, themeOf } from "../common/palette.js";
import { Playback } from "./playback.js";
import { overview, remark } from "./sentences.js";
import { clamp, only, planeOf } from "./spans.js";
import { isStandalone } from "../common/surroundings.js";
import { Toolbar } from "./toolbar.js";
import { View } from "./view.js";

const CELLS_AFTER_CLICK_ZOOM = 8;
const INSPECTOR = { role: "group", "aria-label": "About the selected cell", tabindex: 0 };
// By board, so that the slice, the zoom and the pin outlast a visit to another page.
const lastViews = new Map();

export default class Board {
  constructor(parent, _data, Explainer) {
    this.explainer = new Explainer(this);
    this.heatmaps = {};
    this.toolbar = new Toolbar(this);
    this.playback = this.explainer.flowFrom && new Playback(this);
    this.legend = html("div", { class: "gv-legend" });
    this.inspector = html("div", { class: "gv-inspector", ...INSPECTOR });
    this.spoken = html("p", { class: "gv-spoken", "aria-live": "polite" });
    this.grid = html("div", { class: "gv-grid" }, this.inspector, this.explainer.decorations);
    const tools = html(
      "div",
      { class: "gv-toolbar" },
      this.playback?.element,
      this.toolbar.element,
      this.legend,
      this.toolbar.errors,
    );
    this.element = html("div", { class: `gv-board gv-for-${Explainer.id}` }, tools, this.grid);
    this.element.append(this.spoken);
    parent.append(this.element);
    this.watchSurroundings();
  }

  watchSurroundings() {
    // The stylesheet gives `color` a transition, which makes a change of theme observable.
    this.element.addEventListener(
      "transitionend",
      () => themeOf(this.element) !== this.theme && this.draw(),
    );
    const resizes = new ResizeObserver(() => {
      if (!this.element.isConnected) {
        resizes.disconnect();
        this.element.querySelectorAll(".js-plotly-plot").forEach((plot) => Plotly.purge(plot));
      } else if (this.element.clientWidth !== this.width) this.draw();
    });
    resizes.observe(this.element);
  }

  /** In a saved file or a notebook, there is no server to ask. */
  isStandalone = isStandalone;

  update(data, { setStateValue, setTriggerValue }) {
    this.requestView = (view) => setStateValue("view", view);
    this.requestSave = () => setTriggerValue("save", true);
    // A run that changed something else on the page must not stop a playback or drop a hover.
    const text = JSON.stringify({ ...data, shown: null, pinned: null });
    if (text === this.text) return this.showInAddress();
    const sameSizes = JSON.stringify(data.sizes) === JSON.stringify(this.data?.sizes);
    Object.assign(this, { data, text, hovered: null });
    this.blocks = Object.fromEntries(
      Object.entries(data.maps).map(([name, map]) => [
        name,
        Block.decode(data.boxes[map.side], map),
      ]),
    );
    this.explainer.update(data.facts);
    const last = !this.view && lastViews.get(data.key);
    const returns =
      JSON.stringify(last?.sizes) === JSON.stringify(data.sizes) && data.maps[last.pinned.map];
    const start = returns ? last : data;
    if (!sameSizes) this.view = new View(data.sizes, this.explainer.reach, start.shown);
    if (!sameSizes || data.maps[this.pinned.map]?.side !== this.pinned.side) {
      const map = start.pinned?.map ?? this.explainer.firstMap;
      const { side } = data.maps[map];
      this.pinned = {
        map,
        side,
        index: start.pinned?.index ?? this.view.shown[side].map(([start]) => start),
      };
    }
    this.syncHeatmaps();
    if (returns) return this.viewChanged();
    this.playback?.reset();
    this.draw();
    if (data.played != null) this.playback.jump(data.played);
  }

  /** The content that opens the board as it stands. An explainer's `exported()` replaces facts. */
  async exported() {
    const changes = await this.explainer.exported?.();
    const facts = { ...this.data.facts, ...changes };
    const place = { shown: this.view.shown, pinned: this.pinned, played: this.playback?.done };
    return { ...this.data, ...place, facts, parameter: null };
  }

  /** board.py reads this form back. */
  showInAddress() {
    lastViews.set(this.data.key, {
      sizes: this.view.sizes,
      shown: this.view.shown,
      pinned: this.pinned,
    });
    const boxes = Object.values(this.view.shown).map((box) =>
      box.map((span) => span.join("-")).join("."),
    );
    const text = [this.pinned.map, this.pinned.index.join("."), ...boxes].join("~");
    if (this.data.parameter && this.element.isConnected)
      showInAddress({ [this.data.parameter]: text });
  }

  syncHeatmaps() {
    this.showsErrors ||= Boolean(this.data.maps[this.pinned?.map]?.onRequest);
    const isShown = (map) => map?.title && (this.showsErrors || !map.onRequest);
    for (const name of Object.keys(this.heatmaps).filter((n) => !isShown(this.data.maps[n]))) {
      this.heatmaps[name].dispose();
      delete this.heatmaps[name];
    }
    const sides = Object.keys(this.data.sizes ?? {});
    // Tab follows the order in the document, so a new map goes before those that come after it.
    let next = this.inspector;
    for (const [name, map] of Object.entries(this.data.maps).reverse()) {
      if (!isShown(map)) continue;
      if (!this.heatmaps[name]) {
        this.heatmaps[name] = new Heatmap(name, this.handlersFor(name));
        next.before(this.heatmaps[name].element);
      }
      next = this.heatmaps[name].element;
      next.style.setProperty("--side", sides.indexOf(map.side) + 1);
    }
    this.grid.dataset.sides = sides.length;
  }

  toggleErrors() {
    this.showsErrors = !this.showsErrors;
    const { maps } = this.data;
    if (maps[this.pinned.map].onRequest)
      this.pinned.map = Object.keys(maps).find((name) => maps[name].side === this.pinned.side);
    this.syncHeatmaps();
    this.draw();
  }

  handlersFor(map) {
    const side = () => this.data.maps[map].side;
    const cell = (row, column) => ({
      map,
      side: side(),
      index: this.view.indexAt(side(), row, column),
    });
    return {
      hover: (row, column) => this.hover(cell(row, column)),
      leave: () => this.hover(null),
      pick: (row, column) => this.pin(cell(row, column)),
      zoom: (rows, columns) => {
        this.view.setPlane(side(), [rows, columns]);
        this.viewChanged();
      },
      move: (down, right) => {
        const corner = this.view.shown[side()].map(([start]) => start);
        const [row, column] = planeOf(this.pinned.side === side() ? this.pinned.index : corner, 0);
        const [height, width] = planeOf(this.data.sizes[side()], 1);
        this.pin(cell(clamp(row + down, 0, height - 1), clamp(column + right, 0, width - 1)));
      },
    };
  }

  get focus() {
    const source = this.playback?.current?.source;
    return (
      this.hovered ??
      (source ? { map: "dy", side: this.data.maps.dy.side, index: source } : this.pinned)
    );
  }

  hover(cell) {
    if (JSON.stringify(cell) === JSON.stringify(this.hovered)) return;
    this.hovered = cell;
    this.wasUsed = true;
    this.drawFocus();
  }

  pin(cell) {
    const before = JSON.stringify(this.view.shown);
    Object.assign(this, { pinned: cell, hovered: null });
    const linked = this.explainer.reach ? Object.values(this.blocks) : [this.blocks[cell.map]];
    if (!this.isStandalone && linked.some((block) => block.isThinned)) {
      this.view.zoom(cell.side, cell.index, (cells) =>
        clamp(cells >> 1, 1, CELLS_AFTER_CLICK_ZOOM),
      );
    }
    this.view.reveal(cell.side, cell.index);
    if (before !== JSON.stringify(this.view.shown) || this.playback?.sums)
      return this.viewChanged();
    this.drawFocus();
    this.showInAddress();
    if (this.explainer.sendsPin && !this.isStandalone) this.tellServer();
  }

  viewChanged() {
    if (this.isStandalone && !this.holdsView()) {
      this.view.shown = structuredClone(this.data.shown);
      this.tellServer(); // which tells the visitor that there is none
    }
    const { shown, sizes } = this.view;
    const index = this.pinned.index.map((at, axis) => {
      const [start, stop] = shown[this.pinned.side][axis];
      return clamp(at, start, stop - 1);
    });
    Object.assign(this, { pinned: { ...this.pinned, index }, hovered: null });
    const isWhole = Object.entries(this.data.maps).every(([name, { side }]) => {
      return (
        !this.blocks[name].isThinned &&
        this.blocks[name].covers(sizes[side].map((size) => [0, size]))
      );
    });
    this.playback?.reset();
    this.draw();
    if ((!isWhole || this.explainer.sendsPin) && !this.isStandalone) this.tellServer();
  }

  /** Whether the cells that were sent are enough for the slice and the zoom. */
  holdsView() {
    return Object.entries(this.data.maps).every(([name, { side }]) => {
      const [block, box] = [this.blocks[name], this.view.shown[side]];
      return block.isThinned ? `${box}` === `${this.data.shown[side]}` : block.covers(box);
    });
  }

  tellServer() {
    const { shown, sizes } = this.view;
    this.requestView(structuredClone({ sizes, shown, pinned: this.pinned }));
  }

  playbackChanged() {
    const { source } = this.playback.current ?? {};
    const { side } = this.data.maps.dy;
    // The cells that feed one slice of dX can lie in several slices of dY.
    const leavesSlice = source && !this.view.showsSliceOf(side, source.map(only));
    if (leavesSlice)
      source.slice(0, -2).forEach((at, axis) => (this.view.shown[side][axis] = only(at)));
    if (leavesSlice) return this.draw();
    this.drawMap("dx");
    this.drawFocus();
  }

  draw() {
    this.width = this.element.clientWidth;
    if (!this.data || !this.width) return;
    this.theme = themeOf(this.element);
    this.element.dataset.theme = this.theme;
    this.toolbar.draw();
    Object.keys(this.heatmaps).forEach((name) => this.drawMap(name));
    const kinds = new Set(
      Object.values(this.heatmaps).flatMap((heatmap) => [...heatmap.kindsShown]),
    );
    fill(this.legend, legendItems(kinds, this.theme));
    this.explainer.draw?.();
    this.drawFocus();
    this.showInAddress();
    this.element.dispatchEvent(new CustomEvent("gradview:drawn", { bubbles: true }));
  }

  drawMap(name) {
    const { side, title, subtitle, palette, range, mosaicOf } = this.data.maps[name];
    const sums = name === "dx" && this.playback?.sums;
    const block = sums || this.blocks[name];
    // Where the server thinned the block, start on a cell that it sent.
    const box = this.view.shown[side].map(([start, stop], axis) => {
      const [first, , step] = block.box[axis];
      return [first + Math.floor((start - first) / step) * step, stop, step];
    });
    const [rows, columns] = planeOf(box, [0, 1, 1]);
    const indexAt = (row, column) => this.view.indexAt(side, row, column);
    const receivedNothing = (index) =>
      sums
        ? !this.playback.touched[sums.offsetOf(index)]
        : this.blocks.coverage.shownAt(index) === 0;
    const hatched = this.explainer.hatchedMaps.includes(name) && palette !== "picture";
    const step = Math.max(rows[2], columns[2]);
    const thinning = `${step}×${step} ${palette === "error" ? "maxima" : "means"}`;
    this.heatmaps[name].draw({
      title,
      subtitle: sums ? "so far" : `${subtitle}${step > 1 ? `, ${thinning}` : ""}`,
      detail: sizesText(mosaicOf ?? this.data.sizes[side]),
      tile: tileOf({ mosaicOf }),
      rows,
      columns,
      scale: new Scale(palette, range, this.theme),
      valueAt: block.planeAt(indexAt(0, 0)),
      isBlank: hatched ? (row, column) => receivedNothing(indexAt(row, column)) : null,
      flags: this.flagsOn(name, side),
    });
  }

  flagsOn(name, side) {
    const { rank, shown } = this.view;
    return this.explainer.flagsOn(name).map(({ kind, byAxis }) => {
      const wholeSlice = shown[side].slice(0, -2).some(([at], axis) => byAxis[axis]?.has(at));
      return {
        kind,
        row: (row) => Boolean(byAxis[rank - 2]?.has(row)),
        column: (column) => wholeSlice || Boolean(byAxis[rank - 1]?.has(column)),
      };
    });
  }

  /** The focus on its own side, and the box of its partners on the other. */
  regionsOn(side, focus, map) {
    const isFocus = side === focus.side;
    const partners = isFocus ? null : this.explainer.partnersOf(focus, map);
    const box = partners?.box ?? focus.index.map(only);
    if (!this.view.showsSliceOf(side, box)) return [];
    const [rows, columns] = planeOf(box, [0, 1]);
    const labelAt =
      partners && ((row, column) => partners.weightText(this.view.indexAt(side, row, column)));
    return [{ rows, columns, isFocus, labelAt, dim: Boolean(this.hovered && partners) }];
  }

  drawFocus() {
    const { focus } = this;
    const source = this.explainer.regionsOn ? this.explainer : this;
    for (const [name, heatmap] of Object.entries(this.heatmaps)) {
      heatmap.highlight(...source.regionsOn(this.data.maps[name].side, focus, name));
    }
    const step = !this.hovered && this.playback?.current;
    const isOverview = this.blocks[focus.map].isThinned;
    const text = step
      ? this.explainer.explainStep(step)
      : isOverview
        ? overview(focus, this.data.maps[focus.map], this.blocks[focus.map])
        : this.explainer.explain(focus);
    const isNew = this.playback && !this.wasUsed && !step && !isOverview;
    fill(
      this.inspector,
      text,
      isNew && html("p", { class: "gv-hint" }, "Point at any cell to follow it. Click to select it."),
      isNew &&
        focus.index.length === 4 &&
        remark("A cell's four indices are its batch, channel, row and column."),
    );
    if (!this.hovered) this.speak();
    this.explainer.drawFocus?.(focus);
  }

  /** A screen reader hears the selected cell and its sum, and can go to the inspector for more. */
  speak() {
    const parts = [...this.inspector.querySelectorAll("h4, .gv-formula")];
    const text = parts.map((part) => part.textContent).join(". ");
    if (text !== this.spoken.textContent) fill(this.spoken, text);
  }
}
