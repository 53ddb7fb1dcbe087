// The inbox: requests that were blocked or warned about, until someone has looked at them.

import { get, url } from "./api.js";
import { h } from "./dom.js";
import { chips, clearFilters, searchBox, selectFilter, switcher, textFilter, toolbar } from "./filters.js";
import { ago, number, plural } from "./format.js";
import { redraw } from "./live.js";
import { remove, review } from "./review.js";
import { PLACE, pick } from "./route.js";
import { mayOperate } from "./session.js";
import { briefly } from "./violations.js";
import { badge, empty, heading, paged, paging, place, table } from "./widgets.js";

/** @import { Target } from "./review.js" */
/** @import { LedgerEvent, View } from "./types.d.ts" */

const LINKED = [...PLACE, "user"];
const TYPES = [
  "blocked",
  "would-block",
  "warned",
  "mutated",
  "would-mutate",
  "generated",
  "would-generate",
  "deleted",
  "would-delete",
  "alert",
];

/** @type {[string, string][]} */
const STATES = [
  ["", "Open"],
  ["acknowledged", "Acknowledged"],
  ["approved", "Approved"],
  ["all", "All"],
];

/** Outlives a refresh but not a change of filter or page, so that nothing out of sight is acted on by surprise. */
const selection = { of: "", ids: /** @type {Set<number>} */ (new Set()), everything: false };

/** @param {number[]} ids */
function select(ids, everything = false) {
  Object.assign(selection, { ids: new Set(ids), everything });
  redraw();
}

/** @type {View} */
export async function eventsView(query) {
  const chosen = pick(query, [...LINKED, "search", "type", "namespace", "policy"]);
  const filter = query.state === "all" ? chosen : { ...chosen, state: query.state || "open" };
  const { total, events } = await get("events", { ...filter, ...paging(query) });
  const listing = JSON.stringify([filter, query.page]);
  const nothing = () =>
    Object.keys(chosen).length > 0 || query.state
      ? empty("No events match", "Try fewer filters, or another state.", clearFilters())
      : empty("No open events", "A request that is blocked or warned about waits here until someone has looked at it.");
  return () => {
    if (selection.of !== listing) Object.assign(selection, { of: listing, ids: new Set(), everything: false });
    return [
      heading(
        "Events",
        "What Parapet stopped, warned about or changed. Reviewing an event never changes compliance.",
        h(
          "a",
          { class: "button", href: url("events", { ...filter, format: "csv" }), download: "events.csv" },
          "Download CSV",
        ),
      ),
      toolbar(
        switcher("state", STATES),
        searchBox("Search events"),
        selectFilter("type", "Any type", TYPES, (type) => type.replace("-", " ")),
        textFilter("namespace", "Namespace"),
        textFilter("policy", "Policy"),
        chips(LINKED),
      ),
      h(
        "div",
        { class: "card" },
        paged(total, [mayOperate() && selectionBar(events, total, filter), eventTable(events)], nothing()),
      ),
    ];
  };
}

/** @param {LedgerEvent} event */
function isSelected({ id }) {
  return selection.everything || selection.ids.has(id);
}

/**
 * @param {string} label
 * @param {() => unknown} onclick
 */
function button(label, onclick, disabled = false) {
  return h("button", { type: "button", "data-key": label, onclick, disabled }, label);
}

/**
 * @param {LedgerEvent[]} events
 * @param {number} total
 * @param {Record<string, string>} filter
 */
function selectionBar(events, total, filter) {
  const ids = events.filter(isSelected).map(({ id }) => id);
  const count = selection.everything ? total : ids.length;
  /** @type {Target} */
  const target = selection.everything
    ? { events: { filter }, label: `all ${plural(total, "matching event")}` }
    : { events: { ids }, label: plural(count, "event") };
  const action = (/** @type {string} */ label, /** @type {() => Promise<boolean>} */ act) =>
    button(label, async () => (await act()) && select([]), count === 0);
  const wholePage = ids.length === events.length;
  const onchange = () => select(wholePage ? [] : events.map(({ id }) => id));
  return h(
    "div",
    { class: "row selection", role: "group", "aria-label": "Selected events" },
    h(
      "label",
      { class: "check" },
      h("input", { type: "checkbox", checked: wholePage, onchange }),
      count ? `${number(count)} selected` : "Select this page",
    ),
    count < total && wholePage && button(`Select all ${number(total)} that match`, () => select([], true)),
    h(
      "div",
      { class: "row end" },
      action("Acknowledge", () => review(target, "acknowledged")),
      action("Approve", () => review(target, "approved")),
      filter.state !== "open" && action("Reopen", () => review(target, "open")),
      action("Delete", () => remove(target)),
    ),
  );
}

/** @param {LedgerEvent[]} events */
function eventTable(events) {
  const tick = (/** @type {LedgerEvent} */ event) => {
    const onchange = () => select(events.filter((one) => isSelected(one) !== (one === event)).map(({ id }) => id));
    return h("input", {
      type: "checkbox",
      "aria-label": `Select ${event.workload}`,
      checked: isSelected(event),
      onchange,
    });
  };
  return table(events, ({ id }) => id, [
    mayOperate() && { title: h("span", { class: "unseen" }, "Selected"), cell: tick, shape: "tight" },
    {
      title: "Type",
      cell: ({ type, source }) => [badge(type), source !== "parapet" && h("small", {}, source)],
      shape: "tight",
    },
    { title: "Request", cell: request },
    { title: "Violations", cell: (event) => [briefly(event.violations), reviewNote(event)], shape: "wide" },
    { title: "Last seen", cell: seen, shape: "tight" },
    mayOperate() && { title: "Actions", cell: actions, shape: "tight" },
  ]);
}

/** @param {LedgerEvent} event */
function request({ workload, subject, operation, subresource, user }) {
  const own = workload === `${subject.kind}/${subject.name}`;
  const what = [operation, !own && `${subject.kind} ${subject.name}`, subresource].filter(Boolean).join(" ");
  return [
    h("span", { class: "name" }, workload),
    h("small", {}, place(subject)),
    h("small", {}, what, user && ` by ${user}`),
  ];
}

/** @param {LedgerEvent} event */
function seen({ at, count, first_seen }) {
  return [ago(at), count > 1 && [h("small", {}, `${number(count)} times`), h("small", {}, "first ", ago(first_seen))]];
}

/** @param {LedgerEvent} event */
function reviewNote({ state, review }) {
  if (!review) return null;
  const { by, at, note, snoozed_until } = review;
  const snooze = snoozed_until && [", snooze ends ", ago(snoozed_until)];
  return h(
    "p",
    { class: "review" },
    badge(state),
    ` reviewed by ${by} `,
    ago(at),
    snooze,
    note && [": ", h("q", {}, note)],
  );
}

/** @param {LedgerEvent} event */
function actions({ id, state, workload }) {
  const target = { events: { ids: [id] }, label: `the event for ${workload}` };
  return h(
    "div",
    { class: "actions", role: "group", "aria-label": workload },
    state === "open"
      ? [
          button("Acknowledge", () => review(target, "acknowledged")),
          button("Approve", () => review(target, "approved")),
        ]
      : button("Reopen", () => review(target, "open")),
    button("Delete", () => remove(target)),
  );
}
