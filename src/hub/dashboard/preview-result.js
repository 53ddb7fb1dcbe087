// A finished preview: who would be in violation, by namespace and app.

import { h } from "./dom.js";
import { number, plural } from "./format.js";
import { route, subjectQuery } from "./route.js";
import { briefly } from "./violations.js";
import { badge, card, caution, empty, paged, paging, subjectLink, table, tally } from "./widgets.js";

/** @import { PreviewResult, Violator } from "./types.d.ts" */

/** @param {Violator} violator */
function app({ subject }) {
  return subject.identity_labels.app_name ?? subject.name;
}

/** @param {PreviewResult} result */
export function previewResult({ summary, subjects, violators, exemptions, admission_only, unknown }) {
  const refused = violators.filter((violator) => violator.replacement_refused).length;
  const errors = summary.error > 0 ? [`${plural(summary.error, "evaluation")} ended in an error`] : [];
  const unseen = admission_only.map((policy) => `${policy} needs a request, so stored objects say nothing about it`);
  const nothing =
    subjects > 0
      ? empty("No violations were found", "")
      : empty("Nothing was evaluated", "These policies match no object.");
  return [
    card(
      "If this were enforced",
      h("span", { class: "muted" }, `${plural(subjects, "object")} evaluated`),
      h(
        "div",
        { class: "tallies" },
        tally("fail", "objects in violation", violators.length),
        tally("error", "could not replace their Pods", refused),
        tally("none", "would not be enforced", violators.filter(({ enforced }) => !enforced).length),
        tally("exempt", "exempt results", summary.exempt),
      ),
      caution("The preview is incomplete", [...unknown, ...errors, ...unseen]),
    ),
    card("By namespace and app", null, paged(violators.length, byNamespace(violators), nothing)),
    exemptions.length > 0 &&
      card(
        "Exemptions",
        null,
        table(exemptions, (exemption) => exemption, [
          { title: "Namespace", cell: ({ namespace }) => namespace || "cluster-wide" },
          { title: "Exemption", cell: ({ description }) => description, shape: "wide" },
        ]),
      ),
  ];
}

/**
 * The hub sends the whole result, so it is paged here.
 * @param {Violator[]} violators
 */
function byNamespace(violators) {
  const namespace = (/** @type {Violator} */ { subject }) => subject.namespace;
  const { compare } = new Intl.Collator("en");
  const { limit, offset } = paging(route().query);
  const sorted = violators.toSorted((a, b) => compare(namespace(a), namespace(b)) || compare(app(a), app(b)));
  const whole = Map.groupBy(violators, namespace);
  return [...Map.groupBy(sorted.slice(offset, offset + limit), namespace)].map(([name, shown]) => {
    const all = whole.get(name) ?? [];
    const extent = ` ${number(all.length)} in violation, in ${plural(new Set(all.map(app)).size, "app")}`;
    return h(
      "div",
      { class: "namespace", "data-key": name },
      h("h3", {}, name || "Cluster-scoped", h("span", { class: "muted" }, extent)),
      table(shown, ({ subject }) => subjectQuery(subject), [
        { title: "App", cell: app },
        { title: "Object", cell: ({ subject }) => subjectLink(subject) },
        { title: "Violations", cell: ({ violations }) => briefly(violations), shape: "wide" },
        { title: "Effect", cell: effect },
      ]),
    );
  });
}

/** @param {Violator} violator */
function effect({ enforced, replacement_refused }) {
  if (replacement_refused) return badge("fail", "replacement Pods refused");
  return enforced ? badge("warned", "denied if created anew") : badge("none", "not enforced");
}
