// The timeline's data: lanes of spans, and what they cover of any stretch of time.
// Times are nanoseconds since the start of the timeline.

const BLOCK = 16; // spans that are summed beforehand, to be taken as one when they fit in a column

function unitFor(ns) {
  return [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]].find(([least]) => ns >= least) ?? [1, "ns"];
}

function formatDuration(ns) {
  const [scale, unit] = unitFor(ns);
  return `${+(ns / scale).toPrecision(4)} ${unit}`;
}

function spread(columns, offset, width, from, to, height) {
  from = Math.max(from, 0);
  to = Math.min(to, width);
  for (let column = Math.floor(from); column < to; column++)
    columns[offset + column] += (Math.min(to, column + 1) - Math.max(from, column)) * height;
}

class Lane {
  constructor(description, packed, group) {
    Object.assign(this, description);
    this.group = group;
    this.children = [];
    this.label = this.tid === undefined ? this.name : `${this.name} ${this.tid}`;
    this.unpack(atob(packed));
    this.summarize();
  }

  // The inverse of spans:write_packed() in the engine.
  unpack(bytes) {
    const count = this.count;
    const starts = this.starts = new Float64Array(count), stops = this.stops = new Float64Array(count);
    const styles = this.styles = new Uint8Array(count), details = this.details = new Uint32Array(count);
    const values = this.values = new Float64Array(count);
    let at = 0, start = 0;
    function varint() {
      for (let number = 0, scale = 1; ; scale *= 128) {
        const byte = bytes.charCodeAt(at++);
        number += (byte & 127) * scale;
        if (!(byte & 128)) return number;
      }
    }
    for (let i = 0; i < count; i++) {
      starts[i] = start += varint();
      stops[i] = start + varint();
      styles[i] = varint() - 1;
      details[i] = varint();
      values[i] = varint() - 1;
    }
  }

  summarize() {
    const seen = new Uint8Array(256);
    for (let i = 0; i < this.count; i++) seen[this.styles[i]] = 1;
    this.used = [...seen.keys()].filter((style) => seen[style]);
    this.slots = new Uint8Array(256);
    this.used.forEach((style, slot) => this.slots[style] = slot);
    this.peak = this.unit ? this.values.reduce((a, b) => Math.max(a, b), 1) : 1;
    this.totals = new Float64Array(this.used.length);
    this.blocks = new Float64Array(Math.ceil(this.count / BLOCK) * this.used.length);
    for (let i = 0; i < this.count; i++) {
      const slot = this.slots[this.styles[i]], area = (this.stops[i] - this.starts[i]) * this.height(i);
      this.blocks[Math.floor(i / BLOCK) * this.used.length + slot] += area;
      this.totals[slot] += area;
    }
  }

  height(index) {
    return this.unit ? this.values[index] / this.peak : 1;
  }

  total(style) {
    return this.used.includes(style) ? this.totals[this.slots[style]] : 0;
  }

  // The last span that starts at or before this time, or -1.
  before(time) {
    let low = 0, high = this.count;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.starts[middle] <= time) low = middle + 1;
      else high = middle;
    }
    return low - 1;
  }

  // The indices from `first` up to `end` are the spans that touch a stretch.
  between(from, to) {
    const index = this.before(from);
    return [index >= 0 && this.stops[index] >= from ? index : index + 1, this.before(to) + 1];
  }

  // The span at this time, or else the nearest within `reach`, or else -1.
  nearest(time, reach) {
    const index = this.before(time);
    const behind = index < 0 ? Infinity : Math.max(time - this.stops[index], 0);
    const ahead = index + 1 < this.count ? this.starts[index + 1] - time : Infinity;
    return Math.min(behind, ahead) > reach ? -1 : behind <= ahead ? index : index + 1;
  }

  // For each style in `used`, one after another, the share that it covers of each column.
  coverage(origin, step, width) {
    const { starts, stops, blocks } = this, slots = this.used.length;
    const columns = new Float32Array(slots * width);
    for (let [i, end] = this.between(origin, origin + step * width); i < end;) {
      const from = (starts[i] - origin) / step;
      const to = i % BLOCK === 0 && i + BLOCK <= end ? (stops[i + BLOCK - 1] - origin) / step : from;
      if (to > from && to - from <= 1) {
        for (let slot = 0; slot < slots; slot++)
          spread(columns, slot * width, width, from, to, blocks[i / BLOCK * slots + slot] / step / (to - from));
        i += BLOCK;
      } else {
        spread(columns, this.slots[this.styles[i]] * width, width, from, (stops[i] - origin) / step, this.height(i));
        i++;
      }
    }
    return columns;
  }
}

function loadTimeline(root) {
  const data = JSON.parse(root.querySelector(".description").textContent);
  const packed = root.querySelector(".spans").textContent.split(",");
  data.lanes = new Map();
  for (const group of data.groups) {
    const lanes = group.lanes.map((description) => {
      const lane = new Lane(description, packed[data.lanes.size], group);
      data.lanes.set(lane.id, lane);
      lane.parent = data.lanes.get(description.parent);
      lane.parent?.children.push(lane);
      return lane;
    });
    group.lanes = lanes.filter((lane) => !lane.parent);
  }
  data.details = [null, ...data.details.map(({ text, lane }) => ({ text, lane: data.lanes.get(lane) }))];
  data.used = [...new Set([...data.lanes.values()].flatMap((lane) => lane.used))].sort((a, b) => a - b);
  return data;
}

// The ways to sort: each has a name, and what to compare of a list of lanes, least first.
function sortOrders(data) {
  const sum = (lanes, styles) => lanes.flatMap((lane) => [lane, ...lane.children])
    .reduce((total, lane) => styles.reduce((more, style) => more + lane.total(style), total), 0);
  const sortable = [...data.lanes.values()].filter((lane) => !lane.group.pinned && !lane.unit);
  const styles = data.used.filter((style) => sortable.some((lane) => lane.total(style) > 0));
  return [
    { name: "activity", key: (lanes) => -sum(lanes, styles.filter((style) => data.styles[style].busy)) },
    { name: "id", key: () => 0 },
    { name: "name", key: (lanes, name) => name.toLowerCase() },
    { name: "start", key: (lanes) => lanes.reduce((time, lane) => Math.min(time, lane.starts[0] ?? time), Infinity) },
    ...styles.map((style) => ({ name: data.styles[style].name, key: (lanes) => -sum(lanes, [style]) })),
  ];
}

// The rows to show, from the top: each a group's heading or a lane.
function arrangeRows(data, filter, order, collapsed) {
  const words = filter.toLowerCase().split(/[\s,]+/).filter(Boolean);
  const matches = (lane) => !words.length || words.some((word) => /^\d+$/.test(word)
    ? +word === lane.tid || +word === lane.group.pid
    : `${lane.group.name}\n${lane.name}`.toLowerCase().includes(word));
  const sorted = (items, key) => items.map((item) => [key(item), item])
    .sort(([a], [b]) => (a > b) - (a < b)).map(([, item]) => item);
  const pinned = data.groups.filter((group) => group.pinned), others = data.groups.filter((group) => !group.pinned);
  return [...pinned, ...sorted(others, (group) => order.key(group.lanes, group.name))].flatMap((group) => {
    const lanes = group.pinned ? group.lanes
      : sorted(group.lanes.filter(matches), (lane) => order.key([lane], lane.name));
    if (!lanes.length) return [];
    const shown = collapsed.has(group) ? [] : lanes.flatMap((lane) => [lane, ...lane.children]);
    return [...group.heading ? [{ group }] : [], ...shown.map((lane) => ({ group, lane }))];
  });
}
