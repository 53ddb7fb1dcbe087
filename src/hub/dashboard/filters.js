// Controls that keep their value in the address, so that whatever they show can be shared.

import { h } from "./dom.js";
import { reloadIn } from "./live.js";
import { amended, link, route } from "./route.js";

/** @import { Child, Query } from "./types.d.ts" */
/** @typedef {Event & {target: HTMLInputElement}} ControlEvent */

const TYPING_PAUSE_MS = 250;

/** @param {Query} changes */
export function amend(changes) {
  location.hash = amended(changes);
}

/** @param {Child[]} controls */
export function toolbar(...controls) {
  return h("search", { class: "row toolbar" }, controls);
}

/**
 * Typing replaces the address, so that Back does not step through every letter.
 * @param {string} name
 * @param {string} label
 */
export function textFilter(name, label) {
  const oninput = (/** @type {ControlEvent} */ { target }) => {
    history.replaceState(null, "", amended({ [name]: target.value }));
    reloadIn(TYPING_PAUSE_MS);
  };
  const value = route().query[name] ?? "";
  const plain = { autocomplete: "off", spellcheck: "false" };
  return h("input", { type: "search", id: name, "aria-label": label, placeholder: label, value, oninput, ...plain });
}

/** @param {string} label */
export function searchBox(label) {
  const input = textFilter("search", label);
  input.ariaKeyShortcuts = "/";
  return h("span", { class: "search" }, input, h("kbd", { "aria-hidden": "true" }, "/"));
}

/**
 * @param {string} name
 * @param {string} label Names the choice that an address without this parameter means.
 * @param {string[]} values
 * @param {(value: string) => string} describe
 */
export function selectFilter(name, label, values, describe = (value) => value) {
  const chosen = route().query[name] ?? "";
  const options = [...new Set(["", ...values, chosen])].map((value) =>
    h("option", { value, selected: value === chosen }, value ? describe(value) : label),
  );
  const onchange = (/** @type {ControlEvent} */ { target }) => amend({ [name]: target.value });
  return h("select", { id: name, "data-key": name, "aria-label": name, onchange }, options);
}

/**
 * @param {Child} label
 * @param {boolean} checked
 * @param {(checked: boolean) => unknown} onChange
 */
export function checkbox(label, checked, onChange) {
  const onchange = (/** @type {ControlEvent} */ { target }) => onChange(target.checked);
  return h("label", { class: "check" }, h("input", { type: "checkbox", checked, onchange }), label);
}

/**
 * A row of links of which one is current.
 * @param {string} name
 * @param {[value: string, label: string][]} choices
 * @param {string} chosen
 */
export function switcher(name, choices, chosen = route().query[name] ?? "") {
  const links = choices.map(([value, label]) =>
    h("a", { href: amended({ [name]: value }), "aria-current": value === chosen && "true" }, label),
  );
  return h("nav", { class: "switcher", "aria-label": name }, links);
}

/**
 * Shows the filters that came with a link and have no control of their own.
 * @param {string[]} names
 */
export function chips(names) {
  const { query } = route();
  const chip = (/** @type {string} */ name) => {
    const text = `${name}: ${query[name]}`;
    return h("a", { class: "chip", href: amended({ [name]: "" }), "aria-label": `Remove the filter ${text}` }, text);
  };
  return names.filter((name) => query[name]).map(chip);
}

export function clearFilters() {
  return h("a", { class: "button", href: link(route().view) }, "Clear the filters");
}
