// The two signals. Neither reads the other's numbers: what is stored now, and what happened at admission.

import { h } from "./dom.js";
import { ago, number, plural } from "./format.js";
import { link } from "./route.js";
import { bar, card, caution, RESULTS, tally } from "./widgets.js";

/** @import { Child, Query, Status } from "./types.d.ts" */

const VERDICTS = {
  compliant: { mark: "✓", word: "Compliant" },
  "non-compliant": { mark: "✕", word: "Non-compliant" },
  unknown: { mark: "?", word: "Unknown" },
};
export const RESULT_LABELS = { fail: "failing", error: "errors", exempt: "exempt", pass: "passing" };

/**
 * @param {string} tone
 * @param {{mark: string, word: string}} verdict
 * @param {Child} detail
 */
function headline(tone, { mark, word }, detail) {
  return h(
    "div",
    { class: "headline", "data-tone": tone },
    h("span", { class: "mark", "aria-hidden": "true" }, mark),
    h("div", {}, h("strong", {}, word), h("p", { class: "muted" }, detail)),
  );
}

/**
 * @param {Status["compliance"]} compliance
 * @param {Query} scope
 */
export function complianceSignal({ state, summary, subjects, failing_subjects, unknown }, scope) {
  const audited = plural(subjects, "object");
  const detail = failing_subjects ? `${number(failing_subjects)} of ${audited} failing` : `${audited} audited`;
  // These count every result, so the list behind them has to show the inherited ones too.
  const tallies = RESULTS.map((result) =>
    tally(result, RESULT_LABELS[result], summary[result], link("findings", { ...scope, result, inherited: "true" })),
  );
  return card(
    "Compliance",
    h("span", { class: "muted" }, "What is stored in the cluster now"),
    headline(state, VERDICTS[state], detail),
    h("div", { class: "tallies" }, tallies),
    bar(summary),
    caution("Not everything is known", unknown),
  );
}

/**
 * @param {Status["events"]} events
 * @param {Query} scope
 */
export function eventsSignal({ open, blocked, would_block, warned, changes, alerts, last_at }, scope) {
  const verdict = open ? { mark: "!", word: `${number(open)} open` } : { mark: "–", word: "None open" };
  const ofType = (/** @type {string} */ type, /** @type {number} */ count) =>
    tally(type, type.replace("-", " "), count, link("events", { ...scope, type }));
  return card(
    "Events",
    h("span", { class: "muted" }, "What admission stopped or warned about"),
    headline(open ? "open" : "none", verdict, last_at ? ["The latest was ", ago(last_at)] : "Nothing to review"),
    h(
      "div",
      { class: "tallies" },
      ofType("blocked", blocked),
      ofType("would-block", would_block),
      ofType("warned", warned),
      changes > 0 && tally("would-change", "would change", changes, link("events", scope)),
      alerts > 0 && ofType("alert", alerts),
    ),
    h(
      "p",
      { class: "footnote" },
      h("a", { href: link("events", scope) }, "Open the inbox"),
      " · Events never change compliance.",
    ),
  );
}
