// A finished preview: who would be in violation, by namespace and app.

import { h } from "./dom.js";
import { number, plural } from "./format.js";
import { route, subjectQuery } from "./route.js";
import { briefly } from "./violations.js";
import { badge, card, caution, empty, paged, paging, subjectLink, table, tally } from "./widgets.js";

/** @import { Preview, PreviewResult, Violator } from "./types.d.ts" */

/** @param {Violator} violator */
function app({ subject }) {
  return subject.identity_labels.app_name ?? subject.name;
}

/**
 * @param {Preview["request"]} request
 * @param {PreviewResult} result
 */
export function previewResult(request, { summary, subjects, violators, exemptions, admission_only, unknown }) {
  const asked =
    [...request.packs, ...request.policies].join(", ") + (request.namespace ? ` in ${request.namespace}` : "");
  const refused = violators.filter((violator) => violator.replacement_refused).length;
  const unseen = admission_only.map((policy) => `${policy} needs a request, so stored objects say nothing about it`);
  const nothing =
    subjects > 0
      ? empty("No violations were found", "")
      : empty("Nothing was evaluated", "These policies match no object.");
  return [
    card(
      "If this were enforced",
      h("span", { class: "muted" }, asked && `${asked} · `, `${plural(subjects, "object")} evaluated`),
      h(
        "div",
        { class: "tallies" },
        tally("fail", "objects in violation", violators.length),
        tally("error", "could not replace their Pods", refused),
        tally("none", "would not be enforced", violators.filter(({ enforced }) => !enforced).length),
        tally("exempt", "exempt results", summary.exempt),
      ),
      caution("The preview is incomplete", [...unknown, ...unseen]),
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
 * The hub sends the whole result, in order, so it is paged here.
 * @param {Violator[]} violators
 */
function byNamespace(violators) {
  const namespace = (/** @type {Violator} */ { subject }) => subject.namespace;
  const { limit, offset } = paging(route().query);
  const whole = Map.groupBy(violators, namespace);
  return [...Map.groupBy(violators.slice(offset, offset + limit), namespace)].map(([name, shown]) => {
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
