// The current results, one row for each object and policy.

import { get, url } from "./api.js";
import { h } from "./dom.js";
import { amend, checkbox, chips, clearFilters, searchBox, selectFilter, textFilter, toolbar } from "./filters.js";
import { ago } from "./format.js";
import { amended, link, PLACE, pick, route, subjectQuery } from "./route.js";
import { briefly } from "./violations.js";
import { badge, empty, heading, paged, paging, severity, subjectLink, table } from "./widgets.js";

/** @import { Finding, View } from "./types.d.ts" */

const LINKED = [...PLACE, "group", "kind", "name", "app", "workload", "binding", "control"];
const FILTERS = [...LINKED, "search", "result", "namespace", "policy", "pack", "severity", "mode"];

/** @type {View} */
export async function findingsView(query) {
  const chosen = pick(query, FILTERS);
  const filters = { ...chosen, inherited: query.inherited === "true" ? undefined : "false" };
  const [{ total, findings }, { policies }] = await Promise.all([
    get("findings", { ...filters, ...paging(query) }),
    get("policies", pick(query, PLACE)),
  ]);
  const packs = policies.flatMap((policy) => Object.keys(policy.packs)).sort();
  const nothing = () =>
    Object.keys(chosen).length > 0
      ? empty("No findings match", "Try fewer filters, or all results.", clearFilters())
      : empty("No failing results", [
          "The ",
          h("a", { href: link("", pick(query, PLACE)) }, "overview"),
          " says whether everything could be audited.",
        ]);
  return () => [
    heading(
      "Findings",
      "What the audit sees in the cluster now.",
      h("a", { class: "button", href: link("breakdown", pick(query, [...PLACE, "namespace"])) }, "Breakdown"),
      h(
        "a",
        { class: "button", href: url("findings", { ...filters, format: "csv" }), download: "findings.csv" },
        "Download CSV",
      ),
    ),
    toolbar(
      searchBox("Search findings"),
      textFilter("namespace", "Namespace"),
      selectFilter("result", "Result: fail", ["error", "exempt", "pass", "all"], (result) => `Result: ${result}`),
      selectFilter("severity", "Any severity", ["low", "medium", "high", "critical"], (level) => `At least ${level}`),
      selectFilter("mode", "Any mode", ["audit", "warn", "enforce"]),
      selectFilter("pack", "Any pack", packs),
      selectFilter("policy", "Any policy", policies.map(({ name }) => name).sort()),
      checkbox("Show inherited", route().query.inherited === "true", (on) => amend({ inherited: on ? "true" : "" })),
      chips(LINKED),
    ),
    h("div", { class: "card" }, paged(total, findingTable(findings), nothing())),
  ];
}

/** @param {Finding} finding */
export function findingKey({ subject, binding, policy }) {
  return [subjectQuery(subject), binding, policy];
}

/** @param {Finding[]} findings */
export function findingTable(findings) {
  const policy = (/** @type {Finding} */ { policy }) =>
    route().view === "findings"
      ? h("a", { class: "count", href: amended({ policy }), title: "Show only this policy" }, policy)
      : policy;
  const detail = (/** @type {Finding} */ { violations, reason, inherited, workload }) => [
    briefly(violations),
    reason && h("small", {}, reason),
    inherited && h("small", {}, `Inherited from ${workload}`),
  ];
  return table(findings, findingKey, [
    { title: "Result", cell: ({ result }) => badge(result), shape: "tight" },
    { title: "Object", cell: ({ subject }) => subjectLink(subject) },
    { title: "Policy", cell: policy },
    { title: "Detail", cell: detail, shape: "wide" },
    { title: "Severity", cell: (finding) => severity(finding.severity), shape: "tight" },
    {
      title: "Mode",
      cell: ({ mode, capped_by }) => [mode, capped_by && h("small", { title: capped_by }, "capped")],
      shape: "tight",
    },
    { title: "Since", cell: ({ since }) => (since ? ago(since) : "—"), shape: "tight" },
  ]);
}
