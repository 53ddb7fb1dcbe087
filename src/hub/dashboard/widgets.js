// The small parts that several views share.

import { h, svg } from "./dom.js";
import { ago, number } from "./format.js";
import { amended, link, route, subjectQuery } from "./route.js";

/** @import { Actor, Child, Result, Severity, Subject, Summary } from "./types.d.ts" */

export const PAGE_SIZE = 50;
const REASONS_SHOWN = 4;

/** @type {Result[]} */
export const RESULTS = ["fail", "error", "exempt", "pass"];

/**
 * A word in a pill. The style sheet gives each known one a colour.
 * @param {string} word
 * @param {Child} label
 */
export function badge(word, label = word.replaceAll("-", " ")) {
  return h("span", { class: "badge", "data-tone": word }, label);
}

/** @param {Severity} level */
export function severity(level) {
  return h("span", { class: "severity", "data-tone": level }, level);
}

/**
 * @param {Child} title
 * @param {Child} lead
 * @param {Child[]} actions
 */
export function heading(title, lead, ...actions) {
  return h(
    "header",
    { class: "heading" },
    h("div", {}, h("h1", {}, title), h("p", { class: "muted" }, lead)),
    h("div", { class: "row" }, actions),
  );
}

/**
 * @param {string} title
 * @param {Child} aside
 * @param {Child[]} content
 */
export function card(title, aside, ...content) {
  const header = h("header", {}, h("h2", {}, title), aside);
  return h("section", { class: "card", "aria-label": title, "data-key": title }, header, content);
}

/**
 * @param {string} title
 * @param {Child} detail
 * @param {Child} [action]
 */
export function empty(title, detail, action) {
  return h("div", { class: "empty" }, h("strong", {}, title), h("p", { class: "muted" }, detail), action);
}

/**
 * The first few of a list that can be long, with the rest a click away.
 * @template Item
 * @param {Item[]} items
 * @param {number} shown
 * @param {(some: Item[]) => Child} draw
 */
export function folded(items, shown, draw) {
  if (items.length <= shown + 1) return draw(items);
  const rest = items.slice(shown);
  return [
    draw(items.slice(0, shown)),
    h("details", { class: "rest" }, h("summary", {}, `${number(rest.length)} more`), h("div", {}, draw(rest))),
  ];
}

/** @param {string[]} reasons */
export function reasonList(reasons) {
  return h(
    "ul",
    { class: "reasons" },
    reasons.map((reason) => h("li", {}, reason)),
  );
}

/** @param {string} at The hub gives the epoch for a cluster that is enrolled but has not reported. */
export function lastHeard(at) {
  return Date.parse(at) === 0 ? "never" : ago(at);
}

/**
 * @param {string} title
 * @param {string[]} reasons
 */
export function caution(title, reasons) {
  const list = folded(reasons, REASONS_SHOWN, reasonList);
  return reasons.length > 0 && h("div", { class: "caution" }, h("strong", {}, title), list);
}

/**
 * @template Item
 * @typedef {object} Column
 * @property {Child} title
 * @property {(item: Item) => Child} cell
 * @property {"wide" | "tight" | "figure"} [shape]
 */

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => unknown} key Tells the rows apart from one refresh to the next.
 * @param {(Column<Item> | false)[]} optionalColumns
 */
export function table(items, key, optionalColumns) {
  const columns = optionalColumns.filter((column) => column !== false);
  const titles = columns.map(({ title, shape }) => h("th", { scope: "col", class: shape }, title));
  const cells = (/** @type {Item} */ item) => columns.map(({ cell, shape }) => h("td", { class: shape }, cell(item)));
  const rows = items.map((item) => h("tr", { "data-key": JSON.stringify(key(item)) }, cells(item)));
  return h("table", {}, h("thead", {}, h("tr", {}, titles)), h("tbody", {}, rows));
}

/**
 * The `limit` and `offset` of the page that the address names.
 * @param {Record<string, string>} query
 */
export function paging(query) {
  const page = Math.max(1, Number.parseInt(query.page ?? "", 10) || 1);
  return { limit: PAGE_SIZE, offset: (page - 1) * PAGE_SIZE };
}

/**
 * One page of a list and the way to the others, or `nothing` if the list is empty.
 * @param {number} total
 * @param {Child} rows
 * @param {Child} nothing
 */
export function paged(total, rows, nothing) {
  if (total === 0) return nothing;
  const { offset } = paging(route().query);
  const [page, last] = [offset / PAGE_SIZE + 1, Math.ceil(total / PAGE_SIZE)];
  const step = (/** @type {string} */ label, /** @type {number} */ to) => {
    const href = to >= 1 && to <= last && to !== page && amended({ page: to > 1 ? to : undefined });
    const onclick = (/** @type {{currentTarget: Element}} */ event) =>
      event.currentTarget.closest(".card")?.scrollIntoView();
    return h("a", { class: "button", href, onclick }, label);
  };
  if (page > last) return empty("The list ends before this page", "", step("Go to the last page", last));
  const range = `${number(offset + 1)}–${number(Math.min(offset + PAGE_SIZE, total))} of ${number(total)}`;
  const steps = last > 1 && [step("First", 1), step("Previous", page - 1), step("Next", page + 1), step("Last", last)];
  return [rows, h("nav", { class: "pager", "aria-label": "Pages" }, h("span", { class: "muted" }, range), steps)];
}

/** @param {Subject} subject */
export function place({ cluster_name, namespace }) {
  return `${namespace || "cluster-scoped"} · ${cluster_name}`;
}

/** @param {Subject} subject */
export function subjectLink(subject) {
  return [
    h("a", { class: "name", href: link("subject", subjectQuery(subject)) }, subject.name),
    h("small", {}, `${subject.kind} · ${place(subject)}`),
  ];
}

/** @param {Actor} by */
export function actor(by) {
  if (!by) return h("span", { class: "muted" }, "—");
  const title = "This is the field manager, which the client chooses, not an authenticated user";
  return [by.name, !by.verified && h("small", { title }, "unverified")];
}

/**
 * The results as one stacked bar. It only illustrates: put the numbers beside it.
 * @param {Summary} summary
 */
export function bar(summary) {
  const total = RESULTS.reduce((sum, result) => sum + summary[result], 0);
  let start = 0;
  const parts = RESULTS.filter((result) => summary[result] > 0).map((result) => {
    const [x, width] = [start, (100 * summary[result]) / total];
    start += width;
    return svg("rect", { x: `${x}%`, width: `${width}%`, height: "100%", "data-tone": result });
  });
  return svg("svg", { class: "bar", "aria-hidden": "true" }, parts);
}

/**
 * A large number with its label.
 * @param {string} tone
 * @param {string} label
 * @param {number} count
 * @param {string} [href]
 */
export function tally(tone, label, count, href) {
  const parts = [h("strong", {}, number(count)), " ", h("span", { class: "key", "data-tone": tone }, label)];
  return h(href ? "a" : "div", { class: "tally", href }, parts);
}
