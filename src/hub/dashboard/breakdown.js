// Results counted by cluster, namespace, app, policy, pack, control or kind, the worst first.

import { get } from "./api.js";
import { h } from "./dom.js";
import { chips, switcher, toolbar } from "./filters.js";
import { number } from "./format.js";
import { CLUSTER_SCOPED, link, PLACE, pick } from "./route.js";
import { bar, empty, heading, paged, paging, table } from "./widgets.js";

/** @import { Column } from "./widgets.js" */
/** @import { Group, Query, Result, View } from "./types.d.ts" */

const DIMENSIONS = ["cluster", "namespace", "app", "policy", "pack", "control", "kind"];
const SCOPE = [...PLACE, "namespace", "pack"];

/**
 * The filters that select a group's findings.
 * @param {string} by
 * @param {string} key
 * @returns {Query}
 */
function filtersOf(by, key) {
  if (by === "namespace") return { namespace: key || CLUSTER_SCOPED };
  if (by !== "app") return { [by]: key };
  const slash = key.indexOf("/");
  return { namespace: key.slice(0, Math.max(slash, 0)) || CLUSTER_SCOPED, app: key.slice(slash + 1) };
}

/**
 * @param {string} by
 * @param {Group[]} groups
 * @param {Query} scope
 * @param {"brief" | "full"} detail
 */
export function groupTable(by, groups, scope, detail) {
  const findings = (/** @type {Group} */ { key }, /** @type {string} */ result) =>
    link("findings", { ...scope, ...filtersOf(by, key), result });
  const name = (/** @type {Group} */ group) => {
    const label = group.key.replace(/^\//, "") || "cluster-scoped";
    return h("a", { href: findings(group, group.fail ? "" : "all"), title: label }, label);
  };
  /** @type {(result: Result, title: string) => Column<Group>} */
  const count = (result, title) => ({
    title,
    shape: "figure",
    cell: (group) =>
      group[result]
        ? h("a", { class: "count", href: findings(group, result) }, number(group[result]))
        : h("span", { class: "muted" }, "0"),
  });
  const full = detail === "full";
  return table(groups, ({ key }) => key, [
    { title: by, cell: name, shape: "wide" },
    { title: "Results", cell: bar, shape: "tight" },
    count("fail", "Failing"),
    (full || groups.some(({ error }) => error > 0)) && count("error", "Errors"),
    full && count("exempt", "Exempt"),
    full && count("pass", "Passing"),
  ]);
}

/** @type {View} */
export async function breakdownView(query) {
  const [scope, by] = [pick(query, SCOPE), query.by || "namespace"];
  const { total, groups } = await get("groups", { ...scope, by, inherited: "false", ...paging(query) });
  return () => [
    heading(`Results by ${by}`, "The worst first. A Pod that only repeats its workload's result is not counted again."),
    toolbar(
      switcher(
        "by",
        DIMENSIONS.map((name) => [name, `By ${name}`]),
        by,
      ),
      chips(SCOPE),
    ),
    h(
      "div",
      { class: "card" },
      paged(total, groupTable(by, groups, scope, "full"), empty("No results", "Nothing here has been audited.")),
    ),
  ];
}
