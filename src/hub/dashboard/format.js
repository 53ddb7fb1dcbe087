// Numbers, times and prose as people read them.

import { h } from "./dom.js";

export const DAY_MS = 86_400_000;

/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNITS = [
  ["day", DAY_MS],
  ["hour", 3_600_000],
  ["minute", 60_000],
];
const relative = new Intl.RelativeTimeFormat("en");
const numbers = new Intl.NumberFormat("en");
const moments = new Intl.DateTimeFormat("en", {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
});

/** @param {number} value */
export function number(value) {
  return numbers.format(value);
}

/**
 * @param {number} count
 * @param {string} one
 * @param {string} many
 */
export function plural(count, one, many = `${one}s`) {
  return `${number(count)} ${count === 1 ? one : many}`;
}

/** @param {string} at */
export function moment(at) {
  return moments.format(new Date(at));
}

/**
 * "3 hours ago", with the exact time on hover.
 * @param {string} at
 */
export function ago(at) {
  const offset = Date.parse(at) - Date.now();
  const unit = UNITS.find(([, length]) => Math.abs(offset) >= length);
  const text = unit ? relative.format(Math.round(offset / unit[1]), unit[0]) : "just now";
  return h("time", { datetime: at, title: new Date(at).toString() }, text);
}

/**
 * A policy author's words, with what stands between backticks set as code.
 * @param {string} text
 */
export function prose(text) {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));
}
