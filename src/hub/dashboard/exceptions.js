// Who is excused from what, why, and until when.

import { get } from "./api.js";
import { h } from "./dom.js";
import { chips, clearFilters } from "./filters.js";
import { ago, DAY_MS } from "./format.js";
import { link, PLACE, pick } from "./route.js";
import { badge, empty, heading, paged, paging, table } from "./widgets.js";

/** @import { Exception, View } from "./types.d.ts" */

const SOON_MS = 14 * DAY_MS;

/** @param {Exception} exception */
function timeLeft({ expiresAt }) {
  return expiresAt ? Date.parse(expiresAt) - Date.now() : Number.POSITIVE_INFINITY;
}

/** @param {Exception} exception */
export function expiresSoon(exception) {
  return timeLeft(exception) > 0 && timeLeft(exception) < SOON_MS;
}

/** @param {Exception} exception */
export function expiry(exception) {
  if (!exception.expiresAt) return "never";
  const when = ago(exception.expiresAt);
  if (timeLeft(exception) <= 0) return badge("fail", ["expired ", when]);
  return expiresSoon(exception) ? badge("warned", when) : when;
}

/** @type {View} */
export async function exceptionsView(query) {
  const place = pick(query, PLACE);
  const { total, exceptions } = await get("exceptions", { ...place, ...paging(query) });
  const nothing = () =>
    Object.keys(place).length > 0
      ? empty("No exceptions match", "Try fewer filters.", clearFilters())
      : empty("No exceptions", [h("code", {}, "parapet exception new"), " writes one, with an owner and an expiry."]);
  return () => [
    heading("Exceptions", "Who is excused from what, the soonest to expire first.", chips(PLACE)),
    h("div", { class: "card" }, paged(total, exceptionTable(exceptions), nothing())),
  ];
}

/** @param {Exception[]} exceptions */
function exceptionTable(exceptions) {
  const named = (/** @type {Exception} */ { cluster, namespace, name }) => [
    h("span", { class: "name" }, name),
    h("small", {}, `${namespace || "cluster-wide"} · ${cluster}`),
  ];
  const policies = (/** @type {Exception} */ { cluster, namespace, policies }) =>
    policies.map((policy) =>
      h("a", { class: "tag", href: link("findings", { cluster, namespace, policy, result: "exempt" }) }, policy),
    );
  const covers = (/** @type {Exception} */ { workloads = [], container, image, path }) => [
    workloads.map(({ kind, name }) => (kind ? `${kind}/${name}` : name)).join(", ") || "Any workload",
    Object.entries({ container, image, path }).map(([limit, value]) => value && h("small", {}, `${limit} ${value}`)),
  ];
  return table(exceptions, ({ cluster, namespace, name }) => [cluster, namespace, name], [
    { title: "Exception", cell: named },
    { title: "Policies", cell: policies },
    { title: "Covers", cell: covers },
    { title: "Reason and owner", cell: ({ reason, owner }) => [reason, h("small", {}, owner)] },
    { title: "Expires", cell: expiry, shape: "tight" },
  ]);
}
