// Acknowledging, approving, reopening and deleting events.

import { send } from "./api.js";
import { ask, toast } from "./dialog.js";
import { h } from "./dom.js";
import { plural } from "./format.js";
import { reload } from "./live.js";

/** @import { Child, ReviewState } from "./types.d.ts" */
/** @typedef {{events: {ids: number[]} | {filter: Record<string, string>}, label: string}} Target */

const REVIEWS = {
  acknowledged: { verb: "Acknowledge", done: "Acknowledged", meaning: "Records that you have seen it." },
  approved: {
    verb: "Approve",
    done: "Approved",
    meaning: "Records that it was expected. It lets no request through: that takes an Exception.",
  },
  open: { verb: "Reopen", done: "Reopened", meaning: "Puts it back in the inbox." },
};

const SNOOZES = [
  ["", "Reopen it"],
  ["1d", "Snooze for a day"],
  ["7d", "Snooze for a week"],
  ["30d", "Snooze for 30 days"],
];

/**
 * @param {{title: string, body: Child, verb: string, destructive?: boolean}} question
 * @param {string} done
 * @param {(answers: FormData) => Promise<{changed: number}>} request
 * @returns {Promise<boolean>} Whether the user went through with it.
 */
async function change(question, done, request) {
  const confirmed = await ask(question, async (answers) => {
    const { changed } = await request(answers);
    toast(`${done} ${plural(changed, "event")}`);
  });
  if (confirmed) await reload();
  return confirmed;
}

/**
 * @param {Target} target
 * @param {ReviewState} state
 */
export function review({ events, label }, state) {
  const { verb, done, meaning } = REVIEWS[state];
  const snoozes = SNOOZES.map(([value, text]) => h("option", { value }, text));
  const body = [
    h("p", { class: "muted" }, meaning),
    h("label", { class: "field" }, "Note (optional)", h("input", { name: "note", autocomplete: "off" })),
    state !== "open" && h("label", { class: "field" }, "If it happens again", h("select", { name: "snooze" }, snoozes)),
  ];
  return change({ title: `${verb} ${label}`, body, verb }, done, (answers) =>
    send("POST", "events/review", {
      ...events,
      state,
      note: answers.get("note"),
      snooze: answers.get("snooze") || undefined,
    }),
  );
}

/** @param {Target} target */
export function remove({ events, label }) {
  const body = h(
    "p",
    { class: "muted" },
    "This cannot be undone. The deletion is recorded under Changes, with your name.",
  );
  const question = { title: `Delete ${label}?`, body, verb: "Delete", destructive: true };
  return change(question, "Deleted", () => send("POST", "events/delete", events));
}
