// Asks the audit what enforcing would do, and waits for the answer.

import { explain, get, send } from "./api.js";
import { toast } from "./dialog.js";
import { h } from "./dom.js";
import { amend, checkbox, selectFilter, textFilter } from "./filters.js";
import { hurry } from "./live.js";
import { previewResult } from "./preview-result.js";
import { pick, route } from "./route.js";
import { mayOperate, user } from "./session.js";
import { card, empty, heading } from "./widgets.js";

/** @import { Me, Pack, Preview, View } from "./types.d.ts" */

/** A finished preview never changes, and can be large. @type {{id: string, reader: Me | null, preview: Preview} | null} */
let finished = null;

/** @param {string} id */
async function load(id) {
  if (finished?.id === id && finished.reader === user()) return finished.preview;
  const preview = await get(`previews/${encodeURIComponent(id)}`);
  if (preview.state === "done" || preview.state === "failed") finished = { id, reader: user(), preview };
  else hurry();
  return preview;
}

/** @type {View} */
export async function previewView(query) {
  const [{ packs, policies }, preview] = await Promise.all([get("policies"), query.id ? load(query.id) : null]);
  const clusters = [...new Set(policies.map(({ cluster }) => cluster))].sort();
  return () => [
    heading("Preview", "What enforcing would do to the live cluster. A preview changes nothing."),
    mayOperate() && form(packs, clusters),
    preview
      ? outcome(preview)
      : !mayOperate() &&
        empty("Running a preview takes the operator role", "Ask an operator to run one and share its link."),
  ];
}

/** @param {string | undefined} names */
function split(names) {
  return names?.split(/[\s,]+/).filter(Boolean) ?? [];
}

/** @param {SubmitEvent} event */
async function run(event) {
  event.preventDefault();
  const { query } = route();
  const request = {
    packs: split(query.packs),
    policies: split(query.policies),
    ...pick(query, ["cluster", "namespace"]),
  };
  if (request.packs.length + request.policies.length === 0) return toast("Choose a pack or name a policy first");
  try {
    amend({ id: (await send("POST", "previews", request)).id });
  } catch (error) {
    toast(`The preview did not start: ${explain(error)}`);
  }
}

/**
 * @param {Pack[]} packs
 * @param {string[]} clusters
 */
function form(packs, clusters) {
  const chosen = () => split(route().query.packs);
  const choices = packs.map(({ name, title, version }) =>
    checkbox(
      h("span", {}, h("span", { class: "name" }, name), h("small", {}, `${title} · ${version}`)),
      chosen().includes(name),
      (on) =>
        // The result on show was for the old choice, so it goes.
        amend({ packs: [...chosen().filter((other) => other !== name), ...(on ? [name] : [])].join(), id: "" }),
    ),
  );
  return card(
    "What to enforce",
    null,
    h(
      "form",
      { class: "stack padded", onsubmit: run },
      h("div", { class: "choices", role: "group", "aria-label": "Packs" }, choices),
      h(
        "div",
        { class: "row" },
        textFilter("policies", "Other policies"),
        textFilter("namespace", "Namespace"),
        clusters.length > 1 && selectFilter("cluster", "Choose a cluster", clusters),
        h("button", { type: "submit", class: "primary" }, "Run preview"),
      ),
    ),
  );
}

/** @param {Preview} preview */
function outcome({ state, request, error, result }) {
  if (result) return previewResult(request, result);
  const progress = state === "waiting" ? "Waiting for the audit to pick this up…" : "Evaluating every object…";
  const content = state === "failed" ? empty("The preview failed", error) : h("p", { class: "loading" }, progress);
  return h("div", { class: "card", role: "status" }, content);
}
