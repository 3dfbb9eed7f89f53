// The timeline's controls: what is in view, what is selected, and the mouse and keys that change them.

const SHORTEST_VIEW = 50, REACH = 3;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function swatch(style) {
  const made = element("i", "");
  made.style.background = style.color;
  return made;
}

class View {
  constructor(root) {
    this.root = root;
    this.data = loadTimeline(root);
    for (const part of ["filter", "sort", "range", "key", "stage", "extent", "selection", "source", "tip"])
      this[part] = root.querySelector("." + part);
    this.canvas = root.querySelector("canvas");
    this.painter = new Painter(this);
    this.orders = sortOrders(this.data);
    this.collapsed = new Set();
    this.trail = [];
    [this.from, this.to] = [0, this.data.length];
    this.sort.append(...this.orders.map((order) => new Option("Sort by " + order.name)));
    const styles = this.data.used.map((number) => this.data.styles[number]);
    if (this.data.gaps.length) styles.push({ name: "gap in the recording", color: GAP_COLOR + "50" });
    this.key.append(...styles.map((style) => element("span", "", swatch(style), style.name)));
    this.arrange();
  }

  arrange() {
    this.rows = arrangeRows(this.data, this.filter.value, this.orders[this.sort.selectedIndex], this.collapsed);
    this.rowOf = new Map(this.rows.map((row, index) => [row.lane ?? row.group, index]));
    this.resize();
  }

  // The canvas sticks to the top of the stage, and an empty element beneath it makes the scroll bar.
  resize() {
    const total = RULER + Math.max(this.rows.length, 1) * ROW + 4;
    this.stage.style.height = total + "px";
    this.height = this.stage.clientHeight;
    this.canvas.style.height = this.height + "px";
    this.extent.style.height = total - this.height + "px";
    this.width = this.stage.clientWidth;
    this.canvas.style.width = this.width + "px";
    this.labelWidth = Math.round(Math.min(200, this.width * 0.35));
    this.plotWidth = this.width - this.labelWidth;
    this.canvas.width = this.width * devicePixelRatio;
    this.canvas.height = this.height * devicePixelRatio;
    if (this.plotWidth > 0) this.painter.paint();
    this.redraw();
  }

