// The append-only record of changes to the rules, and of deleted events.

import { get } from "./api.js";
import { h } from "./dom.js";
import { chips, clearFilters, searchBox, toolbar } from "./filters.js";
import { ago, moment, plural } from "./format.js";
import { PLACE, pick } from "./route.js";
import { actor, badge, empty, heading, paged, paging, table } from "./widgets.js";

/** @import { Change, View } from "./types.d.ts" */

/** @type {View} */
export async function changesView(query) {
  const filters = pick(query, [...PLACE, "search"]);
  const { total, changes } = await get("changes", { ...filters, ...paging(query) });
  const nothing = () =>
    Object.keys(filters).length > 0
      ? empty("No changes match", "Try fewer filters.", clearFilters())
      : empty("No changes yet", "Changes to policies, bindings, exceptions and exemption labels appear here.");
  return () => [
    heading("Changes", "Who changed the rules, and who deleted events. Nothing here can be edited."),
    toolbar(searchBox("Search changes"), chips(PLACE)),
    h("div", { class: "card" }, paged(total, changeTable(changes), nothing())),
  ];
}

/** @param {Change[]} changes */
function changeTable(changes) {
  const what = (/** @type {Change} */ { kind, namespace, name, cluster, source }) => [
    h("span", { class: "name" }, namespace && kind !== "Namespace" ? `${namespace}/${name}` : name),
    h("small", {}, [kind, cluster, source].filter(Boolean).join(" · ")),
  ];
  return table(changes, ({ id }) => id, [
    { title: "When", cell: ({ at }) => [ago(at), h("small", {}, moment(at))], shape: "tight" },
    { title: "Action", cell: ({ action }) => badge(action), shape: "tight" },
    { title: "What", cell: what },
    { title: "Difference", cell: difference, shape: "wide" },
    { title: "By", cell: ({ by }) => actor(by) },
  ]);
}

/**
 * Every value in a document, as `path: value`.
 * @param {unknown} value
 * @param {string} path
 * @returns {string[]}
 */
function lines(value, path = "") {
  if (value === null || value === undefined) return [];
  const members = typeof value === "object" ? Object.entries(value) : [];
  if (members.length === 0)
    return [`${path && `${path}: `}${typeof value === "string" ? value : JSON.stringify(value)}`];
  return members.flatMap(([key, member]) =>
    lines(member, Array.isArray(value) ? `${path}[${key}]` : `${path && `${path}.`}${key}`),
  );
}

/** @param {Change} change */
function difference({ before, after }) {
  const [was, is] = [new Set(lines(before)), new Set(lines(after))];
  const changed = [
    ...[...was].filter((line) => !is.has(line)).map((line) => h("del", {}, `− ${line}`)),
    ...[...is].filter((line) => !was.has(line)).map((line) => h("ins", {}, `+ ${line}`)),
  ];
  const listing = h("pre", { class: "difference" }, changed);
  return changed.length > 4 ? h("details", {}, h("summary", {}, plural(changed.length, "value")), listing) : listing;
}
