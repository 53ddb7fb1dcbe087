// What was wrong, where, and what to do about it.

import { h } from "./dom.js";
import { plural, prose } from "./format.js";
import { badge } from "./widgets.js";

/** @import { Breach, Violation } from "./types.d.ts" */

const SHOWN = 3;
const EXCUSES = { existing: "already there", exception: "excused by", pin: "pinned" };

/** @param {Violation | Breach} violation */
function message(violation) {
  const { excuse } = violation;
  return [
    "policy" in violation && [h("span", { class: "tag" }, violation.policy), " "],
    violation.message,
    excuse && [" ", badge("exempt", `${EXCUSES[excuse.by]} ${excuse.name ?? ""}`.trim())],
  ];
}

/**
 * The messages alone, for a table: the first few, and the rest on request.
 * @param {(Violation | Breach)[]} violations
 */
export function briefly(violations) {
  const items = violations.map((violation) => h("li", { title: violation.path ?? undefined }, message(violation)));
  const rest = items.length > SHOWN + 1 ? items.splice(SHOWN) : [];
  const list = (/** @type {HTMLElement[]} */ some) => h("ul", { class: "violations" }, some);
  return [
    list(items),
    rest.length > 0 && h("details", {}, h("summary", {}, plural(rest.length, "more violation")), list(rest)),
  ];
}

/**
 * Every violation with its path, then the remedies.
 * @param {Violation[]} violations
 * @param {string} [remediation] The policy's, for violations that have none of their own.
 */
export function fully(violations, remediation) {
  const items = violations.map((violation) =>
    h("li", {}, message(violation), violation.path && h("code", { class: "path" }, violation.path)),
  );
  const remedies = [...new Set(violations.map((violation) => violation.remediation || remediation))];
  return [
    h("ul", { class: "violations" }, items),
    remedies.map((remedy) => remedy && h("p", { class: "remedy" }, h("strong", {}, "Remedy: "), prose(remedy))),
  ];
}