  redraw() {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      this.range.value = `${formatDuration(this.to - this.from)} in view`;
      this.range.title = `--time ${this.timestamp(this.from)},${this.timestamp(this.to)}`;
      if (this.plotWidth > 0) this.painter.paint();
    });
  }

  x(time) {
    return this.labelWidth + (time - this.from) / (this.to - this.from) * this.plotWidth;
  }

  y(lane) {
    return RULER + this.rowOf.get(lane) * ROW - Math.round(this.stage.scrollTop);
  }

  timeAt(x) {
    return this.from + (x - this.labelWidth) / this.plotWidth * (this.to - this.from);
  }

  rowAt(y) {
    return y < RULER ? undefined : this.rows[Math.floor((y - RULER + this.stage.scrollTop) / ROW)];
  }

  visibleRows() {
    const first = Math.max(Math.floor(this.stage.scrollTop / ROW), 0);
    return this.rows.slice(first, first + Math.ceil((this.height - RULER) / ROW) + 1)
      .map((row) => ({ ...row, y: this.y(row.lane ?? row.group) }));
  }

  gapsBetween(from, to) {
    return this.data.gaps.filter((gap) => gap.stop >= from && gap.start <= to);
  }

  // As perf prints it. The origin may be too large for a double to hold its nanoseconds.
  timestamp(time) {
    const digits = (BigInt(this.data.origin) + BigInt(Math.round(time))).toString().padStart(10, "0");
    return `${digits.slice(0, -9)}.${digits.slice(-9)}`;
  }

  show(from, length) {
    length = Math.min(Math.max(length, SHORTEST_VIEW), this.data.length);
    this.from = Math.min(Math.max(from, 0), this.data.length - length);
    this.to = this.from + length;
    this.redraw();
  }

  zoom(factor, pivot) {
    const length = this.to - this.from;
    factor = Math.max(factor, SHORTEST_VIEW / length);
    this.show(pivot - (pivot - this.from) * factor, length * factor);
  }

  pan(share) {
    this.show(this.from + (this.to - this.from) * share, this.to - this.from);
  }

  // Where keys zoom: at the pointer, or else at the selection.
  pivot() {
    const time = this.hovered?.time ?? this.selected?.time;
    return time >= this.from && time <= this.to ? time : (this.from + this.to) / 2;
  }

  spanAt(lane, time) {
    return { lane, time, index: lane.nearest(time, REACH * (this.to - this.from) / this.plotWidth) };
  }

  styleOf({ lane, index }) {
    return this.data.styles[lane.styles[index]];
  }

  linkOf({ lane, index }) {
    return this.data.details[lane.details[index]]?.lane;
  }

  causeOf(span) {
    return this.styleOf(span)?.arrow ? this.linkOf(span) : undefined;
  }

  // The span that says who caused this one: itself, or the wait that led to a run, or ended a sleep.
  wakeOf(span) {
    if (span.index < 0 || this.styleOf(span).arrow) return span;
    const neighbour = { lane: span.lane, index: span.index + (this.styleOf(span).busy ? -1 : 1) };
    return this.causeOf(neighbour) ? neighbour : span;
  }

  // Where `w` goes from a span, if anywhere.
  destinationOf(span) {
    const wake = span && this.wakeOf(span), lane = wake && this.linkOf(wake);
    if (!lane) return undefined;
    const time = wake.lane.starts[wake.index];
    return { lane, time, index: lane.nearest(time, 0), meaning: this.styleOf(wake).detail ?? "" };
  }

  describe(span) {
    if (span.index < 0) return [];
    const { lane, index } = span, style = this.styleOf(span), detail = this.data.details[lane.details[index]];
    const facts = [`${style.name} for ${formatDuration(lane.stops[index] - lane.starts[index])}`], value = lane.values[index];
    if (detail) facts.push(`${style.detail ?? ""} ${detail.text}`.trim());
    if (value >= 0) facts.push(lane.unit ? `${value} ${lane.unit}` : `${style.value ?? ""} ${value}`.trim());
    return [...facts, `at ${this.timestamp(lane.starts[index])} s`];
  }

  titleOf(lane) {
    return lane.parent ? `${lane.parent.label}: ${lane.name}` : lane.label;
  }

  sharesInView(lane) {
    const width = 256, length = this.to - this.from, columns = lane.coverage(this.from, length / width, width);
    return lane.used.flatMap((style, slot) => {
      const share = columns.subarray(slot * width, (slot + 1) * width).reduce((a, b) => a + b) / width;
      const text = `${this.data.styles[style].name} ${formatDuration(share * length)} (${(share * 100).toFixed(1)}%)`;
      return share > 0 && !lane.unit ? [element("div", "aside", swatch(this.data.styles[style]), text)] : [];
    });
  }

  tipFor(span) {
    const { lane } = span, lines = [this.titleOf(lane), ...lane.note ? [lane.note] : [], ...this.describe(span)];
    lines.push(...this.gapsBetween(span.time, span.time).slice(0, 3).map((gap) => gap.text));
    const shares = this.sharesInView(lane);
    if (shares.length) shares.unshift(element("div", "aside", "In view:"));
    return [...lines.map((line) => element("div", "", line)), ...shares];
  }

  hover(event) {
    const lane = event && this.rowAt(event.offsetY)?.lane, inPlot = event?.offsetX >= this.labelWidth;
    this.hovered = lane && (inPlot ? this.spanAt(lane, this.timeAt(event.offsetX)) : { lane, index: -1 });
    this.canvas.style.cursor = event?.offsetY < RULER ? "col-resize" : lane ? "default" : "pointer";
    this.tip.hidden = !lane;
    if (lane) {
      this.tip.replaceChildren(...this.tipFor(this.hovered));
      const beside = (at, size, limit) => (at + 16 + size > limit ? Math.max(at - 12 - size, 0) : at + 16) + "px";
      this.tip.style.left = this.tip.style.top = 0;
      this.tip.style.left = beside(event.clientX, this.tip.offsetWidth, document.documentElement.clientWidth);
      this.tip.style.top = beside(event.clientY, this.tip.offsetHeight, innerHeight);
    }
    this.redraw();
  }

  select(span) {
    this.selected = span;
    this.selection.replaceChildren();
    if (span)
      this.selection.append(element("b", "", this.titleOf(span.lane)), ["", ...this.describe(span)].join(" · "));
    const destination = this.destinationOf(span);
    this.source.hidden = !destination;
    this.source.textContent = destination ? `${destination.meaning} ${destination.lane.label} →`.trim() : "";
    this.redraw();
  }

  // Selects a span and brings it into view, even from behind the filter.
  go(span) {
    if (!span) return;
    this.hover();
    if (!this.rowOf.has(span.lane)) {
      this.collapsed.delete(span.lane.group);
      this.arrange();
    }
    if (!this.rowOf.has(span.lane)) {
      this.filter.value = "";
      this.arrange();
    }
    const y = this.y(span.lane), length = this.to - this.from;
    this.stage.scrollTop += Math.min(y - RULER - ROW, 0) + Math.max(y + 2 * ROW - this.height, 0);
    if (span.time < this.from || span.time > this.to) this.show(span.time - length / 2, length);
    this.select(span);
  }

  followLink() {
    const origin = this.selected ?? this.hovered, destination = this.destinationOf(origin);
    if (destination) this.trail.push(origin);
    this.go(destination);
  }

  stepSpan(step) {
    if (!this.selected) return this.stepLane(1);
    const { lane, index: current, time } = this.selected;
    const index = current >= 0 ? current + step : lane.before(time) + (step > 0 ? 1 : 0);
    if (index >= 0 && index < lane.count) this.go({ lane, index, time: lane.starts[index] });
  }

  stepLane(step) {
    const current = this.rowOf.get(this.selected?.lane);
    let at = current === undefined ? 0 : current + step;
    while (this.rows[at] && !this.rows[at].lane) at += current === undefined ? 1 : step;
    if (this.rows[at]) this.go(this.spanAt(this.rows[at].lane, this.selected?.time ?? (this.from + this.to) / 2));
  }

  fit(span) {
    if (!(span?.index >= 0)) return;
    const start = span.lane.starts[span.index], length = span.lane.stops[span.index] - start;
    const margin = Math.max(length / 2, SHORTEST_VIEW);
    this.show(start - margin, length + 2 * margin);
  }

  click(x, y) {
    const row = this.rowAt(y);
    if (!row) return;
    if (row.lane && x < this.labelWidth) return this.select({ lane: row.lane, index: -1, time: this.from });
    if (row.lane) return this.select(this.spanAt(row.lane, this.timeAt(x)));
    if (!this.collapsed.delete(row.group)) this.collapsed.add(row.group);
    this.arrange();
  }
}

