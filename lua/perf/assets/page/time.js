// Times as people read them. A widget counts nanoseconds from an origin of its own, since a double cannot hold the
// nanoseconds of a long uptime; a timestamp is the recording's clock in seconds, as perf prints it.

/** @type {[number, string][]} */
const UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]];
const DECIMALS = 9;

/**
 * The largest unit that fits, as its nanoseconds and its name.
 * @param {number} ns
 * @returns {[number, string]}
 */
export function unitFor(ns) {
  return UNITS.find(([least]) => ns >= least) ?? [1, "ns"];
}

/** @param {number} ns */
export function formatDuration(ns) {
  const [scale, unit] = unitFor(ns);
  return `${Number((ns / scale).toPrecision(4))} ${unit}`;
}

/**
 * @param {bigint} origin
 * @param {number} time
 */
export function formatTimestamp(origin, time) {
  const digits = (origin + BigInt(Math.round(time))).toString().padStart(DECIMALS + 1, "0");
  return `${digits.slice(0, -DECIMALS)}.${digits.slice(-DECIMALS)}`;
}

/**
 * @param {bigint} origin
 * @param {string} text
 * @returns {number} NaN if it is no timestamp
 */
export function parseTimestamp(origin, text) {
  const [, seconds, fraction = ""] = /^(\d+)(?:\.(\d{0,9}))?$/.exec(text) ?? [];
  return seconds ? Number(BigInt(seconds + fraction.padEnd(DECIMALS, "0")) - origin) : NaN;
}

/**
 * A time since the origin, with enough digits to place something of this length.
 * @param {number} time
 * @param {number} length
 */
export function formatMoment(time, length) {
  const [scale, unit] = unitFor(Math.abs(time));
  const decimals = Math.max(Math.ceil(Math.log10(scale / Math.max(length / 100, 1))), 3);
  return `${Number((time / scale).toFixed(decimals))} ${unit}`;
}
