// Draws what is in view: the spans, and around them the ruler, the labels, gaps, arrows and the selection.
import { formatTimestamp, unitFor } from "../page/time.js";
import { BAR, Bars, edges } from "./bars.js";
import { causeOf, wakeOf } from "./links.js";
import { Pen } from "./pen.js";
import { ROW, RULER } from "./stage.js";

export const GAP_COLOR = "#d64545";
const WIDE_TICK = 110, NARROW_TICK = 50, NARROW = 400, LEAST_NAME = 80, TICK_GAP = 6; // pixels
const MOST_ARROWS = 60, ARROW_WIDTH = 6;

/**
 * @typedef {import("./model.js").Lane} Lane
 * @typedef {import("./model.js").Place} Place
 */

/** @param {number} least */
function tickStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return power * ([1, 2, 5].find((factor) => power * factor >= least) ?? 10);
}

export class Picture {
  /** @param {import("./view.js").View} view */
  constructor(view) {
    const { stage, model } = view;
    this.view = view;
    this.stage = stage;
    this.pen = new Pen(stage.canvas);
    this.bars = new Bars(this.pen, stage, model);
    this.rows = stage.visibleRows();
    this.gaps = model.gapsBetween(stage.from, stage.to);
    this.tickStep = tickStep(stage.timePerPixel * (stage.plotWidth < NARROW ? NARROW_TICK : WIDE_TICK));
    /** @type {number[]} */
    this.ticks = [];
    for (let tick = Math.ceil(stage.from / this.tickStep); tick * this.tickStep <= stage.to; tick++)
      this.ticks.push(tick * this.tickStep);
  }

  /** @param {Place | undefined} hovered */
  paint(hovered) {
    const { stage, pen, view } = this;
    this.#background(0, stage.width);
    for (const time of this.ticks) pen.box(pen.theme.border, Math.round(stage.x(time)), 0, 1, stage.height, 0.6);
    for (const { lane, y } of this.rows) if (lane) this.bars.lane(lane, y);
    this.#gaps();
    this.#arrows([hovered, view.selected]);
    this.#outline(hovered, pen.theme.muted);
    this.#outline(view.selected, pen.theme.text);
    this.#ruler();
    this.#range();
    this.#labels();
  }

