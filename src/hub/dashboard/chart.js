// A chart over time. Its legend reads out the point under the pointer, or the one chosen with the arrow keys.

import { h, svg } from "./dom.js";
import { moment, number } from "./format.js";
import { redraw } from "./live.js";

/** @import { Point } from "./types.d.ts" */
/** @typedef {{field: Exclude<keyof Point, "at">, label: string}} Series */

/** @type {{chart: string, index: number} | null} */
let cursor = null;

/**
 * The top of the axis: a round number whose half is whole.
 * @param {number} highest
 */
function ceiling(highest) {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(highest, 1)));
  const tops = [1, 1.2, 1.6, 2, 3, 4, 6, 8, 10].map((factor) => factor * magnitude);
  return tops.find((top) => top > highest && top % 2 === 0) ?? 10 * magnitude;
}

/**
 * A level holds until the next point, so it is drawn as steps.
 * @param {number[]} heights
 */
function steps(heights) {
  const outline = heights.map((y, x) => `${x ? "V" : "M0 "}${y}H${x + 1}`).join("");
  return [svg("path", { class: "area", d: `${outline}V100H0z` }), svg("path", { class: "line", d: outline })];
}

/** @param {number[]} heights */
function columns(heights) {
  const width = Math.min(0.7, heights.length / 30);
  return svg("path", { d: heights.map((y, x) => `M${x + (1 - width) / 2} 100V${y}h${width}V100z`).join("") });
}

/**
 * @param {string} name
 * @param {number} length
 */
function cursorHandlers(name, length) {
  const move = (/** @type {number | null} */ to) => {
    const index = to === null ? undefined : Math.max(0, Math.min(length - 1, to));
    if (index === cursor?.index) return;
    cursor = index === undefined ? null : { chart: name, index };
    redraw();
  };
  return {
    onpointermove: (/** @type {PointerEvent & {currentTarget: Element}} */ event) => {
      const box = event.currentTarget.getBoundingClientRect();
      move(Math.floor((length * (event.clientX - box.left)) / box.width));
    },
    onkeydown: (/** @type {KeyboardEvent} */ { key }) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
      if (step) move((cursor?.index ?? length) + step);
    },
    onpointerleave: () => move(null),
    onblur: () => move(null),
  };
}

/**
 * @param {string} name
 * @param {"levels" | "counts"} kind Levels are read at a moment; counts add up over the range.
 * @param {Point[]} points
 * @param {Series[]} series
 */
export function chart(name, kind, points, series) {
  const [first, last] = [points[0], points.at(-1)];
  if (!first || !last) return h("p", { class: "empty muted" }, "Nothing has been recorded yet.");
  const top = ceiling(Math.max(...points.flatMap((point) => series.map(({ field }) => point[field]))));
  const index = cursor?.chart === name ? cursor.index : -1;
  const chosen = points[index];

  const shapes = series
    .filter(({ field }, position) => position === 0 || points.some((point) => point[field] > 0))
    .map(({ field }) => {
      const heights = points.map((point) => 100 - (100 * point[field]) / top);
      return svg("g", { "data-tone": field }, kind === "levels" ? steps(heights) : columns(heights));
    });
  const plot = svg(
    "svg",
    { viewBox: `0 0 ${points.length} 100`, preserveAspectRatio: "none", "aria-hidden": "true" },
    svg("path", { class: "grid", d: [0, 50, 100].map((y) => `M0 ${y}H${points.length}`).join("") }),
    shapes.reverse(),
    chosen && svg("path", { class: "cursor", d: `M${index + 0.5} 0V100` }),
  );
  const legend = series.map(({ field, label }) => {
    const overall = kind === "levels" ? last[field] : points.reduce((sum, point) => sum + point[field], 0);
    return h("span", { class: "key", "data-tone": field }, h("b", {}, number(chosen?.[field] ?? overall)), ` ${label}`);
  });
  const when = chosen ? moment(chosen.at) : { levels: "now", counts: "in this range" }[kind];
  const spans = (/** @type {string[]} */ texts) => texts.map((text) => h("span", {}, text));
  const label = `${name}. The left and right arrow keys step through time.`;
  return h(
    "figure",
    { class: "chart" },
    h("figcaption", { "aria-live": chosen ? "polite" : "off" }, legend, h("span", { class: "muted" }, when)),
    h("div", { class: "y-axis", "aria-hidden": "true" }, spans([top, top / 2, 0].map(number))),
    h(
      "div",
      { class: "plot", tabindex: 0, role: "img", "aria-label": label, ...cursorHandlers(name, points.length) },
      plot,
    ),
    h("div", { class: "x-axis", "aria-hidden": "true" }, spans([moment(first.at), "now"])),
  );
}