function listenToKeys(view) {
  const actions = {
    "+": () => view.zoom(1 / 2, view.pivot()),
    "-": () => view.zoom(2, view.pivot()),
    "0": () => view.show(0, Infinity),
    ArrowLeft: () => view.pan(-0.2),
    ArrowRight: () => view.pan(0.2),
    ArrowUp: () => view.stepLane(-1),
    ArrowDown: () => view.stepLane(1),
    n: () => view.stepSpan(1),
    p: () => view.stepSpan(-1),
    f: () => view.fit(view.selected ?? view.hovered),
    w: () => view.followLink(),
    b: () => view.go(view.trail.pop()),
    s: () => {
      view.sort.selectedIndex = (view.sort.selectedIndex + 1) % view.orders.length;
      view.arrange();
    },
    "/": () => view.filter.focus(),
    Escape: () => view.select(),
  };
  const aliases = { "=": "+", h: "ArrowLeft", l: "ArrowRight", k: "ArrowUp", j: "ArrowDown" };
  document.addEventListener("keydown", (event) => {
    const action = actions[aliases[event.key] ?? event.key];
    const isOurs = view.root.contains(event.target) || view.stage.matches(":hover");
    const isShortcut = event.ctrlKey || event.metaKey || event.altKey;
    if (!action || !isOurs || isShortcut || event.target.matches("input, select")) return;
    event.preventDefault();
    action();
  });
  for (const button of view.root.querySelectorAll("[data-key]")) button.onclick = actions[button.dataset.key];
  view.filter.addEventListener("keydown", (event) => event.key === "Enter" && view.stage.focus());
  view.filter.oninput = view.sort.onchange = () => view.arrange();
}

function listenToMouse(view) {
  const { canvas, stage } = view;
  let drag;
  canvas.onpointerdown = (event) => {
    if (event.button !== 0) return;
    const { offsetX: x, offsetY: y } = event;
    drag = { x, y, time: view.timeAt(x), scroll: stage.scrollTop, marks: y < RULER || event.shiftKey };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!drag) return view.hover(event);
    drag.moved ||= Math.hypot(event.offsetX - drag.x, event.offsetY - drag.y) > REACH;
    if (!drag.moved) return;
    view.hover();
    const time = view.timeAt(event.offsetX);
    if (drag.marks) {
      view.band = [Math.min(time, drag.time), Math.max(time, drag.time)];
    } else {
      view.show(view.from + drag.time - time, view.to - view.from);
      stage.scrollTop = drag.scroll + drag.y - event.offsetY;
    }
  };
  canvas.onpointerup = () => {
    if (view.band) view.show(view.band[0], view.band[1] - view.band[0]);
    else if (drag && !drag.moved) view.click(drag.x, drag.y);
    drag = view.band = undefined;
  };
  canvas.onpointercancel = () => { drag = view.band = undefined; };
  canvas.onpointerleave = () => view.hover();
  canvas.ondblclick = () => view.fit(view.selected);
  canvas.addEventListener("wheel", (event) => {
    const unit = event.deltaMode ? ROW : 1, sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
    if (event.ctrlKey || event.metaKey || event.offsetY < RULER)
      view.zoom(2 ** (Math.max(-50, Math.min(event.deltaY * unit, 50)) / 80), view.timeAt(event.offsetX));
    else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
      view.pan(sideways * unit / view.plotWidth);
    else
      return;
    event.preventDefault();
    view.hover(event);
  }, { passive: false });
  stage.onscroll = () => view.hover();
}

const root = document.currentScript.closest(".timeline"), view = root.view = new View(root);
listenToKeys(view);
listenToMouse(view);
new ResizeObserver(() => requestAnimationFrame(() => view.resize())).observe(view.stage);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => view.redraw());