  /**
   * @param {number} x
   * @param {number} width
   */
  #background(x, width) {
    const { pen, stage, view } = this, current = view.selected && stage.shownAs(view.selected.lane);
    pen.box(pen.theme.surface, x, 0, width, stage.height);
    for (const { group, lane, y } of this.rows) {
      if (!lane) pen.box(pen.theme.band, x, y, width, ROW);
      else if (!group.heading && !lane.parent) pen.box(pen.theme.border, x, y, width, 1, 0.45);
      if ((lane ?? group) === current) pen.box(pen.theme.accent, x, y, width, ROW, 0.12);
    }
  }

  #gaps() {
    const { stage, pen } = this;
    for (const gap of this.gaps) {
      const left = Math.max(stage.x(gap.start), 0);
      const width = Math.max(Math.min(stage.x(gap.stop), stage.width) - left, 2);
      pen.box(GAP_COLOR, left, RULER, width, stage.height, 0.16);
      pen.box(GAP_COLOR, left, RULER, width, 3);
    }
  }

  /**
   * Those of the spans in hand, and while there are few, those that stand clear of each other.
   * @param {(Place | undefined)[]} inHand
   */
  #arrows(inHand) {
    const { model } = this.view, { theme } = this.pen, all = this.bars.drawn.filter((span) => causeOf(model, span));
    const xs = all.length <= MOST_ARROWS ? all.map(({ lane, index }) => this.stage.x(lane.spans.starts[index])) : [];
    xs.forEach((x, i) => {
      if (xs.every((other, j) => j === i || Math.abs(other - x) >= ARROW_WIDTH)) this.#arrow(all[i], theme.muted, 1);
    });
    for (const place of inHand) if (place) this.#arrow(wakeOf(model, place), theme.text, 1.5);
  }

  /**
   * @param {{ lane: Lane, index: number }} span
   * @param {string} color
   * @param {number} thickness
   */
  #arrow(span, color, thickness) {
    const { stage, pen: { context } } = this, source = causeOf(this.view.model, span);
    if (!source || !stage.rowOf.has(source) || !stage.rowOf.has(span.lane)) return;
    const x = stage.x(span.lane.spans.starts[span.index]);
    const from = stage.y(source) + ROW / 2, to = stage.y(span.lane) + ROW / 2;
    const sign = Math.sign(to - from), tip = to - sign * BAR / 2;
    context.strokeStyle = context.fillStyle = color;
    context.lineWidth = thickness;
    context.stroke(new Path2D(`M${x} ${from}V${tip - sign * 4}`));
    context.fill(new Path2D(`M${x} ${tip}l3 ${-sign * 6}h-6zM${x - 2} ${from}a2 2 0 1 0 0-.01z`));
  }

  /**
   * A place between spans gets a line.
   * @param {Place | undefined} place
   * @param {string} color
   */
  #outline(place, color) {
    const { stage, pen: { context } } = this;
    if (!place || !stage.rowOf.has(place.lane)) return;
    const [left, right] = place.index < 0 ? [stage.x(place.time), stage.x(place.time)] : edges(stage, place);
    if (!(right >= left)) return;
    context.strokeStyle = color;
    context.lineWidth = 1.5;
    context.strokeRect(left - 0.5, stage.y(place.lane) + 1.5, right - left + 1, ROW - 3);
  }

  #ruler() {
    const { stage, pen } = this, { theme } = pen, { first, last } = this.view.model;
    const [scale, unit] = unitFor(stage.to);
    const decimals = Math.max(Math.ceil(Math.log10(scale / this.tickStep) - 1e-9), 0);
    pen.box(theme.surface, 0, 0, stage.width, RULER);
    pen.box(theme.border, 0, RULER - 1, stage.width, 1);
    let free = 0;
    for (const time of this.ticks) {
      const x = stage.x(time), label = `${(time / scale).toFixed(decimals)} ${unit}`;
      pen.box(theme.border, Math.round(x), 5, 1, RULER - 5);
      const end = x + 5 + pen.widthOf(label);
      if (x < free || end > stage.width) continue;
      pen.text(theme.muted, label, x + 5, RULER / 2);
      free = end + TICK_GAP;
    }
    // Which part of the whole is in view.
    const perTime = stage.plotWidth / (last - first), left = stage.labelWidth + (stage.from - first) * perTime;
    if (stage.length < last - first)
      pen.box(theme.accent, Math.min(left, stage.width - 4), 0, Math.max(stage.length * perTime, 4), 3);
  }

  #range() {
    const { stage, pen } = this, range = this.view.range.value;
    if (!range) return;
    const [left, right] = range.map((time) => Math.min(Math.max(stage.x(time), 0), stage.width));
    pen.box(pen.theme.accent, left, 0, right - left, stage.height, 0.16);
    for (const x of [left, right]) pen.box(pen.theme.accent, Math.round(x), 0, 1, stage.height);
  }

  #labels() {
    const { stage, pen, view } = this, { theme, context } = pen, room = stage.labelWidth;
    this.#background(0, room);
    for (const { group, lane, y } of this.rows) {
      const middle = y + ROW / 2 + 0.5, { name, tid, peak, unit } = lane?.data ?? { name: group.name, tid: group.pid };
      const aside = unit ? `0–${peak} ${unit}` : `${tid ?? ""}`, asideWidth = pen.widthOf(aside);
      const indent = lane ? (group.heading ? 24 : 8) + (lane.parent ? 10 : 0) : 20;
      const hasRoomForBoth = indent + asideWidth + Math.min(pen.widthOf(name), LEAST_NAME) + 14 <= room;
      if (!lane) pen.text(theme.muted, view.folded.has(group.id) ? "▸" : "▾", 7, middle);
      if (hasRoomForBoth) pen.text(theme.muted, aside, room - 8 - asideWidth, middle);
      context.font = lane ? pen.font : `600 ${pen.font}`;
      pen.text(lane?.parent ? theme.muted : theme.text, name, indent, middle,
        room - indent - (hasRoomForBoth ? asideWidth + 14 : 4));
      context.font = pen.font;
    }
    if (!this.rows.length) pen.text(theme.muted, "No lane matches", 8, RULER + ROW / 2, room - 12);
    pen.box(theme.surface, 0, 0, room, RULER);
    pen.box(theme.border, 0, RULER - 1, room, 1);
    pen.text(theme.muted, `from ${formatTimestamp(view.model.origin, 0)} s`, 8, RULER / 2, room - 12);
    pen.box(theme.border, room - 1, 0, 1, stage.height);
  }
}
