// Downloads what an auditor asks for: the results of one moment, by control.

import { download, explain } from "./api.js";
import { h } from "./dom.js";
import { amend } from "./filters.js";
import { redraw } from "./live.js";
import { amended, pick, route } from "./route.js";
import { card } from "./widgets.js";

/** @import { ControlEvent } from "./filters.js" */
/** @import { Query } from "./types.d.ts" */

/** @type {[string, string][]} */
const FORMATS = [
  ["", "HTML report"],
  ["csv", "CSV"],
  ["oscal", "OSCAL"],
];

let isBusy = false;
/** Why the last download failed, for as long as the address stays the same. */
let refusal = { address: "", message: "" };

/** @param {Query} place */
async function save(place) {
  if (isBusy) return;
  isBusy = true;
  refusal = { address: location.hash, message: "" };
  redraw();
  try {
    await download("evidence", { ...place, ...pick(route().query, ["pack", "at", "format"]) });
  } catch (error) {
    refusal.message = `No evidence was downloaded: ${explain(error)}.`;
  }
  isBusy = false;
  redraw();
}

/**
 * @param {string} name
 * @param {string} label
 * @param {[value: string, label: string][]} choices
 */
function menu(name, label, choices) {
  const chosen = route().query[name] ?? "";
  const options = choices.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  if (!choices.some(([value]) => value === chosen)) options.push(h("option", { selected: true }, chosen));
  const onchange = (/** @type {ControlEvent} */ { target }) => amend({ [name]: target.value });
  return h("label", { class: "field" }, label, h("select", { name, onchange }, options));
}

/**
 * Its pack is the page's, so that the file tells of what is on show.
 * @param {Query} place
 * @param {string[]} packs
 */
export function evidenceCard(place, packs) {
  const { at = "", page } = route().query;
  const oninput = (/** @type {ControlEvent} */ { target }) =>
    history.replaceState(null, "", amended({ at: target.value, page }));
  const onsubmit = (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    save(place);
  };
  const today = new Date().toISOString().slice(0, "2027-01-31".length);
  /** @type {[string, string][]} */
  const named = packs.map((pack) => [pack, pack]);
  return card(
    "Evidence",
    h("span", { class: "muted" }, `For ${place.cluster ?? place.path ?? "all clusters"}`),
    h(
      "form",
      { class: "stack padded", onsubmit },
      h(
        "div",
        { class: "row fields" },
        menu("pack", "Pack", [["", "Every policy"], ...named]),
        h(
          "label",
          { class: "field" },
          "Date",
          h("input", { type: "date", name: "at", value: at, max: today, oninput }),
        ),
        menu("format", "Format", FORMATS),
        h("button", { type: "submit", class: "primary" }, isBusy ? "Preparing…" : "Download"),
      ),
      h("small", {}, "A date means the end of that day in UTC. No date means the present."),
      h("p", { class: "problem", role: "alert" }, refusal.address === location.hash && refusal.message),
    ),
  );
}
