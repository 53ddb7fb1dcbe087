// Transitions: when a result changed, why, and by whom.

import { get } from "./api.js";
import { h } from "./dom.js";
import { chips, clearFilters, searchBox, textFilter, toolbar } from "./filters.js";
import { ago, moment } from "./format.js";
import { PLACE, pick } from "./route.js";
import { briefly } from "./violations.js";
import { actor, badge, empty, heading, paged, paging, subjectLink, table } from "./widgets.js";

/** @import { Result, Transition, View } from "./types.d.ts" */

const LINKED = [...PLACE, "group", "kind", "name"];

/** @type {Record<string, string>} */
const CAUSES = {
  write: "The object was written",
  context: "Its context changed",
  rules: "The rules changed",
  time: "Time passed",
  observed: "Seen by the audit",
  deleted: "The object was deleted",
};

/** @type {View} */
export async function historyView(query) {
  const filters = pick(query, [...LINKED, "search", "namespace", "policy"]);
  const { total, transitions } = await get("history", { ...filters, ...paging(query) });
  const nothing = () =>
    Object.keys(filters).length > 0
      ? empty("No transitions match", "Try fewer filters.", clearFilters())
      : empty("No history yet", "A row appears here when an object starts or stops failing a policy.");
  return () => [
    heading("History", "Every change of a result, the newest first."),
    toolbar(
      searchBox("Search history"),
      textFilter("namespace", "Namespace"),
      textFilter("policy", "Policy"),
      chips(LINKED),
    ),
    h("div", { class: "card" }, paged(total, transitionTable(transitions, "any subject"), nothing())),
  ];
}

/** @param {Result | null} result */
function outcome(result) {
  return result ? badge(result) : badge("none", "no result");
}

/**
 * @param {Transition[]} transitions
 * @param {"one subject" | "any subject"} about
 */
export function transitionTable(transitions, about) {
  return table(transitions, ({ id }) => id, [
    { title: "When", cell: ({ at }) => [ago(at), h("small", {}, moment(at))], shape: "tight" },
    about === "any subject" && { title: "Object", cell: ({ subject }) => subjectLink(subject) },
    { title: "Change", cell: ({ from, to }) => [outcome(from), " → ", outcome(to)], shape: "tight" },
    {
      title: "Policy",
      cell: ({ policy, violations, reason }) => [
        h("span", { class: "name" }, policy),
        briefly(violations),
        reason && h("small", {}, reason),
      ],
      shape: "wide",
    },
    {
      title: "Cause",
      cell: ({ cause }) => [CAUSES[cause.type] ?? cause.type, cause.object && h("small", {}, cause.object)],
    },
    { title: "By", cell: ({ by }) => actor(by) },
  ]);
}
